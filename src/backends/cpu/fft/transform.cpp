#include "backends/cpu/fft/transform.h"

#include <algorithm>

#include "backends/cpu/fft/lines.h"
#include "backends/cpu/fft/plan.h"
#include "backends/cpu/row_walk.h"
#include "backends/cpu/scratch.h"
#include "backends/cpu/staged.h"

namespace rush::cpu::fft {
namespace {

// A wide bundle of more rows, and its spare, would not stay in L2.
constexpr int64_t kMostWideRows = 4096;
// A line with fewer does not fill the vectors as a matrix either.
constexpr int64_t kFewestSingleRows = 64;

// Over the first elements of all lines. The target's offsets come first.
LoopNest loops_over_lines(const Transform& transform) {
  DimVector sizes = transform.target.sizes;
  sizes[transform.dim] = 1;
  StridedView views[] = {transform.target, transform.source};
  for (StridedView& view : views) view.sizes = sizes;
  return LoopNest({&views[0], 2});
}

// An inverse transform is a forward one between two conjugations.
template <class T>
class LineTransforms {
 public:
  explicit LineTransforms(const Transform& transform)
      : transform_(transform),
        from_real_(!isComplexType(transform.source.dtype)),
        to_real_(!isComplexType(transform.target.dtype)),
        length_((from_real_ ? transform.source : transform.target).sizes[transform.dim]),
        // An odd number of real elements goes through the complex transform whole.
        is_paired_((from_real_ || to_real_) && length_ % 2 == 0),
        rows_(is_paired_ ? length_ / 2 : length_),
        scale_(static_cast<T>(transform.scale)),
        nest_(loops_over_lines(transform)),
        ops_(choose_width()),
        plan_(Plan<T>::of({rows_, is_paired_, &ops_})) {}

  void run() const {
    const int64_t lines = nest_.steps();
    const int64_t bundles = (lines + ops_.width - 1) / ops_.width;
    // A few long lines leave the threads to each line's own transform.
    const bool threads_share_lines = ops_.width == 1 && bundles < get_num_threads();
    const int64_t grain = threads_share_lines ? bundles : grain_for(2 * plan_->rows * ops_.width);
    parallel_for(0, bundles, grain, [&](int64_t begin, int64_t end) {
      const int64_t outputs = transform_.target.sizes[transform_.dim];
      const int64_t size = std::max(plan_->rows, to_real_ ? 0 : outputs) * ops_.row_size();
      const Scratch<T> room(2 * size);
      for (int64_t first = begin * ops_.width; first < end * ops_.width; first += ops_.width) {
        run_bundle(first, std::min(first + ops_.width, lines), room.data(), room.data() + size);
      }
    });
  }

 private:
  const BundleOps<T>& choose_width() const {
    const BundleOps<T>& wide = BundleOps<T>::wide();
    const bool wastes_lanes = 2 * nest_.steps() < wide.width && rows_ >= kFewestSingleRows;
    return wastes_lanes || working_rows(rows_) > kMostWideRows ? BundleOps<T>::single() : wide;
  }

  void run_bundle(int64_t first, int64_t last, T* data, T* spare) const {
    if (last - first < ops_.width || (from_real_ && !is_paired_)) {
      std::fill_n(data, (rows_ + 1) * ops_.row_size(), T(0));
    }
    const int64_t inputs = to_real_ ? length_ / 2 + 1 : length_;
    int64_t lane = 0;
    walk_rows(nest_, first, last, [&](const RowOfSteps& row) {
      lines_of(transform_.source, 1, row, inputs).load(ops_, data + lane);
      lane += row.count;
    });
    T* result = from_real_ ? from_real(data, spare)
                : to_real_ ? to_real(data, spare)
                           : between_complex(data, spare);
    const int64_t outputs = transform_.target.sizes[transform_.dim];
    walk_rows(nest_, first, last, [&](const RowOfSteps& row) {
      lines_of(transform_.target, 0, row, outputs).store(ops_, result);
      result += row.count;
    });
  }

  Lines<T> lines_of(const StridedView& view, size_t operand, const RowOfSteps& row,
                    int64_t length) const {
    const bool is_complex = isComplexType(view.dtype);
    const int64_t parts = is_complex ? 2 : 1;
    const Packing real_packing = is_paired_ ? Packing::RealPairs : Packing::Real;
    return {.data = reinterpret_cast<T*>(view.at(row.starts[operand])),
            .packing = is_complex ? Packing::Complex : real_packing,
            .count = row.count,
            .line_stride = parts * row.strides[operand],
            .length = length,
            .stride = parts * view.strides[transform_.dim]};
  }

  T* between_complex(T* data, T* spare) const {
    if (!transform_.is_forward) ops_.scale(data, rows_, 1, -1);
    T* result = plan_->dft->run(data, spare);
    if (scale_ != 1 || !transform_.is_forward) {
      ops_.scale(result, rows_, scale_, transform_.is_forward ? scale_ : -scale_);
    }
    return result;
  }

  T* from_real(T* data, T* spare) const {
    T* result = plan_->dft->run(data, spare);
    if (is_paired_) {
      std::copy_n(result, ops_.row_size(), row(result, rows_));
      ops_.untangle(result, plan_->untangling_factors.data(), rows_, scale_ / 2);
    } else if (scale_ != 1) {
      ops_.scale(result, length_ / 2 + 1, scale_, scale_);
    }
    make_ends_real(result);
    if (transform_.target.sizes[transform_.dim] == length_) mirror(result);
    return result;
  }

  T* to_real(T* data, T* spare) const {
    make_ends_real(data);
    ops_.scale(data, length_ / 2 + 1, scale_, -scale_);
    if (is_paired_) {
      ops_.untangle(data, plan_->untangling_factors.data(), rows_, 1);
    } else {
      mirror(data);
    }
    T* result = plan_->dft->run(data, spare);
    if (is_paired_) ops_.scale(result, rows_, 1, -1);
    return result;
  }

  // The spectrum of real numbers is real at the zero and Nyquist frequencies.
  void make_ends_real(T* spectrum) const {
    std::fill_n(spectrum + ops_.width, ops_.width, T(0));
    if (is_paired_) std::fill_n(row(spectrum, rows_) + ops_.width, ops_.width, T(0));
  }

  // Its negative frequencies are the conjugates of the positive ones.
  void mirror(T* spectrum) const {
    const int64_t known = length_ / 2 + 1;
    for (int64_t k = known; k < length_; ++k) {
      std::copy_n(row(spectrum, length_ - k), ops_.row_size(), row(spectrum, k));
    }
    ops_.scale(row(spectrum, known), length_ - known, 1, -1);
  }

  T* row(T* bundle, int64_t index) const { return bundle + index * ops_.row_size(); }

  const Transform& transform_;
  bool from_real_;
  bool to_real_;
  int64_t length_;
  bool is_paired_;
  // The length of the complex transform.
  int64_t rows_;
  T scale_;
  LoopNest nest_;
  const BundleOps<T>& ops_;
  std::shared_ptr<const Plan<T>> plan_;
};

}  // namespace

void run(const Transform& transform) {
  if (toRealValueType(transform.source.dtype) == kDouble) {
    LineTransforms<double>(transform).run();
  } else {
    LineTransforms<float>(transform).run();
  }
}

}  // namespace rush::cpu::fft
