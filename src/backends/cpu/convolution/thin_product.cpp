#include "backends/cpu/convolution/thin_product.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "backends/cpu/convolution/pixel_passes.h"
#include "backends/cpu/convolution/thin_kernels.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"

namespace rush::cpu {
namespace {

// A piece of a panel is fetched while the one before it is used, and mostly stays in L1.
constexpr int64_t kPieceFloats = 8192;
constexpr int64_t kMostPieceDepth = 512;
// Fewer arrive with the first tile.
constexpr int64_t kLeastFetchedWeights = 1024;
// How far ahead of the stores their lines are fetched.
constexpr int64_t kOutLead = 4096;

constexpr auto kConsecutiveSteps = [] {
  std::array<int64_t, kMostPieceDepth> steps{};
  std::iota(steps.begin(), steps.end(), 0);
  return steps;
}();

template <class T>
struct RowList {
  T* rows[kMostChunkRows + kTallTileRows];

  void fill(const Rows<T>& all, Interval some) {
    if (all.offsets != nullptr) {
      for (int64_t i = 0; i < some.count; ++i) rows[i] = all.data + all.offsets[some.first + i];
    } else {
      T* row = all[some.first];
      for (int64_t i = 0; i < some.count; ++i, row += all.stride) rows[i] = row;
    }
    std::fill_n(rows + some.count, kTallTileRows, all[some.end() - 1]);
  }
};

// For this many tiles of this depth.
int64_t step_to_fetch(int64_t floats, int64_t tiles, int64_t depth) {
  const int64_t fetches = std::max<int64_t>(tiles * (depth / 2), 1);
  return std::min<int64_t>(divide_up(floats * int64_t{sizeof(float)}, fetches), kCacheLineBytes);
}

// How the panels of one width are multiplied.
struct PanelMethod {
  PanelMethod() = default;
  PanelMethod(int64_t columns, int64_t depth, int64_t longest_sum) {
    const MicroKernels<float>& kernels = micro_kernels<float>();
    const int64_t vectors = divide_up(columns, kernels.lanes);
    kernel = thin_kernel(vectors);
    width = vectors * kernels.lanes;
    tile_rows = width == kernels.panel_width ? kTileRows : kTallTileRows;
    const int64_t limit = std::min(divide_up(kPieceFloats, width), kMostPieceDepth / 2);
    piece = even_block(depth, longest_sum != 0 ? longest_sum : limit, 16);
  }

  ThinKernel kernel = nullptr;
  int64_t width = 0;
  int64_t tile_rows = 1;
  int64_t piece = 0;  // Of the depth.
};

// Takes the rows a chunk at a time past all the weights, in the order in which those are packed.
class ThinProduct {
 public:
  ThinProduct(const Product<float>& product, const ThinOptions& options)
      : product_(product),
        options_(options),
        panel_width_(micro_kernels<float>().panel_width),
        depth_(product.segments.depth()) {
    const Segments& segments = product.segments;
    if (segments.count > 1) {
      int64_t* step = steps_.emplace(depth_).data();
      for (int64_t segment = 0; segment < segments.count; ++segment) {
        for (int64_t i = 0; i < segments.length; ++i) *step++ = segments.offsets[segment] + i;
      }
    }
    // A panel's width is a power of two.
    const int64_t rest = product.columns & (panel_width_ - 1);
    if (rest < product.columns) whole_ = {panel_width_, depth_, options.longest_sum};
    if (rest > 0) last_ = {rest, depth_, options.longest_sum};
    chunk_.left = left_.rows;
    chunk_.out = out_.rows;
    choose_stream(rest);
  }

  void run() {
    const bool right_stays = has_few_weights(depth_, product_.columns);
    const bool is_cold =
        options_.fetches_right && depth_ * product_.columns >= kLeastFetchedWeights;
    for (Interval rows; rows.end() < product_.rows;) {
      const int64_t rest = product_.rows - rows.end();
      rows = {rows.end(), rest <= kMostChunkRows ? rest : kChunkRows};
      chunk_.rows = rows.count;
      left_.fill(product_.left, rows);
      out_.fill(product_.out, rows);
      if (product_.addend.data != nullptr) addend_.fill(product_.addend, rows);
      for (int64_t column = 0; column < product_.columns; column += panel_width_) {
        chunk_.columns = {column, std::min(panel_width_, product_.columns - column)};
        run_panel(chunk_.columns.count == panel_width_ ? whole_ : last_,
                  !right_stays || (is_cold && rows.first == 0));
        if (!product_.finish.is_simple()) activate();
      }
    }
  }

 private:
  void choose_stream(int64_t rest) {
    Upcoming upcoming = options_.upcoming;
    if (options_.fetches_out) {
      // Dense results are a stream too, and the longer of the two is fetched as such.
      const int64_t size = product_.rows * product_.columns;
      const bool is_dense =
          product_.out[product_.rows - 1] + product_.columns == product_.out[0] + size;
      if (is_dense && size >= upcoming.count) upcoming = {product_.out[0] + kOutLead, size};
      tiles_fetch_out_ = !is_dense || product_.addend.data != nullptr;
    }
    // With nothing to fetch, the kernel is pointed at a line that is in L1.
    upcoming_ = {reinterpret_cast<const char*>(&chunk_), 0};
    if (upcoming.count == 0) return;
    const int64_t tiles =
        divide_up(product_.columns - rest, panel_width_) * divide_up(product_.rows, kTileRows) +
        (rest > 0 ? divide_up(product_.rows, kTallTileRows) : 0);
    upcoming_ = {reinterpret_cast<const char*>(upcoming.data),
                 step_to_fetch(upcoming.count, tiles, depth_)};
  }

  // The first piece takes the bias and the addend, and the last the activation.
  void run_panel(const PanelMethod& method, bool fetches_right) {
    chunk_.right = product_.right.data + chunk_.columns.first * product_.right.rows;
    chunk_.addend = product_.addend.data != nullptr ? addend_.rows : nullptr;
    chunk_.finish = product_.finish;
    chunk_.fetches_out = tiles_fetch_out_;
    for (int64_t first = 0; first < depth_; first += method.piece) {
      chunk_.depth = std::min(method.piece, depth_ - first);
      chunk_.steps = steps_ ? steps_->data() + first : kConsecutiveSteps.data();
      chunk_.first_step = steps_ ? 0 : product_.segments.offsets[0] + first;
      chunk_.finish.activation =
          first + chunk_.depth == depth_ ? product_.finish.activation : Activation::None;
      const int64_t size = chunk_.depth * method.width;
      chunk_.stream = upcoming_;
      if (fetches_right) {
        chunk_.stream = {
            reinterpret_cast<const char*>(chunk_.right + method.piece * method.width),
            step_to_fetch(size, divide_up(chunk_.rows, method.tile_rows), chunk_.depth)};
      }
      method.kernel(chunk_);
      if (!fetches_right) upcoming_.next = chunk_.stream.next;
      chunk_.right += size;
      chunk_.addend = out_.rows;
      chunk_.finish.bias = nullptr;
      chunk_.fetches_out = false;
    }
  }

  // Takes the evenly spaced runs of rows one by one.
  void activate() const {
    float* const* const out = out_.rows;
    const Interval columns = chunk_.columns;
    for (int64_t first = 0, end = 1; first < chunk_.rows; first = end++) {
      const int64_t stride = out[end] - out[first];
      if (product_.out.offsets == nullptr) end = chunk_.rows;
      while (end < chunk_.rows && out[end] - out[end - 1] == stride) ++end;
      activate_pixels({out[first] + columns.first, end - first, columns.count, stride},
                      product_.finish);
    }
  }

  const Product<float>& product_;
  const ThinOptions& options_;
  const int64_t panel_width_;
  const int64_t depth_;
  std::optional<Scratch<int64_t>> steps_;
  PanelMethod whole_;
  PanelMethod last_;
  RowList<const float> left_;
  RowList<float> out_;
  RowList<const float> addend_;
  ThinChunk chunk_;
  FetchStream upcoming_;
  bool tiles_fetch_out_ = false;
};

}  // namespace

bool has_few_weights(int64_t depth, int64_t columns) {
  return depth > 0 && depth * columns * int64_t{sizeof(float)} <= os::l2_cache_bytes() / 3;
}

bool is_thin(int64_t rows, int64_t depth, int64_t columns) {
  constexpr int64_t kLeastRows = 32;
  constexpr int64_t kShallow = 48;
  return rows >= kLeastRows && has_few_weights(depth, columns) &&
         (depth <= kShallow || columns <= micro_kernels<float>().panel_width * 3 / 4);
}

Product<float> pointwise_product(const Convolution<float>& convolution, const float* packed) {
  const auto& [shape, input, out, addend, finish] = convolution;
  return {.rows = shape.batch * shape.output_pixels(),
          .columns = shape.outputs,
          .left = {input.data, input.pixel_stride},
          .segments = {shape.inputs},
          .right = {packed, shape.inputs, shape.outputs},
          .right_is_packed = true,
          .out = {out.data, out.pixel_stride},
          .addend = {addend, out.pixel_stride},
          .finish = finish};
}

void multiply_thin(const Product<float>& product, const ThinOptions& options) {
  ThinProduct(product, options).run();
}

Workload thin_workload(const Product<float>& product) {
  return {.rows = product.rows,
          .columns = product.columns,
          .depth = product.segments.depth(),
          .row_unit = kChunkRows / 2,
          .column_unit = micro_kernels<float>().panel_width};
}

void multiply_thin_in_parallel(const Product<float>& product) {
  for_each_share(thin_workload(product), [&](const Share& share) {
    const Product<float> part = product.part(share.rows, share.columns);
    ThinOptions options{.fetches_right = true, .fetches_out = true};
    if (part.rows > kMostChunkRows && part.left.stride < 2 * part.segments.length)
      options.upcoming = {part.left[kChunkRows], part.rows * part.left.stride};
    multiply_thin(part, options);
  });
}

}  // namespace rush::cpu
