#include "backends/vulkan/primitives/step_program.h"

#include <algorithm>

#include "backends/vulkan/runtime/pieces.h"
#include "core/shape.h"

namespace rush::vulkan_backend {
namespace {

// The dimension that a texture is packed along, counted from the end.
std::optional<int64_t> packed_dim_of(const View& view) {
  const StorageLayout layout = view.layout();
  if (layout == StorageLayout::Buffer) return std::nullopt;
  if (layout == StorageLayout::ChannelsPacked) return 1 - view.rank();
  return layout == StorageLayout::WidthPacked ? -1 : -2;
}

int64_t innermost_dim_of(const View& view) {
  int64_t found = view.rank() - 1;
  for (int64_t dim = found - 1; dim >= 0; --dim) {
    const bool is_closer = std::abs(view.stride(dim)) < std::abs(view.stride(found));
    if (view.size(dim) > 1 && (is_closer || view.size(found) == 1)) found = dim;
  }
  return found;
}

// Joins to the last dimension those that continue it in every operand.
void lengthen_lines(std::vector<View>& operands) {
  for (int64_t dim = operands.back().rank() - 2; dim >= 0; --dim) {
    const auto continues = [dim](const View& view) {
      return view.is_absent() || view.stride(dim) == view.stride(-1) * view.size(-1);
    };
    if (!std::all_of(operands.begin(), operands.end(), continues)) continue;
    for (View& view : operands) {
      if (view.is_absent()) continue;
      view.sizes.back() *= view.size(dim);
      view = view.selected(dim, 0);
    }
    dim = operands.back().rank() - 1;
  }
}

// Gives all operands the last one's sizes, and puts the dimension of their quads last.
void line_up(std::vector<View>& operands) {
  std::optional<int64_t> packed_dim;
  for (const View& view : operands) {
    if (const std::optional<int64_t> own = packed_dim_of(view)) packed_dim = own;
  }
  const View leader = operands.back();
  const int64_t dim = packed_dim ? *packed_dim : innermost_dim_of(leader);
  for (View& view : operands) {
    if (view.sizes != leader.sizes) view = view.expanded(leader.sizes);
    view = view.lines_along(dim);
  }
  if (!packed_dim) lengthen_lines(operands);
}

}  // namespace

void StepProgram::add_result(const Term::Node& step) { results_.push_back(source_of(step).index); }

StepProgram::Source StepProgram::source_of(const Term::Node& node) {
  if (!node.view.is_absent()) return input_for(node.view);
  if (!node.is_step()) return {Source::Kind::Constant};
  if (const auto found = stored_.find(&node); found != stored_.end())
    return input_for(found->second);
  for (size_t i = 0; i < steps_.size(); ++i) {
    if (steps_[i].node == &node) return {Source::Kind::Step, i};
  }
  Step step{&node};
  for (const Term& argument : node.arguments) step.sources.push_back(source_of(argument.node()));
  steps_.push_back(std::move(step));
  return {Source::Kind::Step, steps_.size() - 1};
}

StepProgram::Source StepProgram::input_for(const View& view) {
  const auto found = std::find_if(inputs_.begin(), inputs_.end(), [&](const View& each) {
    return each.address == view.address && each.dtype == view.dtype && each.sizes == view.sizes &&
           each.strides == view.strides;
  });
  const auto index = static_cast<size_t>(found - inputs_.begin());
  if (found == inputs_.end()) inputs_.push_back(view);
  return {Source::Kind::Input, index};
}

bool StepProgram::fits() const {
  const auto is_own = [&](const Step& step) { return step.node->arithmetic == arithmetic_; };
  return std::ssize(inputs_) <= kMostInputs && std::ssize(steps_) <= kMostSteps &&
         results_.back() + 1 == steps_.size() && std::all_of(steps_.begin(), steps_.end(), is_own);
}

DimVector StepProgram::sizes() const {
  DimVector sizes;
  for (const View& input : inputs_) sizes = broadcast_sizes(sizes, input.sizes);
  return sizes;
}

int32_t StepProgram::encoded(const Step& step) const {
  int32_t word = step.node->formula | static_cast<int32_t>(step.node->dtype) << 8;
  for (size_t i = 0; i < kMostArguments; ++i) {
    const Source source =
        i < step.sources.size() ? step.sources[i] : Source{Source::Kind::Constant};
    auto number = static_cast<int32_t>(source.index);
    if (source.kind == Source::Kind::Step) number += kMostInputs;
    if (source.kind == Source::Kind::Constant) number = kConstantArgument;
    word |= number << (16 + 4 * i);
  }
  return word;
}

void StepProgram::run(ArrayRef<View> targets) const {
  if (targets.back().numel() == 0) return;
  std::vector<View> operands = inputs_;
  operands.resize(kMostInputs + kMostOutputs - targets.size());
  operands.insert(operands.end(), targets.begin(), targets.end());
  line_up(operands);
  run_lines(operands);
}

void StepProgram::run_lines(const std::vector<View>& operands) const {
  if (const std::optional<int64_t> dim = dim_to_split(operands)) {
    for (const Piece& piece : halves_of(operands.back().size(*dim))) {
      std::vector<View> halves = operands;
      for (View& view : halves) view = piece.of(view, *dim);
      run_lines(halves);
    }
    return;
  }
  const bool is_long = std::any_of(steps_.begin(), steps_.end(), [](const Step& step) {
    return step.node->formula >= kFirstLongFormula;
  });
  Dispatch dispatch(is_long ? "long_pointwise" : "pointwise", arithmetic_);
  for (int i = 0; i < kMostInputs; ++i) dispatch.reads(operands[i], 1, 0);
  for (int i = 0; i < kMostOutputs; ++i) dispatch.writes(operands[kMostInputs + i], 1, 0);
  dispatch.chooses({static_cast<int32_t>(steps_.size()), static_cast<int32_t>(results_[0])});
  NumberBits constants[kMostSteps][4];
  for (size_t i = 0; i < steps_.size(); ++i) {
    dispatch.chooses({encoded(steps_[i])});
    for (size_t j = 0; j < steps_[i].sources.size(); ++j) {
      constants[i][j] = {steps_[i].node->arguments[j].node().constant, arithmetic_};
    }
  }
  dispatch.with(constants).run(divided_up<int64_t>(operands.back().size(-1), 4));
}

}  // namespace rush::vulkan_backend
