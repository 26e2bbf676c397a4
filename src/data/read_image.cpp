// Decodes an image, after the checks that the decoder leaves out.

#include <rushlight/data/image_folder.h>

#include <zlib.h>

#include <algorithm>
#include <climits>

#include <rushlight/from_data.h>

#include "data/stb_decoder.h"
#include "io/bytes.h"
#include "io/error_context.h"

namespace rush::data {
namespace {

// 512 MB as RGBA. A file of a few kilobytes can claim far more.
constexpr int64_t kMostPixels = 1 << 27;

uint32_t big_endian(std::string_view bytes) {
  uint32_t value = 0;
  for (const char byte : bytes.substr(0, 4)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

// A chunk is its length, a name, the data, and a checksum of the last two.
void check_png_chunks(std::string_view chunks) {
  for (std::string_view name; name != "IEND";) {
    const size_t length = big_endian(chunks);
    check<FileError>(chunks.size() >= length + 12, "the image is cut short");
    const std::string_view covered = chunks.substr(4, length + 4);
    name = covered.substr(0, 4);
    // Chunks with a small first letter are comments and the like, which are not read.
    const bool is_essential = name[0] < 'a';
    check<FileError>(!is_essential || big_endian(chunks.substr(length + 8)) ==
                                          crc32_z(0, reinterpret_cast<const Bytef*>(covered.data()),
                                                  covered.size()),
                     "the image is damaged: the checksum of its chunk {} is wrong", quoted(name));
    chunks.remove_prefix(length + 12);
  }
}

// The header is the tag, width, height and largest value, between blanks and comments.
void check_netpbm(std::string_view file, ImageSize size) {
  const int64_t bytes = size.height * size.width * (file[1] == '6' ? 3 : 1);
  constexpr std::string_view kBlanks = " \t\n\v\f\r";
  std::string_view word;
  for (int words = 0; words < 4;) {
    file.remove_prefix(std::min(file.find_first_not_of(kBlanks), file.size()));
    const bool is_comment = file.starts_with('#');
    word = file.substr(0, file.find_first_of(is_comment ? "\r\n" : " \t\n\v\f\r#"));
    file.remove_prefix(word.size());
    if (!is_comment) ++words;
  }
  check<FileError>(word == "255",
                   "the image's values go up to {}, but only 255 is supported. Convert it to PNG.",
                   quoted(word));
  check<FileError>(std::ssize(file) > bytes, "the image is cut short");
}

Tensor decode(std::string_view file, int64_t channels) {
  check<FileError>(!file.empty(), "the file is empty");
  check<FileError>(file.size() <= INT_MAX, "an image file can have up to 2 GB");
  constexpr std::string_view kPngTag = "\x89PNG\r\n\x1a\n";
  if (file.starts_with(kPngTag)) check_png_chunks(file.substr(kPngTag.size()));
  const ImageSize size = read_image_size(file);
  check<FileError>(size.height > 0 && size.width > 0 && size.height * size.width <= kMostPixels,
                   "the image has {} x {} pixels, but must have from 1 to {} in all", size.width,
                   size.height, kMostPixels);
  if (file.starts_with('P')) check_netpbm(file, size);

  const DecodedImage image = decode_image(file, static_cast<int>(channels));
  return from_blob(image.pixels.get(), {image.size.height, image.size.width, channels}, kUInt8)
      .permute({2, 0, 1})
      .clone(MemoryFormat::Contiguous);
}

}  // namespace

Tensor read_image(const std::string& path, int64_t channels) {
  check<ValueError>(channels == 1 || channels == 3 || channels == 4,
                    "channels must be 1, 3 or 4, but is {}", channels);
  return io::in_file(path, [&] { return decode(io::Bytes::of_file(path).view(), channels); });
}

}  // namespace rush::data
