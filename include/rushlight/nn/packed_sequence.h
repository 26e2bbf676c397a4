#pragma once

#include <rushlight/tensor.h>

namespace rush::nn::utils::rnn {

/// Sequences of different lengths with no padding: all their first steps, then all their second
/// steps, and so on, longest sequence first. `pack_padded_sequence` and `pack_sequence` make one.
class PackedSequence {
 public:
  explicit PackedSequence(Tensor data, Tensor batch_sizes, Tensor sorted_indices = {},
                          Tensor unsorted_indices = {});

  const Tensor& data() const { return data_; }
  /// How many sequences reach each step. It stays on the CPU.
  const Tensor& batch_sizes() const { return batch_sizes_; }
  /// Both are undefined if the sequences came sorted.
  const Tensor& sorted_indices() const { return sorted_indices_; }
  const Tensor& unsorted_indices() const { return unsorted_indices_; }

  PackedSequence to(TensorOptions options) const;
  PackedSequence cpu() const { return to(kCPU); }
  PackedSequence cuda() const { return to(kCUDA); }
  bool is_cuda() const { return data_.is_cuda(); }

 private:
  Tensor data_;
  Tensor batch_sizes_;
  Tensor sorted_indices_;
  Tensor unsorted_indices_;
};

Tensor invert_permutation(const Tensor& permutation);

/// With `enforce_sorted`, the lengths must not increase.
PackedSequence pack_padded_sequence(const Tensor& input, const Tensor& lengths,
                                    bool batch_first = false, bool enforce_sorted = true);
PackedSequence pack_sequence(TensorList sequences, bool enforce_sorted = true);
/// Returns the padded sequences, in their first order, and their lengths.
std::tuple<Tensor, Tensor> pad_packed_sequence(const PackedSequence& sequence,
                                               bool batch_first = false, double padding_value = 0,
                                               std::optional<int64_t> total_length = std::nullopt);
Tensor pad_sequence(TensorList sequences, bool batch_first = false, double padding_value = 0,
                    std::string_view padding_side = "right");

}  // namespace rush::nn::utils::rnn
