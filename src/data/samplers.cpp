// The keys in archives are libtorch's.

#include <rushlight/data/samplers.h>

#include <algorithm>
#include <random>

#include <rushlight/from_data.h>
#include <rushlight/ops/randperm.h>

#include "optim/saved_numbers.h"

namespace rush {

void detail::check_replicas(size_t num_replicas, size_t rank) {
  check<ValueError>(rank < num_replicas, "rank must be below num_replicas, but they are {} and {}",
                    rank, num_replicas);
}

namespace data::samplers {
namespace {

using Indices = std::optional<std::vector<size_t>>;

// Moves `position` on by a batch, but not past `end`, and maps the positions that it passes.
template <class IndexAt>
Indices advance(size_t& position, size_t end, size_t batch_size, const IndexAt& index_at) {
  if (position >= end) return std::nullopt;
  std::vector<size_t> indices(std::min(batch_size, end - position));
  for (size_t& index : indices) index = index_at(position++);
  return indices;
}

void write_count(serialize::OutputArchive& archive, const char* key, size_t count) {
  archive.write(key, tensor(static_cast<int64_t>(count)), true);
}

size_t read_position(serialize::InputArchive& archive, const char* key, size_t first, size_t end) {
  const auto position = static_cast<size_t>(optim::read_count(archive, key));
  check<FileError>(position >= first && position <= end,
                   "the sampler was saved at position {}, but this one goes from {} to {}",
                   position, first, end);
  return position;
}

}  // namespace

void SequentialSampler::reset(std::optional<size_t> new_size) {
  size_ = new_size.value_or(size_);
  position_ = 0;
}

Indices SequentialSampler::next(size_t batch_size) {
  return advance(position_, size_, batch_size, [](size_t position) { return position; });
}

void SequentialSampler::save(serialize::OutputArchive& archive) const {
  write_count(archive, "index", position_);
}

void SequentialSampler::load(serialize::InputArchive& archive) {
  position_ = read_position(archive, "index", 0, size_);
}

// The dtype of a permutation makes no difference to its order.
RandomSampler::RandomSampler(int64_t size, ScalarType /*index_dtype*/)
    : order_(randperm(size, kInt64)) {}

void RandomSampler::reset(std::optional<size_t> new_size) {
  order_ = randperm(new_size ? static_cast<int64_t>(*new_size) : order_.numel(), kInt64);
  position_ = 0;
}

Indices RandomSampler::next(size_t batch_size) {
  const int64_t* order = order_.data_ptr<int64_t>();
  return advance(position_, order_.numel(), batch_size,
                 [&](size_t position) { return order[position]; });
}

void RandomSampler::save(serialize::OutputArchive& archive) const {
  write_count(archive, "index", position_);
  archive.write("indices", order_, true);
}

void RandomSampler::load(serialize::InputArchive& archive) {
  Tensor order;
  archive.read("indices", order, true);
  check<FileError>(order.dim() == 1, "the sampler's saved indices have sizes {}, not one dimension",
                   order.sizes());
  order = order.to(kCPU, kInt64).contiguous();
  const int64_t* first = order.data_ptr<int64_t>();
  const int64_t size = order.numel();
  check<FileError>(std::all_of(first, first + size, [&](int64_t i) { return i >= 0 && i < size; }),
                   "the sampler's saved indices are damaged: one is out of range");
  position_ = read_position(archive, "index", 0, size);
  order_ = order;
}

DistributedSequentialSampler::DistributedSequentialSampler(size_t size, size_t num_replicas,
                                                           size_t rank, bool allow_duplicates)
    : DistributedSampler(size, num_replicas, rank, allow_duplicates), position_(share_begin()) {}

void DistributedSequentialSampler::reset(std::optional<size_t> new_size) {
  size_ = new_size.value_or(size_);
  position_ = share_begin();
}

Indices DistributedSequentialSampler::next(size_t batch_size) {
  return advance(position_, share_end(), batch_size,
                 [&](size_t position) { return position % size_; });
}

void DistributedSequentialSampler::save(serialize::OutputArchive& archive) const {
  write_count(archive, "sample_index_", position_);
}

void DistributedSequentialSampler::load(serialize::InputArchive& archive) {
  position_ = read_position(archive, "sample_index_", share_begin(), share_end());
}

DistributedRandomSampler::DistributedRandomSampler(size_t size, size_t num_replicas, size_t rank,
                                                   bool allow_duplicates)
    : DistributedSampler(size, num_replicas, rank, allow_duplicates) {
  DistributedRandomSampler::reset();
}

void DistributedRandomSampler::reset(std::optional<size_t> new_size) {
  size_ = new_size.value_or(size_);
  order_.resize(local_sample_count() * num_replicas_);
  for (size_t i = 0; i < order_.size(); ++i) order_[i] = i % size_;
  std::shuffle(order_.begin(), order_.end(), std::mt19937(epoch_));
  position_ = share_begin();
}

Indices DistributedRandomSampler::next(size_t batch_size) {
  return advance(position_, share_end(), batch_size,
                 [&](size_t position) { return order_[position]; });
}

void DistributedRandomSampler::save(serialize::OutputArchive& archive) const {
  write_count(archive, "sample_index_", position_);
  write_count(archive, "epoch_", epoch_);
}

void DistributedRandomSampler::load(serialize::InputArchive& archive) {
  const size_t position = read_position(archive, "sample_index_", share_begin(), share_end());
  epoch_ = optim::read_count(archive, "epoch_");
  DistributedRandomSampler::reset();
  position_ = position;
}

void StreamSampler::reset(std::optional<size_t> new_size) {
  size_ = new_size.value_or(size_);
  position_ = 0;
}

std::optional<BatchSize> StreamSampler::next(size_t batch_size) {
  if (position_ == size_) return std::nullopt;
  const size_t count = std::min(batch_size, size_ - position_);
  position_ += count;
  return BatchSize(count);
}

void StreamSampler::save(serialize::OutputArchive& archive) const {
  write_count(archive, "examples_retrieved_so_far", position_);
}

void StreamSampler::load(serialize::InputArchive& archive) {
  position_ = read_position(archive, "examples_retrieved_so_far", 0, size_);
}

}  // namespace data::samplers
}  // namespace rush
