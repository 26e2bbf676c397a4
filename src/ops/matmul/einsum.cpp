// Every operand is viewed with one dimension for each subscript of the equation. The operands are
// then multiplied from left to right, each pair as one batched matrix product.

#include <algorithm>
#include <string>
#include <vector>

#include <rushlight/tensor.h>

#include "core/check.h"
#include "core/shape.h"
#include "core/text.h"
#include "ops/matmul/contract.h"

namespace rush::composite {
namespace {

// A label is a letter's code, or for the dimensions of an ellipsis their negative distance from
// its end. Sorted labels are in the order of an implicit output.
using Labels = DimVector;

bool contains(const Labels& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

int64_t index_of(const Labels& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

struct Term {
  Labels letters;
  int64_t ellipsis_at = -1;

  Labels labels(int64_t ellipsis_rank) const {
    Labels all = letters;
    for (int64_t i = 1; ellipsis_at >= 0 && i <= ellipsis_rank; ++i)
      all.insert(all.begin() + ellipsis_at, -i);
    return all;
  }
};

Term parse_term(std::string_view text) {
  Term term;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
      term.letters.push_back(c);
    } else if (text.substr(i, 3) == "..." && term.ellipsis_at < 0) {
      term.ellipsis_at = static_cast<int64_t>(term.letters.size());
      i += 2;
    } else if (c != ' ') {
      fail("the subscripts {} may hold only letters and one \"...\"", rush::quoted(text));
    }
  }
  return term;
}

struct Equation {
  std::vector<Labels> inputs;
  Labels output;
  Labels all;  // The output's labels, and then those that are summed over.
};

std::vector<Labels> parse_inputs(std::string_view text, TensorList tensors) {
  const auto count = static_cast<size_t>(std::count(text.begin(), text.end(), ',')) + 1;
  check(count == tensors.size(), "the equation has {} operands, but {} were given", count,
        tensors.size());
  std::vector<Labels> inputs;
  for (const Tensor& tensor : tensors) {
    const std::string_view subscripts = text.substr(0, text.find(','));
    text.remove_prefix(std::min(text.size(), subscripts.size() + 1));
    const Term term = parse_term(subscripts);
    const int64_t rest = tensor.dim() - static_cast<int64_t>(term.letters.size());
    if (rest < 0 || (rest > 0 && term.ellipsis_at < 0)) {
      fail("the subscripts {} do not fit operand {}, which has sizes {}", rush::quoted(subscripts),
           inputs.size(), tensor.sizes());
    }
    inputs.push_back(term.labels(rest));
  }
  return inputs;
}

Equation parse_equation(std::string_view text, TensorList tensors) {
  const size_t arrow = text.find("->");
  Equation equation{.inputs = parse_inputs(text.substr(0, arrow), tensors)};
  Labels used;
  for (const Labels& input : equation.inputs) used.append(input);
  std::sort(used.begin(), used.end());

  if (arrow != std::string_view::npos) {
    const int64_t ellipsis_rank = used.empty() ? 0 : -used.front();
    equation.output = parse_term(text.substr(arrow + 2)).labels(ellipsis_rank);
  } else {
    for (const int64_t label : used) {
      const bool is_kept = label < 0 || std::count(used.begin(), used.end(), label) == 1;
      if (is_kept && !contains(equation.output, label)) equation.output.push_back(label);
    }
  }
  for (const int64_t label : equation.output) {
    const auto letter = static_cast<char>(label);
    check(contains(used, label), "the output's subscript {} is in no operand", letter);
    check(!contains(equation.all, label), "the output has the subscript {} twice", letter);
    equation.all.push_back(label);
  }
  for (const int64_t label : used) {
    if (!contains(equation.all, label)) equation.all.push_back(label);
  }
  return equation;
}

// A view with a dimension for each of `all`, of size 1 where `labels` lacks it.
Tensor align(Tensor tensor, Labels labels, const Labels& all) {
  for (int64_t dim = tensor.dim() - 1; dim > 0; --dim) {
    const int64_t first = index_of(labels, labels[dim]);
    if (first == dim) continue;
    check(tensor.size(first) == tensor.size(dim),
          "the subscript {} is repeated in one operand, with sizes {} and {}",
          static_cast<char>(labels[dim]), tensor.size(first), tensor.size(dim));
    tensor = tensor.diagonal(0, first, dim).movedim(-1, first);
    labels.erase(labels.begin() + dim);
  }
  DimVector order;
  for (const int64_t label : all) {
    if (!contains(labels, label)) {
      labels.push_back(label);
      tensor = tensor.unsqueeze(-1);
    }
    order.push_back(index_of(labels, label));
  }
  return tensor.permute(order);
}

// Each pair names two of the operands that are left, whose product then joins those.
void check_path(IntArrayRef path, int64_t operands) {
  check(std::ssize(path) == std::max<int64_t>(2 * (operands - 1), 1),
        "the path must hold a pair for each product of {} operands, but is {}", operands, path);
  for (int64_t step = 0; step + 1 < operands; ++step) {
    const auto [first, second] = std::minmax(path[2 * step], path[2 * step + 1]);
    check(first >= 0 && first < second && second < operands - step,
          "pair {} of the path {} must name two of {} operands", step, path, operands - step);
  }
}

}  // namespace

// `path` only suggests an order of the products, and is not followed.
Tensor einsum(std::string_view text, TensorList tensors, OptionalIntArrayRef path) {
  const Equation equation = parse_equation(text, tensors);
  if (path) check_path(*path, std::ssize(tensors));
  const size_t kept = equation.output.size();
  std::vector<Tensor> operands;
  DimVector sizes(equation.all.size(), 1);
  DimVector last_user(equation.all.size(), 0);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Tensor& operand =
        operands.emplace_back(align(tensors[i], equation.inputs[i], equation.all));
    for (size_t dim = 0; dim < sizes.size(); ++dim) {
      const int64_t size = operand.sizes()[dim];
      if (size == 1) continue;
      check(sizes[dim] == 1 || sizes[dim] == size,
            "operand {} has sizes {}, but an earlier one has {} where it has {}", i,
            tensors[i].sizes(), sizes[dim], size);
      sizes[dim] = size;
      last_user[dim] = static_cast<int64_t>(i);
    }
  }

  // A subscript is summed over as soon as no later operand has it.
  const auto finished_by = [&](int64_t operand) {
    DimVector dims;
    for (size_t dim = kept; dim < sizes.size(); ++dim) {
      if (last_user[dim] <= operand) dims.push_back(static_cast<int64_t>(dim));
    }
    return dims;
  };
  Tensor result = operands.size() == 1 ? sum_over(operands[0], finished_by(0)) : operands[0];
  for (size_t i = 1; i < operands.size(); ++i) {
    result = contract(result, operands[i], finished_by(static_cast<int64_t>(i)));
  }
  return result.view(IntArrayRef(sizes).slice(0, kept));
}

}  // namespace rush::composite
