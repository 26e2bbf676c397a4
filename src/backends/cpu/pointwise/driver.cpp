#include "backends/cpu/pointwise/driver.h"

#include "backends/cpu/copy.h"
#include "backends/cpu/strided_iterator.h"
#include "core/visit_dtype.h"

namespace rush::cpu {
namespace {

// The buffers of a usual call, which stages one or two operands, take half of L1.
constexpr int64_t kTileBytes = 8192;
// Below this length, packing rows together costs less than a call for each.
constexpr int64_t kLongRow = 256;
constexpr int64_t kCheapGrain = 16384;
constexpr int64_t kCostlyGrain = 4096;

struct TypedLoop {
  PointwiseLoop loop;
  ScalarType dtype;
};

TypedLoop loop_for(const PointwiseFunction& function, ScalarType dtype) {
  if (compute_dtype(dtype) == kFloat) return {function.float32, kFloat};
  if (dtype == kDouble) return {function.float64, kDouble};
  if (dtype == kLong) return {function.int64, kLong};
  if (dtype == kByte || dtype == kBool) return {function.uint8, kByte};
  return {function.int32, kInt};
}

// Hands one input's tiles to a loop.
class StagedInput {
 public:
  // Elements are converted to `promoted`, which may round them, and then to `computed`.
  void set_dtypes(ScalarType promoted, ScalarType computed) {
    promoted_ = promoted;
    computed_ = promoted == kBool ? kBool : computed;
  }

  const void* read(const Tile& tile, TileSize size) {
    if (tile.dtype == computed_ && promoted_ == computed_ && tile.is_packed(size)) return tile.data;
    // A broadcast input repeats its tiles, so it is converted once.
    const bool is_constant = tile.column_stride == 0 && (tile.row_stride == 0 || size.rows == 1);
    const bool is_staged = tile.data == staged_from_ && size.rows <= staged_size_.rows &&
                           (size.columns == staged_size_.columns ||
                            (is_constant && size.columns < staged_size_.columns));
    if (!is_staged) stage(tile, size);
    return buffer_;
  }

 private:
  void stage(const Tile& tile, TileSize size) {
    const Tile target = Tile::packed(buffer_, computed_, size);
    if (tile.dtype == promoted_ || promoted_ == computed_) {
      copy_tile(tile, target, size);
    } else {
      alignas(64) std::byte narrow[kTileBytes / 2];
      const Tile rounded = Tile::packed(narrow, promoted_, size);
      copy_tile(tile, rounded, size);
      copy_tile(rounded, target, size);
    }
    staged_from_ = tile.data;
    staged_size_ = size;
  }

  ScalarType promoted_;
  ScalarType computed_;
  const std::byte* staged_from_ = nullptr;
  TileSize staged_size_{};
  alignas(64) std::byte buffer_[kTileBytes];
};

class PointwiseRun {
 public:
  PointwiseRun(const PointwiseFunction& function, const PointwiseCall& call)
      : traits_(function.traits),
        call_(call),
        promoted_(call.dtype == ScalarType::Undefined ? call.out.dtype() : call.dtype),
        typed_(loop_for(function, promoted_)),
        result_(traits_.is_predicate ? kBool : typed_.dtype) {
    if (typed_.loop == nullptr) fail_unsupported_dtype(promoted_);
  }

  void run() const {
    const int64_t grain = traits_.is_costly ? kCostlyGrain : kCheapGrain;
    const int64_t count = call_.out.numel();
    if (!is_flat()) {
      run_strided(grain);
    } else if (count < 2 * grain) {
      run_flat(0, count);
    } else {
      // Threads split at whole cache lines.
      parallel_for(0, (count + 63) / 64, grain / 64, [&](int64_t begin, int64_t end) {
        run_flat(begin * 64, std::min(end * 64, count));
      });
    }
  }

 private:
  size_t input_count() const { return call_.inputs.size(); }
  const TensorBase& input(size_t i) const { return *call_.inputs.begin()[i]; }
  bool is_mask(size_t i) const { return i == 0 && traits_.takes_mask; }

  // Whether the loop can take the tensors as they are.
  bool is_flat() const {
    if (call_.out.dtype() != result_ || !call_.out.is_contiguous()) return false;
    for (size_t i = 0; i < input_count(); ++i) {
      if (input(i).dtype() != (is_mask(i) ? kBool : promoted_)) return false;
      if (!input(i).is_contiguous() || input(i).numel() != call_.out.numel()) return false;
    }
    return promoted_ == typed_.dtype;
  }

  void run_flat(int64_t begin, int64_t end) const {
    const auto first_of = [&](const TensorBase& tensor) {
      return static_cast<std::byte*>(tensor.data_ptr()) + begin * tensor.element_size();
    };
    const void* inputs[kMaxOperands - 1];
    for (size_t i = 0; i < input_count(); ++i) inputs[i] = first_of(input(i));
    typed_.loop(inputs, first_of(call_.out), end - begin, call_.constants.begin());
  }

  [[gnu::noinline]] void run_strided(int64_t grain) const {
    StridedView operands[kMaxOperands] = {call_.out};
    for (size_t i = 0; i < input_count(); ++i) operands[i + 1] = input(i);
    const int64_t tile_elements = kTileBytes / (elementSize(typed_.dtype) == 8 ? 8 : 4);
    const StridedIterator iterator({&operands[0], input_count() + 1}, {tile_elements, kLongRow});
    iterator.run(grain, [this](StridedIterator::Cursor& cursor) { run_tiles(cursor); });
  }

  ScalarType promoted_dtype_of(size_t i) const {
    if (is_mask(i)) return kBool;
    const bool is_precise = traits_.keeps_precise_factor && i == 1 && input(i).numel() == 1;
    return is_precise ? compute_dtype(promoted_) : promoted_;
  }

  void run_tiles(StridedIterator::Cursor& cursor) const {
    StagedInput staged[kMaxOperands - 1];
    for (size_t i = 0; i < input_count(); ++i) {
      staged[i].set_dtypes(promoted_dtype_of(i), typed_.dtype);
    }
    alignas(64) std::byte results[kTileBytes];
    for (; !cursor.done(); cursor.advance()) {
      const TileSize size = cursor.size();
      const void* inputs[kMaxOperands - 1];
      for (size_t i = 0; i < input_count(); ++i) {
        inputs[i] = staged[i].read(cursor.tile(i + 1), size);
      }
      const Tile out = cursor.tile(0);
      const bool is_direct = out.dtype == result_ && out.is_packed(size);
      typed_.loop(inputs, is_direct ? out.data : results, size.elements(), call_.constants.begin());
      if (!is_direct) copy_tile(Tile::packed(results, result_, size), out, size);
    }
  }

  PointwiseTraits traits_;
  const PointwiseCall& call_;
  ScalarType promoted_;
  TypedLoop typed_;
  ScalarType result_;
};

}  // namespace

void run_pointwise(const PointwiseFunction& function, const PointwiseCall& call) {
  PointwiseRun(function, call).run();
}

}  // namespace rush::cpu
