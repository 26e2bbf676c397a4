#include <cctype>

#include "core/check.h"
#include "core/parse_number.h"
#include "core/text.h"
#include "dispatch/schema.h"

namespace rush {
namespace {

using Base = ArgumentType::Base;

// The first name of a type is the one that messages use.
constexpr std::pair<std::string_view, Base> kTypeNames[] = {
    {"Tensor", Base::Tensor},      {"Scalar", Base::Scalar}, {"bool", Base::Bool},
    {"SymBool", Base::Bool},       {"int", Base::Int},       {"SymInt", Base::Int},
    {"float", Base::Float},        {"str", Base::String},    {"ScalarType", Base::Dtype},
    {"Device", Base::Device},      {"Layout", Base::Layout}, {"MemoryFormat", Base::MemoryFormat},
    {"Generator", Base::Generator}};

class SchemaParser {
 public:
  explicit SchemaParser(std::string_view text) : text_(text), rest_(text) {}

  Schema schema() {
    Schema schema;
    schema.name = word(":");
    if (skip(".")) schema.overload = word();
    expect("(");
    schema.arguments = arguments();
    expect("->");
    schema.returns = skip("(") ? arguments() : std::vector{argument()};
    require(!schema.name.empty() && rest_.empty(), "a name, arguments and results");
    return schema;
  }

 private:
  std::vector<Argument> arguments() {
    std::vector<Argument> list;
    if (skip(")")) return list;
    bool keyword_only = false;
    do {
      if (skip("*")) {
        keyword_only = true;
      } else {
        list.push_back(argument());
        list.back().keyword_only = keyword_only;
      }
    } while (skip(","));
    expect(")");
    return list;
  }

  Argument argument() {
    Argument argument;
    ArgumentType& type = argument.type;
    type.base = base_type();
    if (skip("(")) {
      const std::string_view alias_set = word();
      require(!alias_set.empty(), "an alias set");
      argument.alias_set = alias_set.front();
      argument.is_written = skip("!");
      if (skip("->")) expect("*");
      expect(")");
    }
    if (skip("!")) {
      argument.alias_set = '!';
      argument.is_written = true;
    }
    type.is_optional = skip("?");
    if (skip("[")) {
      type.is_list = true;
      type.has_optional_items = type.is_optional;
      if (!skip("]")) {
        type.usual_length = list_length();
        expect("]");
      }
      type.is_optional = skip("?");
    }
    argument.name = word();
    if (skip("=")) argument.coerce(argument.default_value.emplace(literal()));
    return argument;
  }

  Base base_type() {
    const std::string_view name = word();
    for (const auto& [known, base] : kTypeNames) {
      if (name == known) return base;
    }
    fail_expecting("a type");
  }

  IValue literal() {
    if (skip("None")) return {};
    if (skip("True")) return true;
    if (skip("False")) return false;
    if (skip("contiguous_format")) return MemoryFormat::Contiguous;
    if (skip("long")) return kLong;
    // The reduction of a loss.
    if (skip("Mean")) return 1;
    for (const std::string_view quote : {"\"", "'"}) {
      if (!skip(quote)) continue;
      const std::string_view text = rest_.substr(0, rest_.find(quote));
      rest_.remove_prefix(text.size());
      expect(quote);
      return text;
    }
    if (!skip("[")) return number();
    DimVector list;
    while (!skip("]")) {
      list.push_back(skip("True") ? 1 : skip("False") ? 0 : number().toLong());
      skip(",");
    }
    return IntArrayRef(list);
  }

  int list_length() {
    // A single number expands to a list of this length.
    constexpr int64_t kLongest = 1024;
    const std::optional<int64_t> length = parse_integer(word());
    require(length && *length <= kLongest, "a list's length, of at most 1024,");
    return static_cast<int>(*length);
  }

  Scalar number() {
    const std::string_view text = word("+-.");
    require(!text.empty(), "a value");
    if (const std::optional<int64_t> whole = parse_integer(text)) return *whole;
    const std::optional<double> real = parse_real(text);
    require(real.has_value(), "a number that float64 holds");
    return *real;
  }

  // Letters, digits, underscores and `also`; it may be empty.
  std::string_view word(std::string_view also = {}) {
    skip("");
    size_t length = 0;
    while (length < rest_.size() &&
           (std::isalnum(static_cast<uint8_t>(rest_[length])) != 0 || rest_[length] == '_' ||
            also.find(rest_[length]) != std::string_view::npos)) {
      ++length;
    }
    const std::string_view found = rest_.substr(0, length);
    rest_.remove_prefix(length);
    return found;
  }

  bool skip(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void expect(std::string_view token) { require(skip(token), token); }

  void require(bool condition, std::string_view expected) const {
    if (!condition) fail_expecting(expected);
  }

  [[noreturn]] void fail_expecting(std::string_view expected) const {
    fail<ValueError>("{} is not a schema: expected {} before {}", quoted(text_), expected,
                     quoted(rest_));
  }

  std::string_view text_;
  std::string_view rest_;
};

}  // namespace

Schema Schema::parse(std::string_view text) { return SchemaParser(text).schema(); }

std::string describe(const ArgumentType& type) {
  std::string text;
  for (const auto& [name, base] : kTypeNames) {
    if (base == type.base && text.empty()) text = name;
  }
  if (type.has_optional_items) text += '?';
  if (type.is_list)
    text += type.usual_length > 0 ? format_message("[{}]", type.usual_length) : "[]";
  return type.is_optional ? text + '?' : text;
}

}  // namespace rush
