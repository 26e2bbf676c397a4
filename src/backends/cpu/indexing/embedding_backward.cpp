// The lookups are sorted by row, so that each row of the gradient is written once, by one thread,
// which adds its terms in their order.

#include <algorithm>
#include <numeric>

#include <rushlight/parallel.h>

#include "backends/cpu/row_reader.h"
#include "backends/cpu/staged.h"
#include "core/check.h"
#include "kernels/embedding_dense_backward.h"

namespace rush::cpu {
namespace {

// For each row of a table, the positions of the indices that name it.
class LookupsByRow {
 public:
  LookupsByRow(const TensorBase& indices, int64_t rows)
      : starts_(rows + 1), positions_(indices.numel()) {
    const StagedInput staged(indices, kLong);
    const IntArrayRef named(staged.data<int64_t>(), indices.numel());
    std::fill(starts_.begin(), starts_.end(), 0);
    for (const int64_t row : named) {
      check<IndexError>(row >= 0 && row < rows, "index {} is out of range for a weight of {} rows",
                        row, rows);
      ++starts_[row];
    }
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    for (int64_t at = std::ssize(named) - 1; at >= 0; --at) positions_[--starts_[named[at]]] = at;
  }

  IntArrayRef operator[](int64_t row) const {
    return {positions_.data() + starts_[row], positions_.data() + starts_[row + 1]};
  }

 private:
  Scratch<int64_t> starts_;
  Scratch<int64_t> positions_;
};

template <class T>
void sum_rows(const RowReader<T>& reader, IntArrayRef positions, T divisor, T* __restrict total,
              int64_t width) {
  std::copy_n(reader.read(positions[0]), width, total);
  for (size_t next = 1; next < positions.size(); ++next) {
    if (next + 1 < positions.size()) reader.prefetch(positions[next + 1]);
    const T* const term = reader.read(positions[next]);
    for (int64_t i = 0; i < width; ++i) total[i] += term[i];
  }
  if (divisor == 1) return;
  for (int64_t i = 0; i < width; ++i) total[i] /= divisor;
}

template <class T>
void sum_by_row(const TensorBase& grad, const TensorBase& indices, int64_t padding_idx,
                bool scale_grad_by_freq, const TensorBase& result) {
  const int64_t rows = result.size(0);
  const int64_t width = result.size(1);
  const int64_t row_bytes = width * result.element_size();
  const LookupsByRow lookups(indices, rows);
  if (result.numel() == 0) return;
  const StagedInput terms(grad, grad.dtype());
  const int64_t usual_work = width * (1 + indices.numel() / rows);
  parallel_for(0, rows, grain_for(usual_work), [&](int64_t first, int64_t end) {
    const RowReader<T> reader({terms.data<void>(), grad.dtype(), width, width, 1});
    const Scratch<T> wide(width);
    for (int64_t row = first; row < end; ++row) {
      std::byte* const target = static_cast<std::byte*>(result.data_ptr()) + row * row_bytes;
      const IntArrayRef positions = lookups[row];
      if (positions.empty() || row == padding_idx) {
        std::fill_n(target, row_bytes, std::byte{0});
        continue;
      }
      const bool in_place = result.dtype() == dtype_of<T>();
      const auto divisor = static_cast<T>(scale_grad_by_freq ? positions.size() : 1);
      sum_rows(reader, positions, divisor, in_place ? reinterpret_cast<T*>(target) : wide.data(),
               width);
      if (!in_place) convert_row(wide.data(), dtype_of<T>(), target, result.dtype(), width);
    }
  });
}

void embedding_dense_backward(const TensorBase& grad_output, const TensorBase& indices,
                              int64_t /*num_weights*/, int64_t padding_idx, bool scale_grad_by_freq,
                              const TensorBase& result) {
  const auto sum = result.dtype() == kDouble ? sum_by_row<double> : sum_by_row<float>;
  sum(grad_output, indices, padding_idx, scale_grad_by_freq, result);
}

bool is_floating(const TensorBase& grad_output, const TensorBase& /*indices*/,
                 int64_t /*num_weights*/, int64_t /*padding_idx*/, bool /*scale_grad_by_freq*/) {
  return grad_output.is_floating_point();
}

}  // namespace

void register_embedding_backward_kernels() {
  kernels::embedding_dense_backward.set(kCPU, embedding_dense_backward, is_floating);
}

}  // namespace rush::cpu
