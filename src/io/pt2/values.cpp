#include "io/pt2/values.h"

#include "core/shape.h"
#include "graph/symbolic_parser.h"
#include "io/error_context.h"
#include "io/pt2/codes.h"

namespace rush::io::pt2 {
namespace {

/// A record is {"as_int": 3}, or {"as_expr": {"expr_str": ..., "hint": {"as_int": 3}}}.
std::optional<Scalar> example_of(const Json& record) {
  const Json member = record.only_member();
  if (member.key() != "as_expr") return read_number(member);
  const std::optional<Json> hint = member.find("hint");
  return hint ? read_number(hint->only_member()) : std::nullopt;
}

std::optional<DimVector> examples_of(const std::vector<Json>& records) {
  DimVector values;
  for (const Json& record : records) {
    const std::optional<Scalar> example = example_of(record);
    if (!example) return std::nullopt;
    values.push_back(example->toLong());
  }
  return values;
}

template <class Map>
const auto& record_of(const Map& records, std::string_view name) {
  const auto found = records.find(name);
  check<FileError>(found != records.end(), "the archive is inconsistent: it has no record of it");
  return found->second;
}

}  // namespace

std::optional<Scalar> read_number(const Json& member) {
  if (member.key() == "as_int") return Scalar(member.integer());
  if (member.key() == "as_float") return Scalar(member.number());
  if (member.key() == "as_bool") return Scalar(member.boolean());
  return std::nullopt;
}

ValueRecords::ValueRecords(const Json& graph, Unsupported& unsupported)
    : unsupported_(unsupported) {
  for (const Json& record : graph["tensor_values"].members())
    tensors_.emplace(record.key(), record);
  for (const auto& [key, dtype] :
       {std::pair("sym_int_values", kLong), std::pair("sym_bool_values", kBool),
        std::pair("sym_float_values", kDouble)}) {
    const std::optional<Json> records = graph.find(key);
    if (!records) continue;
    for (const Json& record : records->members())
      numbers_.emplace(record.key(), Number{record, dtype});
  }
}

SymExpr ValueRecords::expression(const Json& record) {
  const Json member = record.only_member();
  if (const std::optional<Scalar> number = read_number(member)) return SymExpr::number(*number);
  const std::string_view text = member["expr_str"].string();
  const auto found = parsed_.find(text);
  if (found != parsed_.end()) return found->second;
  try {
    return parsed_.emplace(text, parse_sym_expr(text)).first->second;
  } catch (const ValueError& error) {
    fail<NotImplementedError>("the size {} cannot be read: {}", quoted(text), error.what());
  }
}

ValueInfo ValueRecords::tensor(std::string_view name) {
  ValueInfo info{.name = std::string(name)};
  unsupported_.defer([&] {
    in_part("tensor", name, [&] {
      const Json& record = record_of(tensors_, name);
      const std::vector<Json> sizes = record["sizes"].elements();
      const std::vector<Json> strides = record["strides"].elements();
      check<FileError>(sizes.size() <= kMaxRank, "it has {} dimensions, but the limit is {}",
                       sizes.size(), kMaxRank);
      for (const Json& size : sizes) {
        info.sizes.push_back(expression(size));
        check<FileError>(info.sizes.back().constant().value_or(0) >= 0,
                         "the archive is inconsistent: a size is negative");
      }
      read_layout(record["layout"]);
      const auto example_sizes = examples_of(sizes);
      const auto example_strides = examples_of(strides);
      if (example_sizes && example_strides) {
        span_of(*example_sizes, *example_strides);  // Refuses what is negative or overflows.
        info.example_sizes = *example_sizes;
        info.example_strides = *example_strides;
      }
      info.dtype = read_dtype(record["dtype"]);
    });
  });
  return info;
}

ValueInfo ValueRecords::number(std::string_view name) {
  ValueInfo info{.name = std::string(name), .number = SymExpr()};
  unsupported_.defer([&] {
    in_part("number", name, [&] {
      const Number& number = record_of(numbers_, name);
      info.dtype = number.dtype;
      info.number = expression(number.record);
    });
  });
  return info;
}

std::optional<Scalar> ValueRecords::example_number(std::string_view name) const {
  return example_of(record_of(numbers_, name).record);
}

}  // namespace rush::io::pt2
