#include <rushlight/from_data.h>
#include <rushlight/nn/packed_sequence.h>
#include <rushlight/ops/_pack_padded_sequence.h>
#include <rushlight/ops/_pad_packed_sequence.h>
#include <rushlight/ops/pad_sequence.h>

#include "core/check.h"

namespace rush::nn::utils::rnn {

PackedSequence::PackedSequence(Tensor data, Tensor batch_sizes, Tensor sorted_indices,
                               Tensor unsorted_indices)
    : data_(std::move(data)),
      batch_sizes_(std::move(batch_sizes)),
      sorted_indices_(std::move(sorted_indices)),
      unsorted_indices_(unsorted_indices.defined() ? std::move(unsorted_indices)
                                                   : invert_permutation(sorted_indices_)) {
  check<ValueError>(batch_sizes_.is_cpu(), "batch_sizes must be on the CPU, but is on {}",
                    batch_sizes_.device());
}

PackedSequence PackedSequence::to(TensorOptions options) const {
  const Tensor data = data_.to(options);
  const auto moved = [&](const Tensor& indices) {
    return indices.defined() ? indices.to(data.device()) : indices;
  };
  return PackedSequence(data, batch_sizes_, moved(sorted_indices_), moved(unsorted_indices_));
}

Tensor invert_permutation(const Tensor& permutation) {
  return permutation.defined() ? permutation.argsort() : Tensor();
}

PackedSequence pack_padded_sequence(const Tensor& input, const Tensor& lengths, bool batch_first,
                                    bool enforce_sorted) {
  if (enforce_sorted) {
    const auto [data, batch_sizes] = _pack_padded_sequence(input, lengths.to(kLong), batch_first);
    return PackedSequence(data, batch_sizes);
  }
  const int64_t batch_dim = batch_first ? 0 : 1;
  check<ValueError>(lengths.dim() == 1 && lengths.size(0) == input.size(batch_dim),
                    "expected a length for each of the {} sequences, but got sizes {}",
                    input.size(batch_dim), lengths.sizes());
  const auto [sorted_lengths, positions] = lengths.sort(0, true);
  const Tensor order = positions.to(input.device());
  const PackedSequence sorted =
      pack_padded_sequence(input.index_select(batch_dim, order), sorted_lengths, batch_first);
  return PackedSequence(sorted.data(), sorted.batch_sizes(), order);
}

PackedSequence pack_sequence(TensorList sequences, bool enforce_sorted) {
  std::vector<int64_t> lengths;
  for (const Tensor& sequence : sequences) lengths.push_back(sequence.size(0));
  return pack_padded_sequence(rush::pad_sequence(sequences), tensor(lengths), false,
                              enforce_sorted);
}

std::tuple<Tensor, Tensor> pad_packed_sequence(const PackedSequence& sequence, bool batch_first,
                                               double padding_value,
                                               std::optional<int64_t> total_length) {
  const int64_t longest = sequence.batch_sizes().size(0);
  const int64_t length = total_length.value_or(longest);
  check<ValueError>(length >= longest, "total_length is {}, but the longest sequence has {} steps",
                    length, longest);
  const auto [padded, lengths] = _pad_packed_sequence(sequence.data(), sequence.batch_sizes(),
                                                      batch_first, padding_value, length);
  const Tensor& order = sequence.unsorted_indices();
  if (!order.defined()) return {padded, lengths};
  return {padded.index_select(batch_first ? 0 : 1, order), lengths.index_select(0, order.cpu())};
}

Tensor pad_sequence(TensorList sequences, bool batch_first, double padding_value,
                    std::string_view padding_side) {
  return rush::pad_sequence(sequences, batch_first, padding_value, padding_side);
}

}  // namespace rush::nn::utils::rnn
