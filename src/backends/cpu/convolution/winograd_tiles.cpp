#include "backends/cpu/convolution/winograd_tiles.h"

#include <algorithm>

#include "backends/cpu/convolution/pixel_passes.h"
#include "backends/cpu/gemm/packing.h"
#include "backends/cpu/scratch.h"

namespace rush::cpu {
namespace {

constexpr int64_t kMostRunTiles = 16;
constexpr int64_t kMostTilePixels = 36;
// Room for one line of channels from each pixel of the longest run. It is most of L1.
constexpr int64_t kStageFloats = 6 * (4 * kMostRunTiles + 2) * kLineFloats;

Interval clipped(int64_t first, int64_t count, int64_t size) {
  const int64_t begin = std::clamp<int64_t>(first, 0, size);
  return {begin, std::clamp(first + count, begin, size) - begin};
}

// The pixels of one image that some tiles cover.
struct Box {
  Interval rows;
  Interval columns;

  // `image` from the box's corner, or its copy in `stage` if that is not null.
  template <class T>
  Images<T> pixels(Images<T> image, T* stage, int64_t width) const {
    if (stage != nullptr) return {stage, 0, columns.count * width, width};
    image.data = image.at(0, rows.first, columns.first);
    return image;
  }
  // Points at each pixel of the square at (top, left) that lies in the box, or else at `outside`.
  template <class T>
  void aim(const Images<T>& pixels, int64_t top, int64_t left, int64_t size, T* outside,
           T** square) const {
    const Interval down = clipped(top - rows.first, size, rows.count);
    const Interval across = clipped(left - columns.first, size, columns.count);
    if (down.count < size || across.count < size) std::fill_n(square, size * size, outside);
    for (int64_t y = down.first; y < down.end(); ++y) {
      T** pointer = square + (y + rows.first - top) * size + across.first + columns.first - left;
      T* pixel = pixels.at(0, y, across.first);
#pragma GCC unroll 1
      for (int64_t x = 0; x < across.count; ++x, pixel += pixels.pixel_stride) *pointer++ = pixel;
    }
  }
  bool holds(int64_t top, int64_t left, int64_t size) const {
    return top >= rows.first && top + size <= rows.end() && left >= columns.first &&
           left + size <= columns.end();
  }
  // How many channels of them can be staged at once.
  int64_t stage_width(int64_t channels) const {
    const int64_t pixels = std::max<int64_t>(rows.count * columns.count, 1);
    return std::min(channels, kStageFloats / kLineFloats / pixels * kLineFloats);
  }
  // Calls `body(matrix, number)` for evenly spaced pixels, as rows, and the first one's number.
  template <class T, class Body>
  void for_each_matrix(const Images<T>& image, Interval channels, const Body& body) const {
    if (columns.count == 0) return;
    const int64_t joined = image.row_stride == columns.count * image.pixel_stride ? rows.count : 1;
    for (int64_t y = 0; y < rows.count; y += joined) {
      T* const first =
          image.at(0, rows.first + y, columns.first) + channels.first * image.channel_stride;
      body(Matrix<T>{first, joined * columns.count, channels.count, image.pixel_stride,
                     image.channel_stride},
           y * columns.count);
    }
  }
};

template <class T>
Images<T> from_image(Images<T> images, int64_t image) {
  images.data = images.at(image, 0, 0);
  return images;
}

}  // namespace

// Neighbouring tiles of one row.
struct WinogradTiles::Run {
  int64_t image;
  int64_t y;  // Of the first pixel of the result.
  int64_t x;
  Interval tiles;  // Counted from the first that was asked for.
};

struct WinogradTiles::Source {
  Images<const float> images;
  int64_t channels;
  Interval rows;  // The image's first row in the coordinates of the result, and its height.
  Interval columns;
  int64_t tile_size;
  WinogradTransforms::FromPixels transform;
};

WinogradTiles::WinogradTiles(const ConvolutionShape& shape, int side)
    : shape_(shape),
      side_(side),
      across_(divide_up(shape.width.output, side)),
      down_(divide_up(shape.height.output, side)),
      transforms_(winograd_transforms(side)) {}

int64_t WinogradTiles::block_size(int64_t limit) const {
  if (across_ > limit) return even_block(count(), limit);
  return even_block(count() / across_, (limit + across_ / 2) / across_) * across_;
}

template <class Body>
void WinogradTiles::for_each_run(Interval tiles, const Body& body) const {
  int64_t image = tiles.first / across_ / down_;
  int64_t row = tiles.first / across_ % down_;
  int64_t column = tiles.first % across_;
  for (int64_t done = 0; done < tiles.count;) {
    const int64_t count = std::min({kMostRunTiles, across_ - column, tiles.count - done});
    body(Run{image, row * side_, column * side_, {done, count}});
    done += count;
    column += count;
    if (column < across_) continue;
    column = 0;
    if (++row < down_) continue;
    row = 0;
    ++image;
  }
}

void WinogradTiles::read(const Source& source, Interval tiles, const TileRows& target) const {
  const bool is_staged = source.images.channel_stride != 1;
  const int64_t size = source.tile_size;
  const Scratch<float> stage(is_staged ? kStageFloats : 0);
  const Scratch<float> zeros(source.channels);
  std::fill(zeros.begin(), zeros.end(), 0.0f);
  for_each_run(tiles, [&](const Run& run) {
    const Images<const float> image = from_image(source.images, run.image);
    const int64_t top = run.y - source.rows.first;
    const int64_t left = run.x - source.columns.first;
    const Box box{clipped(top, size, source.rows.count),
                  clipped(left, (run.tiles.count - 1) * side_ + size, source.columns.count)};
    const int64_t width = is_staged ? box.stage_width(source.channels) : source.channels;
    const float* pixels[kMostRunTiles][kMostTilePixels];
    const auto places = box.pixels<const float>(image, is_staged ? stage.data() : nullptr, width);
    InputTile inputs[kMostRunTiles];
    for (int64_t tile = 0, x = left; tile < run.tiles.count; ++tile, x += side_) {
      if (tile > 0 && box.holds(top, x - side_, size) && box.holds(top, x, size)) {
        inputs[tile] = inputs[tile - 1];
        inputs[tile].shift += side_ * places.pixel_stride;
        continue;
      }
      box.aim<const float>(places, top, x, size, zeros.data(), pixels[tile]);
      inputs[tile] = {.pixels = pixels[tile],
                      .lookahead = is_staged ? 0 : side_ * image.pixel_stride};
    }
    for (int64_t channel = 0; channel < source.channels; channel += width) {
      const Interval channels{channel, std::min(width, source.channels - channel)};
      if (is_staged) {
        box.for_each_matrix(image, channels, [&](const Matrix<const float>& some, int64_t number) {
          copy_to_rows(some, &stage[number * width], width);
        });
      }
      for (int64_t tile = 0; tile < run.tiles.count; ++tile) {
        inputs[tile].channels = channels.count;
        source.transform(inputs[tile], target.at(run.tiles.first + tile, channel));
      }
    }
  });
}

void WinogradTiles::list_pixels(const Images<const float>& images, int64_t channels, Interval tiles,
                                int64_t first_row, FetchList& list) const {
  if (images.channel_stride != 1 || images.pixel_stride != channels) return;
  for_each_run(tiles, [&](const Run& run) {
    for (int64_t y = run.y + first_row; y < run.y + first_row + side_; ++y)
      list.add({images.at(run.image, y, run.x), run.tiles.count * side_ * channels});
  });
}

void WinogradTiles::list_upcoming(const Convolution<float>& convolution, Interval tiles,
                                  FetchList& list) const {
  const Images<float>& out = convolution.out;
  list_pixels({out.data, out.image_stride, out.row_stride, out.pixel_stride, out.channel_stride},
              shape_.outputs, tiles, 0, list);
  // The first two rows of a tile's input were the last two of the tile above.
  const Interval next{tiles.end(), std::min(tiles.count, count() - tiles.end())};
  list_pixels(convolution.input, shape_.inputs, next, 2 - shape_.height.padding, list);
}

void WinogradTiles::read_input(const Images<const float>& input, Interval tiles,
                               const TileRows& target) const {
  read({.images = input,
        .channels = shape_.inputs,
        .rows = {shape_.height.padding, shape_.height.input},
        .columns = {shape_.width.padding, shape_.width.input},
        .tile_size = side_ + 2,
        .transform = transforms_.input},
       tiles, target);
}

void WinogradTiles::read_gradient(const Images<const float>& gradient, Interval tiles,
                                  Interval channels, const TileRows& target) const {
  Images<const float> images = gradient;
  images.data += channels.first * images.channel_stride;
  read({.images = images,
        .channels = channels.count,
        .rows = {0, shape_.height.output},
        .columns = {0, shape_.width.output},
        .tile_size = side_,
        .transform = transforms_.gradient},
       tiles, target);
}

bool WinogradTiles::write_output(const Convolution<float>& convolution, Interval tiles,
                                 Interval channels, const TileRows& sums) const {
  const bool is_staged = convolution.out.channel_stride != 1;
  const float* const addend = convolution.addend;
  const Scratch<float> stage(is_staged ? kStageFloats : 0);
  const Scratch<float> spare(2 * channels.count);
  std::fill(spare.begin(), spare.end(), 0.0f);
  const float* const zeros = spare.data();
  float* const discarded = spare.data() + channels.count;
  bool is_finite = true;
  for_each_run(tiles, [&](const Run& run) {
    Images<float> image = from_image(convolution.out, run.image);
    image.data += channels.first * image.channel_stride;
    const Box box{clipped(run.y, side_, shape_.height.output),
                  clipped(run.x, run.tiles.count * side_, shape_.width.output)};
    const int64_t width = is_staged ? box.stage_width(channels.count) : channels.count;
    OutputTile places[kMostRunTiles];
    const Images<float> pixels = box.pixels(image, is_staged ? stage.data() : nullptr, width);
    // The tiles that the box holds whole come first, and all use the pointers of the first.
    const int64_t whole = box.rows.count == side_ ? box.columns.count / side_ : 0;
    for (int64_t index = 0; index < run.tiles.count; index = std::max(index + 1, whole)) {
      OutputTile& tile = places[index];
      tile.lookahead = is_staged ? 0 : side_ * image.pixel_stride;
      box.aim(pixels, run.y, run.x + index * side_, side_, discarded, tile.out);
      tile.addend[0] = nullptr;
      for (int i = 0; addend != nullptr && i < side_ * side_; ++i) {
        const bool is_inside = tile.out[i] != discarded;
        tile.addend[i] = is_inside ? addend + (tile.out[i] - convolution.out.data) : zeros;
      }
    }
    for (int64_t channel = 0; channel < channels.count; channel += width) {
      const Interval some{channel, std::min(width, channels.count - channel)};
      Finish<float> finish = convolution.finish;
      if (finish.bias != nullptr) finish.bias += channels.first + channel;
      for (int64_t index = 0; index < run.tiles.count; ++index) {
        OutputTile& place = places[index < whole ? 0 : index];
        place.shift = index < whole ? index * side_ * pixels.pixel_stride : 0;
        place.channels = some.count;
        const Positions<float> tile = sums.at(run.tiles.first + index, channel);
        is_finite &= transforms_.output({tile.data, tile.stride}, place, finish);
      }
      for (int64_t y = 0; y < box.rows.count && !finish.is_simple(); ++y)
        activate_pixels({pixels.at(0, y, 0), box.columns.count, some.count, pixels.pixel_stride},
                        finish);
      if (!is_staged) continue;
      box.for_each_matrix(image, some, [&](const Matrix<float>& out, int64_t number) {
        copy_to_rows<float>({&stage[number * width], some.count, out.rows, 1, width}, out.data,
                            out.column_stride);
      });
    }
  });
  return is_finite;
}

}  // namespace rush::cpu
