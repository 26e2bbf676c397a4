#include "runtime/plan_passes/loop_group.h"

#include <algorithm>

namespace rush {
namespace {

using Member = LoopGroup::Member;

// It bounds the time that planning takes for a step, and the blocks that are live in a run.
constexpr size_t kMostMembers = 32;

DimVector broadcast_strides(const TensorBase& tensor, size_t rank) {
  DimVector strides(rank - tensor.dim());
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    strides.push_back(tensor.size(dim) == 1 ? 0 : tensor.stride(dim));
  }
  return strides;
}

// The strides of a reduction's output along the dimensions of its input.
DimVector reduced_strides(const Loop& loop) {
  const int64_t rank = loop.inputs[0]->dim();
  if (loop.output->dim() == rank) return broadcast_strides(*loop.output, rank);
  DimVector strides;
  for (int64_t dim = 0, kept = 0; dim < rank; ++dim) {
    strides.push_back(loop.reduced->contains(dim) ? 0 : loop.output->stride(kept++));
  }
  return strides;
}

// Whether each read of a buffer that `members` write meets the very elements as they are written.
bool reads_in_step(const std::vector<Walk>& reads, const std::vector<Member>& members) {
  for (const Member& member : members) {
    for (const Walk& read : reads) {
      if (read.shares_storage_with(member.write) && read != member.write) return false;
    }
  }
  return true;
}

}  // namespace

std::optional<LoopGroup> LoopGroup::of(size_t step, const Launch& launch, const LoopFuser& fuser) {
  std::unique_ptr<const Loop> loop = fuser.loop_of(launch);
  if (!loop) return std::nullopt;
  const bool reduces = loop->reduced.has_value();
  const TensorBase& largest = reduces ? *loop->inputs[0] : *loop->output;
  if (largest.numel() == 0) return std::nullopt;
  const IntArrayRef sizes = largest.sizes();
  const DimVector order = dim_order_of(sizes, largest.strides());

  LoopGroup group(CommonLoops(largest.numel()), 0);
  Walk write(*loop->output, sizes,
             reduces ? reduced_strides(*loop) : broadcast_strides(largest, sizes.size()), order);
  if (reduces) {
    group.row_length_ = largest.numel() / loop->output->numel();
    const bool takes_rows = fuser.reduces_rows_of(group.row_length_) &&
                            write.sizes()[0] == group.row_length_ && write.stride_after(1) == 0;
    if (!takes_rows) return std::nullopt;
  }
  if (!group.loops_.add(write)) return std::nullopt;
  std::vector<Walk> reads;
  for (const TensorBase* input : loop->inputs) {
    const Walk& read =
        reads.emplace_back(*input, sizes, broadcast_strides(*input, sizes.size()), order);
    // A transposing step needs blocks of its own shape.
    if (read.is_transposed() || read.shares_storage_with(write) || !group.loops_.add(read)) {
      return std::nullopt;
    }
  }
  group.members_.push_back({step, std::move(loop), std::move(reads), std::move(write), reduces});
  return group;
}

bool LoopGroup::absorb(LoopGroup& earlier, const LoopFuser& fuser) {
  if (members_.size() + earlier.members_.size() > kMostMembers) return false;
  if (row_length_ != 0 && earlier.row_length_ != 0 && row_length_ != earlier.row_length_) {
    return false;
  }
  const int64_t row_length = std::max(row_length_, earlier.row_length_);
  Member& last = members_.back();
  std::vector<Walk> reads = last.reads;
  Walk write = last.write;
  CommonLoops loops = earlier.loops_;
  // A step on the results of a reduction stays on each of its elements for a row.
  const bool follows_rows =
      members_.size() == 1 && row_length_ == 0 && loops_.steps() * row_length == loops.steps();
  if (follows_rows) {
    write = write.repeating(row_length);
    if (!loops.add(write)) return false;
    for (Walk& read : reads) {
      read = read.repeating(row_length);
      if (!loops.add(read)) return false;
    }
  } else if (!loops.add(loops_)) {
    return false;
  }
  if ((row_length != 0 && loops.inner_steps(1) != row_length) ||
      loops.inner_steps(2) < std::min(fuser.smallest_block(), loops.steps()) ||
      !reads_in_step(reads, earlier.members_)) {
    return false;
  }

  last.reads = std::move(reads);
  last.write = std::move(write);
  last.is_per_row |= follows_rows;
  loops_ = std::move(loops);
  row_length_ = row_length;
  // The longer list is mostly the earlier one, and what is added to it mostly comes at its end.
  std::swap(members_, earlier.members_);
  for (Member& member : earlier.members_) {
    const auto is_later = [&](const Member& other) { return other.step > member.step; };
    members_.insert(std::find_if(members_.begin(), members_.end(), is_later), std::move(member));
  }
  earlier.members_.clear();
  return true;
}

LoopRun LoopGroup::describe(const std::vector<bool>& is_stored) const {
  LoopRun run{.sizes = loops_.sizes()};
  // What each number of the run stands for.
  std::vector<const Walk*> values;
  const auto number_of = [&](const Walk& walk) {
    const auto is_same = [&](const Walk* value) { return *value == walk; };
    return std::find_if(values.begin(), values.end(), is_same) - values.begin();
  };
  for (const Member& member : members_) {
    for (const Walk& read : member.reads) {
      const auto writes_it = [&](const Member& other) { return other.write == read; };
      if (number_of(read) < std::ssize(values) ||
          std::any_of(members_.begin(), members_.end(), writes_it)) {
        continue;
      }
      values.push_back(&read);
      run.inputs.push_back(read.view(run.sizes));
    }
  }
  for (const Member& member : members_) {
    run.members.push_back({.loop = member.loop.get(), .is_per_row = member.is_per_row});
    for (const Walk& read : member.reads) run.members.back().inputs.push_back(number_of(read));
    values.push_back(&member.write);
  }
  for (size_t i = members_.size(); i-- > 0;) {
    if (!is_stored[i]) continue;
    run.members[i].output = run.outputs.size();
    run.outputs.push_back(members_[i].write.view(run.sizes));
  }
  return run;
}

}  // namespace rush
