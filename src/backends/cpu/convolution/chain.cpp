#include "backends/cpu/convolution/chain.h"

#include <algorithm>
#include <numeric>

#include "backends/cpu/convolution/direct.h"
#include "backends/cpu/convolution/pixel_passes.h"
#include "backends/cpu/convolution/thin_product.h"
#include "backends/cpu/gemm/micro_kernels.h"
#include "backends/cpu/gemm/partition.h"
#include "backends/cpu/scratch.h"
#include "core/os/cache_size.h"
#include "core/shape.h"

namespace rush::cpu {
namespace {

// Neighbouring strips both compute the rows between them, which may add one part in this many.
constexpr int64_t kRowsPerSharedRow = 3;
constexpr int64_t kLeastWorkPerThread = 1 << 17;

int64_t cache_floats() { return os::l2_cache_bytes() / int64_t{sizeof(float)}; }

// Whole vectors, and not a multiple of 8 lines, which would crowd a few of L1's sets.
int64_t pitch_for(int64_t channels) {
  constexpr int64_t kLine = kCacheLineBytes / sizeof(float);
  const int64_t pitch = round_up(channels, micro_kernels<float>().lanes);
  return pitch % (8 * kLine) == 0 ? pitch + kLine : pitch;
}

int64_t weights_of(const std::optional<PackedLayer>& layer) {
  return layer ? direct_weight_size<float>(layer->shape) : 0;
}

// Some rows and channels of the middle layer's result, in one image.
struct Strip {
  int64_t image;
  Interval rows;
  Interval channels;
};

// Takes a strip through all layers, a band of rows at a time. The front writes into a ring, so that
// each band finds the rows that it shares with the one before.
class StripRunner {
 public:
  StripRunner(const Chain& chain, float* row_sums)
      : chain_(chain),
        height_(chain.middle.shape.height),
        width_(chain.middle.shape.width),
        channels_(chain.middle.shape.groups * chain.middle.shape.outputs),
        row_sums_(row_sums) {}

  static bool front_is_a_product(const Chain& chain) {
    const ConvolutionShape& shape = chain.front->shape;
    return shape.groups == 1 && shape.is_pointwise() && chain.input.channel_stride == 1 &&
           has_evenly_spaced_pixels(chain.input, shape);
  }

  /// The strip has all channels if there is a back, or a front that is no product.
  void run(const Strip& strip) const {
    const int64_t pitch = pitch_for(strip.channels.count);
    const int64_t before = chain_.front ? width_.input * pitch : 0;
    const int64_t after = chain_.back ? width_.output * pitch : 0;
    const int64_t room = cache_floats() / 4 - (height_.taps - height_.stride) * before;
    const int64_t fitting = room / std::max<int64_t>(height_.stride * before + after, 1);
    const int64_t band = even_block(strip.rows.count, std::max<int64_t>(fitting, 1));
    const int64_t period = std::min(height_.span(band), height_.input);
    const Scratch<float> inputs(checked_numel({period, before}));
    const Scratch<float> results(band * after);
    const RowRing<float> ring{inputs.data(), before, pitch, period};

    SlidingBox box{.channels = strip.channels,
                   .input = {ring.data, before, pitch, period},
                   .out = {results.data(), after, pitch, band, strip.rows.first}};
    if (!chain_.front) box.input = rows_of(chain_.input, strip.image, strip.channels.first);
    if (!chain_.back) {
      box.out = rows_of(chain_.out, strip.image, strip.channels.first);
      box.addend = addend_for(box.out.data);
    }
    if (row_sums_ != nullptr) {
      box.row_sums = {row_sums_ + strip.image * height_.output * channels_ + strip.channels.first,
                      channels_};
    }

    for (int64_t y = strip.rows.first, ready = 0; y < strip.rows.end(); y += band) {
      box.rows = {y, std::min(band, strip.rows.end() - y)};
      const bool is_first = y == strip.rows.first;
      const Interval needed = rows_beneath(height_, box.rows);
      for (ready = std::max(ready, needed.first); chain_.front && ready < needed.end();) {
        const int64_t count = std::min(needed.end() - ready, period - ready % period);
        run_front({strip.image, {ready, count}, strip.channels}, {ring.row(ready), pitch},
                  is_first);
        ready += count;
      }
      slide(chain_.middle, box);
      if (chain_.back) run_back(strip.image, box.rows, {results.data(), pitch}, is_first);
    }
  }

 private:
  const float* addend_for(const float* out) const {
    return chain_.addend != nullptr ? chain_.addend + (out - chain_.out.data) : nullptr;
  }

  void run_front(const Strip& part, Rows<float> pixels, bool is_first) const {
    const auto& [shape, packed, finish] = *chain_.front;
    Images<const float> image = chain_.input;
    image.data = image.at(part.image, 0, 0);
    if (!front_is_a_product(chain_)) {
      Convolution<float> rows{shape,
                              image,
                              {pixels.data, 0, width_.input * pixels.stride, pixels.stride},
                              nullptr,
                              finish};
      rows.shape.batch = 1;
      rows.shape.height.output = part.rows.count;
      rows.shape.height.padding -= part.rows.first * shape.height.stride;
      return convolve_direct(rows, packed);
    }
    const int64_t count = part.rows.count * width_.input;
    Product<float> product =
        pointwise_product({.shape = shape, .input = image, .finish = finish}, packed)
            .part({part.rows.first * width_.input, count}, part.channels);
    product.out = pixels;
    ThinOptions options{.fetches_right = is_first};
    if (part.channels.first == 0 && part.rows.end() < height_.input)
      options.upcoming = {product.left[count], count * image.pixel_stride};
    multiply_thin(product, options);
  }

  void run_back(int64_t image, Interval rows, Rows<const float> pixels, bool is_first) const {
    const auto& [shape, packed, finish] = *chain_.back;
    const int64_t count = rows.count * width_.output;
    const int64_t first = (image * height_.output + rows.first) * width_.output;
    Product<float> product =
        pointwise_product({shape, {}, chain_.out, chain_.addend, finish}, packed)
            .part({first, count}, {0, shape.outputs});
    product.left = pixels;
    ThinOptions options{.fetches_right = is_first};
    if (product.out.stride == shape.outputs)
      options.upcoming = {product.out[count], count * shape.outputs};
    multiply_thin(product, options);
  }

  const Chain& chain_;
  const ConvolutionAxis& height_;
  const ConvolutionAxis& width_;
  const int64_t channels_;
  float* const row_sums_;
};

// Divides the work into strips, and those among threads.
class ChainRunner {
 public:
  ChainRunner(const Chain& chain, float* row_sums)
      : chain_(chain),
        shape_(chain.middle.shape),
        channels_(shape_.groups * shape_.outputs),
        row_sums_(row_sums) {}

  void run() const {
    const int64_t strips = strips_per_image(shape_.batch);
    if (weights_of(chain_.front) + weights_of(chain_.back) <= cache_floats() / 4 &&
        strips <= most_strips()) {
      return run_strips(chain_, {0, shape_.batch}, {.strips = strips});
    }
    // Each piece is some images whose wide tensor fits in the caches of those who work on it.
    const int64_t threads = get_num_threads();
    const bool gives_each_thread_its_own = strips == 1;
    const int64_t sharers = gives_each_thread_its_own ? 1 : threads;
    const int64_t fitting = sharers * cache_floats() / 2 / (shape_.output_pixels() * channels_);
    const int64_t shares = gives_each_thread_its_own ? std::min(threads, shape_.batch) : 1;
    parallel_tasks(shares, [&](int64_t share) {
      const ThreadLimit limit(static_cast<int>(sharers));
      const Interval images = share_of(shape_.batch, shares, share);
      const int64_t count = even_block(images.count, std::max<int64_t>(fitting, 1));
      for (int64_t first = images.first; first < images.end(); first += count)
        run_in_channel_blocks({first, std::min(count, images.end() - first)});
    });
  }

 private:
  struct Division {
    int64_t strips;  // Of rows, in each image.
    int64_t blocks = 1;
  };

  // So that all threads get equal shares of `count` things, or nearly.
  int64_t strips_per_image(int64_t count) const {
    const int64_t work =
        shape_.batch * shape_.output_pixels() *
        (channels_ * shape_.taps() + weights_of(chain_.front) + weights_of(chain_.back));
    const int64_t threads = std::clamp<int64_t>(work / kLeastWorkPerThread, 1, get_num_threads());
    return count >= 4 * threads ? 1 : threads / std::gcd(count, threads);
  }

  int64_t most_strips() const {
    const ConvolutionAxis& height = shape_.height;
    const int64_t shared = chain_.front ? height.taps - height.stride : 0;
    const int64_t least =
        divide_up(std::max<int64_t>(kRowsPerSharedRow * shared, 1), height.stride);
    return std::max<int64_t>(height.output / least, 1);
  }

  // For weights that are too many to stay in the cache, or rows too few for all threads. A block of
  // channels goes through the front and the middle, and the back follows when all are done.
  void run_in_channel_blocks(Interval images) const {
    const bool divides = chain_.front && StripRunner::front_is_a_product(chain_);
    const int64_t blocks = divides ? count_channel_blocks(channels_) : 1;
    // All blocks read the same rows of the input, which should stay in the cache for that.
    const int64_t inputs =
        divides ? chain_.front->shape.output_pixels() * chain_.front->shape.inputs : 0;
    const int64_t for_threads =
        blocks >= 2 * get_num_threads() ? 1 : strips_per_image(images.count * blocks);
    const int64_t strips = std::max(divide_up(inputs, cache_floats() / 4), for_threads);
    const Division division{std::min(strips, most_strips()), blocks};
    if (!chain_.back) return run_strips(chain_, images, division);

    const int64_t pitch = pitch_for(channels_);
    const int64_t image_size = shape_.output_pixels() * pitch;
    const Scratch<float> wide(checked_numel({images.count, image_size}));
    Chain start{chain_.front,
                chain_.middle,
                std::nullopt,
                chain_.input,
                {wide.data(), image_size, shape_.width.output * pitch, pitch}};
    start.input.data = start.input.at(images.first, 0, 0);
    run_strips(start, {0, images.count}, division);

    Convolution<float> rest{chain_.back->shape,
                            {wide.data(), image_size, start.out.row_stride, pitch},
                            chain_.out,
                            chain_.addend,
                            chain_.back->finish};
    rest.shape.batch = images.count;
    rest.out.data = rest.out.at(images.first, 0, 0);
    if (rest.addend != nullptr) rest.addend += images.first * rest.out.image_stride;
    multiply_thin_in_parallel(pointwise_product(rest, chain_.back->packed));
  }

  void run_strips(const Chain& chain, Interval images, Division division) const {
    const StripRunner runner(chain, row_sums_);
    const int64_t strips = division.strips;
    const int64_t blocks = division.blocks;
    parallel_tasks(strips * blocks * images.count, [&](int64_t task) {
      const ThreadLimit alone(1);
      const int64_t block = task / images.count % blocks;
      runner.run({images.first + task % images.count,
                  share_of(shape_.height.output, strips, task / images.count / blocks),
                  blocks == 1 ? Interval{0, channels_} : channel_blocks(channels_, {block, 1})});
    });
  }

  const Chain& chain_;
  const ConvolutionShape& shape_;
  const int64_t channels_;
  float* const row_sums_;
};

}  // namespace

// Each row is summed on its own, so the means do not depend on how threads share the rows.
void run_chain(const Chain& chain) {
  if (chain.means == nullptr) return ChainRunner(chain, nullptr).run();
  const ConvolutionShape& shape = chain.middle.shape;
  const int64_t channels = shape.groups * shape.outputs;
  const int64_t rows = shape.height.output;
  const Scratch<float> row_sums(shape.batch * rows * channels);
  ChainRunner(chain, row_sums.data()).run();
  for (int64_t image = 0; image < shape.batch; ++image) {
    float* const means = chain.means + image * channels;
    activate_pixels({&row_sums[image * rows * channels], rows, channels, channels}, {}, means);
    const auto pixels = static_cast<float>(shape.output_pixels());
    for (int64_t channel = 0; channel < channels; ++channel) means[channel] /= pixels;
  }
}

}  // namespace rush::cpu
