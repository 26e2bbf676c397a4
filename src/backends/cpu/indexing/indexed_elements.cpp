#include "backends/cpu/indexing/indexed_elements.h"

#include <cmath>
#include <cstring>

#include "backends/cpu/element_size.h"
#include "backends/cpu/row_walk.h"
#include "core/visit_dtype.h"

namespace rush::cpu {
namespace {

constexpr int64_t kGrain = 16384;
constexpr int64_t kStripWidth = 32;

// The operands of the loops. The first is dense, and sets the order in which they run.
enum Operand : size_t { kOrder, kTable, kOffsets, kValues };

// Moves between one row of values and their places in the table.
struct Transfer {
  std::byte* table;
  std::byte* values;
  const int64_t* offsets;
  int64_t scale;
};
using RowFunction = void (*)(const Transfer&, const RowOfSteps&);

// Whether a loop moves one run of bytes, with no lookup on the way.
bool is_one_run(const std::array<int64_t, kMaxOperands>& strides) {
  return strides[kOffsets] == 0 && strides[kTable] == 1 && strides[kValues] == 1;
}

// Calls `apply(element of the table, value)` for each step.
template <class T, class Apply>
void for_each_pair(const Transfer& transfer, const RowOfSteps& row, Apply apply) {
  T* table = reinterpret_cast<T*>(transfer.table) + row.starts[kTable];
  T* values = reinterpret_cast<T*>(transfer.values) + row.starts[kValues];
  const int64_t* offsets = transfer.offsets + row.starts[kOffsets];
  const int64_t scale = transfer.scale;
  const int64_t count = row.count;
  const auto strides = row.strides;
  if (is_one_run(strides)) {
    table += offsets[0] * scale;
    for (int64_t i = 0; i < count; ++i) apply(table[i], values[i]);
    return;
  }
  for (int64_t i = 0; i < count; ++i) {
    apply(table[i * strides[kTable] + offsets[i * strides[kOffsets]] * scale],
          values[i * strides[kValues]]);
  }
}

template <size_t kBytes, bool kReads>
void copy_row(const Transfer& transfer, const RowOfSteps& row) {
  struct Element {
    std::byte bytes[kBytes];
  };
  const auto copy = [](void* in_table, void* value, size_t bytes) {
    std::memcpy(kReads ? value : in_table, kReads ? in_table : value, bytes);
  };
  if (is_one_run(row.strides)) {
    const int64_t start =
        row.starts[kTable] + transfer.offsets[row.starts[kOffsets]] * transfer.scale;
    return copy(transfer.table + start * kBytes, transfer.values + row.starts[kValues] * kBytes,
                row.count * kBytes);
  }
  for_each_pair<Element>(transfer, row,
                         [&](Element& element, Element& value) { copy(&element, &value, kBytes); });
}

template <bool kReads>
RowFunction copier_for(ScalarType dtype) {
  return visit_element_size(
      dtype, []<size_t kBytes>() -> RowFunction { return copy_row<kBytes, kReads>; });
}

// Integers are added and multiplied as unsigned, so that they wrap.
template <class T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, ComputeType<T>>;

struct Sum {
  template <class T>
  void operator()(T& kept, T value) const {
    kept = static_cast<T>(static_cast<Wrapping<T>>(kept) + static_cast<Wrapping<T>>(value));
  }
};

struct Product {
  template <class T>
  void operator()(T& kept, T value) const {
    const Wrapping<T> product = static_cast<Wrapping<T>>(kept) * static_cast<Wrapping<T>>(value);
    kept = static_cast<T>(product);
  }
};

// NaN wins.
template <bool kLargest>
struct Extreme {
  template <class T>
  void operator()(T& kept, T value) const {
    const auto held = static_cast<ComputeType<T>>(kept);
    const auto offered = static_cast<ComputeType<T>>(value);
    if ((kLargest ? offered > held : offered < held) || std::isnan(offered)) kept = value;
  }
};

template <class Combine>
RowFunction combiner_for(ScalarType dtype) {
  const auto for_type = []<class T>() -> RowFunction {
    return [](const Transfer& transfer, const RowOfSteps& row) {
      for_each_pair<T>(transfer, row, Combine());
    };
  };
  if constexpr (std::is_same_v<Combine, Sum> || std::is_same_v<Combine, Product>) {
    if (isComplexType(dtype)) return visit_complex(dtype, for_type);
  }
  return visit_dtype(dtype, for_type);
}

RowFunction writer_for(std::string_view combine, ScalarType dtype) {
  if (combine == "assign") return copier_for<false>(dtype);
  if (combine == "sum") return combiner_for<Sum>(dtype);
  if (combine == "prod") return combiner_for<Product>(dtype);
  if (combine == "amax") return combiner_for<Extreme<true>>(dtype);
  check(combine == "amin", "there is no such way to combine values");
  return combiner_for<Extreme<false>>(dtype);
}

LoopNest loops_of(const IndexedElements& elements, const StridedView& values, IntArrayRef order) {
  const auto over_sizes = [&](IntArrayRef strides) {
    return StridedView(nullptr, kByte, elements.sizes, strides);
  };
  return LoopNest({over_sizes(order), over_sizes(elements.table_strides),
                   over_sizes(elements.offset_strides), values});
}

Transfer transfer_of(const IndexedElements& elements, const StridedView& values) {
  return {static_cast<std::byte*>(elements.table.data_ptr()), values.data, elements.offsets.data(),
          elements.offsets.scale()};
}

// Threads may share a loop that moves along the table by itself, as its steps never meet. This is
// the outermost such loop with a step for each, else the longest, else one past the last.
size_t loop_to_share(const LoopNest& nest) {
  size_t best = nest.depth();
  for (size_t level = nest.depth(); level-- > 0 && nest.axis(best).size < get_num_threads();) {
    const Axis axis = nest.axis(level);
    if (axis.strides[kTable] != 0 && axis.size > nest.axis(best).size) best = level;
  }
  return best;
}

// As for an embedding: each step of the outer loops looks up one whole row.
void read_rows(const LoopNest& nest, const Transfer transfer, int64_t element_size) {
  const int64_t length = nest.axis(0).size;
  const LoopNest outer = nest.outside(1);
  parallel_for(0, outer.steps(), kGrain / length, [&](int64_t begin, int64_t end) {
    walk_rows(outer, begin, end, [=](const RowOfSteps rows) {
      for (int64_t i = 0; i < rows.count; ++i) {
        const auto at = [&](Operand operand) {
          return rows.starts[operand] + i * rows.strides[operand];
        };
        const int64_t start = at(kTable) + transfer.offsets[at(kOffsets)] * transfer.scale;
        std::memcpy(transfer.values + at(kValues) * element_size,
                    transfer.table + start * element_size, length * element_size);
      }
    });
  });
}

// As for rows of a transposed table, whose elements each lie in another cache line. A narrow strip
// of all rows is read at a time, so that its part of the table stays in the cache.
void read_in_strips(const LoopNest& nest, const Transfer& transfer, RowFunction read_row) {
  const Axis inner = nest.axis(0);
  const LoopNest outer = nest.outside(1);
  const int64_t strips = (inner.size - 1) / kStripWidth + 1;
  parallel_for(0, strips, kGrain / kStripWidth / outer.steps() + 1,
               [&](int64_t begin, int64_t end) {
                 Odometer row(outer, 0);
                 for (int64_t column = begin * kStripWidth; column < end * kStripWidth;
                      column += kStripWidth) {
                   RowOfSteps part{std::min(kStripWidth, inner.size - column), {}, inner.strides};
                   for (int64_t rows = outer.steps(); rows > 0; --rows, row.advance()) {
                     for (size_t i = 0; i < kMaxOperands; ++i) {
                       part.starts[i] = row.offset(i) + column * inner.strides[i];
                     }
                     read_row(transfer, part);
                   }
                 }
               });
}

}  // namespace

void IndexedElements::read(const TensorBase& out) const {
  if (out.numel() == 0) return;
  const LoopNest nest = loops_of(*this, out, out.strides());
  const Transfer transfer = transfer_of(*this, out);
  if (is_one_run(nest.axis(0).strides) && nest.axis(0).size <= kGrain) {
    return read_rows(nest, transfer, out.element_size());
  }
  const RowFunction read_row = copier_for<true>(out.dtype());
  const Axis inner = nest.axis(0);
  if (inner.strides[kOffsets] == 0 && inner.strides[kTable] >= kStripWidth &&
      inner.size >= kStripWidth * get_num_threads()) {
    return read_in_strips(nest, transfer, read_row);
  }
  parallel_for(0, nest.steps(), kGrain, [&](int64_t begin, int64_t end) {
    walk_rows(nest, begin, end, [&](const RowOfSteps& row) { read_row(transfer, row); });
  });
}

void IndexedElements::write(const StridedView& values, std::string_view combine) const {
  const LoopNest nest = loops_of(*this, values, contiguous_strides(sizes));
  if (nest.steps() == 0) return;
  const RowFunction write_row = writer_for(combine, values.dtype);
  const size_t shared_level = loop_to_share(nest);
  const Axis shared = nest.axis(shared_level);
  // Threads that split a row need a few cache lines of it each.
  const int64_t least = shared_level == 0 ? 64 : 1;
  const int64_t grain = std::max(kGrain / (nest.steps() / shared.size), least);
  parallel_for(0, shared.size, grain, [&](int64_t begin, int64_t end) {
    LoopNest share;
    for (size_t level = 0; level < nest.depth(); ++level) {
      share.add_outer(level == shared_level ? Axis{end - begin, shared.strides} : nest.axis(level));
    }
    Transfer transfer = transfer_of(*this, values);
    transfer.table += begin * shared.strides[kTable] * table.element_size();
    transfer.values += begin * shared.strides[kValues] * table.element_size();
    transfer.offsets += begin * shared.strides[kOffsets];
    walk_rows(share, [&](const RowOfSteps& row) { write_row(transfer, row); });
  });
}

}  // namespace rush::cpu
