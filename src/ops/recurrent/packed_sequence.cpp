#include "ops/recurrent/packed_sequence.h"

#include <algorithm>
#include <functional>

#include "core/check.h"
#include "core/shape.h"
#include "internal_ops/_integer_list.h"
#include "internal_ops/_integer_tensor.h"

namespace rush {
namespace {

std::vector<int64_t> descending_counts(const char* name, const Tensor& tensor, int64_t limit) {
  check(tensor.dim() == 1 && tensor.numel() > 0 && tensor.dtype() == kLong,
        "{} must be a 1-d int64 tensor with elements, but is {} of sizes {}", name, tensor.dtype(),
        tensor.sizes());
  std::vector<int64_t> counts = _integer_list(tensor);
  check(std::is_sorted(counts.begin(), counts.end(), std::greater()),
        "{} must not increase. Put the longest sequence first", name);
  check(counts.back() > 0 && counts.front() <= limit, "{} must be from 1 to {}, but are {} to {}",
        name, limit, counts.back(), counts.front());
  return counts;
}

// How many of `counts` exceed 0, 1, 2 and so on: it turns lengths into rows per step, and back.
std::vector<int64_t> conjugate_partition(IntArrayRef counts) {
  std::vector<int64_t> exceeding(counts.front());
  auto remaining = static_cast<int64_t>(counts.size());
  for (int64_t level = 0; level < counts.front(); ++level) {
    while (counts[remaining - 1] <= level) --remaining;
    exceeding[level] = remaining;
  }
  return exceeding;
}

// For each packed row, its place among the rows of a padded [steps, batch].
Tensor padded_places(IntArrayRef rows_per_step, Device device) {
  std::vector<int64_t> places;
  int64_t first = 0;
  for (const int64_t rows : rows_per_step) {
    for (int64_t row = 0; row < rows; ++row) places.push_back(first + row);
    first += rows_per_step.front();
  }
  return _integer_tensor(places, device);
}

DimVector with_row_sizes(DimVector sizes, const Tensor& rows) {
  sizes.append(rows.sizes().slice(1));
  return sizes;
}

}  // namespace

std::vector<int64_t> rows_per_step(const Tensor& data, const Tensor& batch_sizes) {
  std::vector<int64_t> counts = descending_counts("batch_sizes", batch_sizes, data.size(0));
  int64_t remaining = data.size(0);
  for (size_t step = 0; step < counts.size() && remaining >= 0; ++step) remaining -= counts[step];
  check(remaining == 0, "batch_sizes must add up to the {} packed rows", data.size(0));
  return counts;
}

namespace composite {

std::tuple<Tensor, Tensor> _pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                                 bool batch_first) {
  const Tensor padded = input.transpose(0, batch_first ? 1 : 0);
  check(padded.numel() > 0, "cannot pack an empty tensor, of sizes {}", input.sizes());
  check(lengths.numel() == padded.size(1), "expected a length for each of {} sequences, but got {}",
        padded.size(1), lengths.numel());
  const std::vector<int64_t> batch_sizes =
      conjugate_partition(descending_counts("lengths", lengths, padded.size(0)));
  return {padded.flatten(0, 1).index_select(0, padded_places(batch_sizes, input.device())),
          _integer_tensor(batch_sizes, lengths.device())};
}

std::tuple<Tensor, Tensor> _pad_packed_sequence(const Tensor& data, const Tensor& batch_sizes,
                                                bool batch_first, const Scalar& padding_value,
                                                int64_t total_length) {
  const std::vector<int64_t> rows = rows_per_step(data, batch_sizes);
  const int64_t longest = batch_sizes.numel();
  check(total_length <= 0 || total_length >= longest,
        "total_length is {}, but the longest sequence has {} steps", total_length, longest);
  const DimVector grid{std::max(total_length, longest), rows.front()};
  const Tensor padded = data.new_full(with_row_sizes({checked_numel(grid)}, data), padding_value)
                            .index_copy_(0, padded_places(rows, data.device()), data)
                            .unflatten(0, grid);
  return {batch_first ? padded.transpose(0, 1) : padded,
          _integer_tensor(conjugate_partition(rows), batch_sizes.device())};
}

}  // namespace composite
}  // namespace rush
