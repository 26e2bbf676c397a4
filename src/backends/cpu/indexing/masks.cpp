#include <cstring>
#include <numeric>

#include "backends/cpu/copy.h"
#include "backends/cpu/element_size.h"
#include "backends/cpu/scratch.h"
#include "core/check.h"
#include "core/make_tensor.h"
#include "kernels/masked_scatter.h"
#include "kernels/nonzero.h"
#include "kernels/nonzero_static.h"

namespace rush::cpu {
namespace {

// A tensor broadcast to `sizes`, as consecutive elements of `dtype`. It is copied only if needed.
class Flattened {
 public:
  Flattened(const TensorBase& tensor, IntArrayRef sizes, ScalarType dtype)
      : data_(tensor.data_ptr()) {
    if (tensor.is_contiguous() && tensor.sizes() == sizes && tensor.dtype() == dtype) return;
    data_ = copy_.emplace(checked_numel(sizes) * elementSize(dtype)).data();
    copy_elements(tensor, {data_, dtype, sizes, contiguous_strides(sizes)});
  }

  template <class T>
  const T* data() const {
    return static_cast<const T*>(data_);
  }

 private:
  std::optional<Scratch<std::byte>> copy_;
  const void* data_;
};

// A mask in blocks, each of which knows how many elements are picked before it, so that threads
// can take any of them.
class MaskBlocks {
 public:
  MaskBlocks(const TensorBase& mask, IntArrayRef sizes)
      : mask_(mask, sizes, kBool), length_(checked_numel(sizes)), before_(block_count() + 1) {
    before_[0] = 0;
    parallel_tasks(block_count(), [&](int64_t block) {
      const uint8_t* flags = mask_.data<uint8_t>();
      before_[block + 1] = std::count_if(flags + block * kBlock, flags + end_of(block),
                                         [](uint8_t flag) { return flag != 0; });
    });
    std::partial_sum(before_.begin(), before_.end(), before_.begin());
  }

  int64_t picked() const { return before_[block_count()]; }

  // Calls `body(positions, rank)`, on several threads, with consecutive picked positions and the
  // number of those that precede them.
  void for_each(FunctionRef<void(IntArrayRef, int64_t)> body) const {
    parallel_tasks(block_count(), [&](int64_t block) {
      const uint8_t* flags = mask_.data<uint8_t>();
      const Scratch<int64_t> positions(kBlock);
      size_t count = 0;
      // A branch on a mask is mispredicted too often.
      for (int64_t i = block * kBlock, end = end_of(block); i < end; ++i) {
        positions[count] = i;
        count += flags[i] != 0 ? 1 : 0;
      }
      body(IntArrayRef(positions.data(), count), before_[block]);
    });
  }

 private:
  static constexpr int64_t kBlock = 8192;

  int64_t block_count() const { return (length_ + kBlock - 1) / kBlock; }
  int64_t end_of(int64_t block) const { return std::min(length_, (block + 1) * kBlock); }

  Flattened mask_;
  int64_t length_;
  Scratch<int64_t> before_;
};

// Writes a row of coordinates for each picked element, as far as `out` has rows.
void write_coordinates(const MaskBlocks& mask, IntArrayRef extents, const TensorBase& out) {
  if (out.numel() == 0) return;
  mask.for_each([&](IntArrayRef positions, int64_t rank) {
    if (rank >= out.size(0)) return;
    const int64_t row_stride = out.stride(0);
    const int64_t column_stride = out.stride(1);
    int64_t* row = out.data_ptr<int64_t>() + rank * row_stride;
    DimVector current(extents.size(), 0);
    int64_t previous = 0;
    for (const int64_t position :
         positions.slice(0, std::min<size_t>(positions.size(), out.size(0) - rank))) {
      // Only a step past the end of a row needs divisions.
      current.back() += position - std::exchange(previous, position);
      for (size_t dim = extents.size() - 1; dim > 0 && current[dim] >= extents[dim]; --dim) {
        current[dim - 1] += current[dim] / extents[dim];
        current[dim] %= extents[dim];
      }
      for (size_t dim = 0; dim < extents.size(); ++dim) row[dim * column_stride] = current[dim];
      row += row_stride;
    }
  });
}

// Each dimension's coordinates are consecutive, as in PyTorch, ready to be used as an index.
TensorBase nonzero(const TensorBase& self) {
  const MaskBlocks mask(self, self.sizes());
  const DimVector sizes{mask.picked(), self.dim()};
  TensorBase out = allocate_tensor({sizes, dense_strides(sizes, {1, 0}), kLong}, kCPU);
  write_coordinates(mask, self.sizes(), out);
  return out;
}

void nonzero_static(const TensorBase& self, int64_t /*size*/, int64_t fill_value,
                    const TensorBase& out) {
  fill_elements(out, fill_value);
  write_coordinates(MaskBlocks(self, self.sizes()), self.sizes(), out);
}

template <size_t kBytes>
void spread(const std::byte* values, IntArrayRef positions, std::byte* target) {
  for (const int64_t position : positions) {
    std::memcpy(target + position * kBytes, values, kBytes);
    values += kBytes;
  }
}

void masked_scatter(const TensorBase& self, const TensorBase& mask, const TensorBase& source,
                    const TensorBase& out) {
  const MaskBlocks blocks(mask, out.sizes());
  check(blocks.picked() <= source.numel(), "the mask picks {} elements, but the source has only {}",
        blocks.picked(), source.numel());
  copy_elements(self, out);
  const Flattened values(source, source.sizes(), source.dtype());
  const auto write =
      visit_element_size(out.dtype(), []<size_t kBytes>() { return &spread<kBytes>; });
  blocks.for_each([&](IntArrayRef positions, int64_t rank) {
    write(values.data<std::byte>() + rank * out.element_size(), positions,
          static_cast<std::byte*>(out.data_ptr()));
  });
}

}  // namespace

void register_mask_kernels() {
  kernels::nonzero.set(kCPU, nonzero);
  kernels::nonzero_static.set(kCPU, nonzero_static);
  kernels::masked_scatter.set(kCPU, masked_scatter);
}

}  // namespace rush::cpu
