#include "backends/cpu/pointwise/driver.h"

#include "backends/cpu/call_listener.h"
#include "backends/cpu/copy.h"
#include "backends/cpu/pointwise/typed_loop.h"
#include "backends/cpu/strided_iterator.h"
#include "core/visit_dtype.h"

namespace rush::cpu {
namespace {

// The buffers of a usual call, which stages one or two operands, take half of L1.
constexpr int64_t kTileBytes = 8192;
// Below this length, packing rows together costs less than a call for each.
constexpr int64_t kLongRow = 256;

// For an input that broadcasts to a contiguous `out`: whether its elements are in the same order.
bool lies_as(const TensorBase& input, const TensorBase& out) {
  return input.is_contiguous() && input.numel() == out.numel();
}

// Hands one input's tiles to a loop.
class StagedInput {
 public:
  void set_dtypes(InputDtypes dtypes) {
    promoted_ = dtypes.promoted;
    computed_ = dtypes.computed;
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
      alignas(64) std::byte narrow[kTileBytes];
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

// Takes any operands, a tile at a time.
class TiledRun {
 public:
  TiledRun(const PointwiseFunction& function, const PointwiseCall& call)
      : traits_(function.traits),
        call_(call),
        typed_(loop_for(function, call.dtype)),
        result_(result_of(function, typed_)) {
    if (typed_.loop == nullptr) fail_unsupported_dtype(call.dtype);
  }

  [[gnu::noinline]] void run() const {
    const int64_t tile_elements = kTileBytes / std::max<int64_t>(elementSize(typed_.dtype), 4);
    if (call_.out.numel() <= tile_elements && is_one_row()) return run_row();
    StridedView operands[kMaxOperands] = {call_.out};
    for (size_t i = 0; i < input_count(); ++i) operands[i + 1] = input(i);
    const StridedIterator iterator({&operands[0], input_count() + 1}, {tile_elements, kLongRow});
    iterator.run(grain_of(traits_), [this](StridedIterator::Cursor& cursor) { run_tiles(cursor); });
  }

 private:
  size_t input_count() const { return call_.inputs.size(); }
  const TensorBase& input(size_t i) const { return *call_.inputs.begin()[i]; }

  // A small tensor and a number need no iterator.
  bool is_one_row() const {
    for (const TensorBase* input : call_.inputs) {
      if (input->numel() != 1 && !lies_as(*input, call_.out)) return false;
    }
    return call_.out.numel() > 0 && call_.out.is_contiguous() && call_.out.dtype() == result_;
  }

  void run_row() const {
    StagedInput staged[kMaxOperands - 1];
    const void* inputs[kMaxOperands - 1];
    for (size_t i = 0; i < input_count(); ++i) {
      const Tile row{static_cast<std::byte*>(input(i).data_ptr()), input(i).dtype(), 0,
                     input(i).numel() == 1 ? 0 : 1};
      prepare(staged[i], i);
      inputs[i] = staged[i].read(row, {1, call_.out.numel()});
    }
    typed_.loop(inputs, call_.out.data_ptr(), call_.out.numel(), call_.constants.begin());
  }

  void prepare(StagedInput& staged, size_t i) const {
    staged.set_dtypes(input_dtypes(traits_, call_, typed_, i));
  }

  void run_tiles(StridedIterator::Cursor& cursor) const {
    StagedInput staged[kMaxOperands - 1];
    for (size_t i = 0; i < input_count(); ++i) {
      prepare(staged[i], i);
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
  TypedLoop typed_;
  ScalarType result_;
};

// For operands that the loop can take as they are. Threads split them at whole cache lines.
[[gnu::noinline]] void run_in_shares(PointwiseLoop loop, const PointwiseCall& call, int64_t grain) {
  const int64_t count = call.out.numel();
  parallel_for(0, (count + 63) / 64, grain / 64, [&](int64_t begin, int64_t end) {
    const void* inputs[kMaxOperands - 1];
    const void** next = inputs;
    for (const TensorBase* input : call.inputs) *next++ = StridedView(*input).at(begin * 64);
    loop(inputs, StridedView(call.out).at(begin * 64), std::min(end * 64, count) - begin * 64,
         call.constants.begin());
  });
}

}  // namespace

TypedLoop loop_for(const PointwiseFunction& function, ScalarType dtype) {
  switch (dtype) {
    case kFloat:
    case kHalf:
    case kBFloat16:
      return {function.float32, kFloat};
    case kDouble:
      return {function.float64, kDouble};
    case kLong:
      return {function.int64, kLong};
    case kInt:
    case kShort:
    case kChar:
      return {function.int32, kInt};
    case kByte:
    case kBool:
      return {function.uint8, dtype};
    default:
      break;
  }
  if (isFloat8Type(dtype)) return {function.float32, kFloat};
  if (isBarebonesUnsignedType(dtype)) return {function.int64, kLong};
  if (!isComplexType(dtype) || function.complex == nullptr) return {nullptr, dtype};
  if (dtype == kComplexDouble) return {function.complex->complex128, kComplexDouble};
  return {function.complex->complex64, kComplexFloat};
}

InputDtypes input_dtypes(PointwiseTraits traits, const PointwiseCall& call, TypedLoop typed,
                         size_t input) {
  if (input == 0 && traits.takes_mask) return {kBool, kBool};
  const bool is_precise =
      traits.keeps_precise_factor && input == 1 && call.inputs.begin()[input]->numel() == 1;
  return {is_precise ? compute_dtype(call.dtype) : call.dtype, typed.dtype};
}

void run_pointwise(const PointwiseFunction& function, const PointwiseCall& call) {
  const TensorBase& out = call.out;
  if (out.numel() <= 1 && call_listener != nullptr) return call_listener->hear(function, call);
  const TypedLoop typed = loop_for(function, call.dtype);
  bool is_flat = typed.loop != nullptr && typed.dtype == call.dtype &&
                 out.dtype() == result_of(function, typed) && out.is_contiguous();
  const void* inputs[kMaxOperands - 1];
  const void** next = inputs;
  ScalarType expected = function.traits.takes_mask ? kBool : call.dtype;
  for (const TensorBase* input : call.inputs) {
    is_flat =
        is_flat && input->dtype() == std::exchange(expected, call.dtype) && lies_as(*input, out);
    *next++ = input->data_ptr();
  }
  if (!is_flat) return TiledRun(function, call).run();
  if (out.numel() >= 2 * grain_of(function.traits)) {
    return run_in_shares(typed.loop, call, grain_of(function.traits));
  }
  typed.loop(inputs, out.data_ptr(), out.numel(), call.constants.begin());
}

}  // namespace rush::cpu
