// IDX files, images and folders of them, whole and damaged.

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include <rushlight/data/image_folder.h>
#include <rushlight/data/mnist.h>
#include <rushlight/from_data.h>
#include <rushlight/ops/arange.h>

#include "support/errors.h"

namespace rush::testing {
namespace {

using namespace data;
using namespace std::string_literals;
using datasets::ImageFolder;
using datasets::MNIST;
namespace fs = std::filesystem;

const std::string kLabels = "\0\0\x08\x01\0\0\0\x02\x07\x03"s;
const std::string kImages = "\0\0\x08\x03\0\0\0\x02\0\0\0\x01\0\0\0\x02\0\x33\x66\xff"s;
const std::string kGzippedLabels =
    "\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\x63\x60\xe0\x60\x64"
    "\x60\x60\x60\x62\x67\x06\x00\x64\x6b\xd4\x43\x0a\x00\x00\x00"s;

std::string sample(const std::string& name) {
  std::stringstream content;
  content << std::ifstream("tests/data/samples/" + name, std::ios::binary).rdbuf();
  return content.str();
}

class DataFiles : public ::testing::Test {
 protected:
  DataFiles() { fs::create_directory(root_); }
  ~DataFiles() override { fs::remove_all(root_); }

  std::string write(const std::string& name, const std::string& content) const {
    const fs::path path = root_ / name;
    fs::create_directories(path.parent_path());
    std::ofstream(path, std::ios::binary) << content;
    return path;
  }

  const fs::path root_ =
      fs::temp_directory_path() / ("rushlight-" + std::to_string(std::random_device()()));
};

TEST_F(DataFiles, MnistReadsPlainAndGzippedFiles) {
  write("t10k-labels-idx1-ubyte.gz", kGzippedLabels);
  write("t10k-images.idx3-ubyte", kImages);
  MNIST set(root_, MNIST::Mode::kTest);
  EXPECT_EQ(set.size(), 2U);
  EXPECT_TRUE(set.targets().equal(tensor({7, 3})));
  EXPECT_TRUE(set.get(1).data.equal(tensor({0.4, 1.0}).view({1, 1, 2})));
  EXPECT_TRUE(fails_with({"dataset has 2"}, [&] { set.get(-1); }));
  EXPECT_TRUE(fails_with({"no file train-labels-idx1-ubyte"}, [&] { MNIST{root_}; }));
  write("t10k-labels-idx1-ubyte", "\0\0\x08\x01\0\0\0\x01\x07"s);
  EXPECT_TRUE(fails_with({"2 images", "[1]"}, [&] { MNIST(root_, MNIST::Mode::kTest); }));
}

TEST_F(DataFiles, IdxElementsAreBigEndian) {
  EXPECT_TRUE(read_idx(write("a", "\0\0\x0B\x01\0\0\0\x02\x01\x02\xff\xfe"s))
                  .equal(tensor({258, -2}, kInt16)));
}

TEST_F(DataFiles, DamagedIdxFilesAreRefused) {
  for (const std::string& whole : {kImages, kGzippedLabels}) {
    for (size_t size = 0; size < whole.size(); ++size) {
      EXPECT_THROW(read_idx(write("cut", whole.substr(0, size))), FileError) << size;
    }
  }
  std::string wrong_checksum = kGzippedLabels;
  wrong_checksum[wrong_checksum.size() - 6] ^= 1;
  const std::pair<std::string, const char*> cases[] = {
      {wrong_checksum, "damaged"},
      {kLabels + "x", "holds more"},
      {"<html>Not found</html>", "not an IDX"},
      {"\0\0\x0E\x03"s + std::string(12, '\xff'), "too short"}};
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails_with<FileError>({"bad.idx", entry.second},
                                      [&] { read_idx(write("bad.idx", entry.first)); }));
  }
}

// See samples/make_samples.py.
Tensor ramp() {
  return arange(7)
      .mul(10)
      .add(arange(6).mul(5).view({6, 1}))
      .add(arange(3).mul(60).view({3, 1, 1}));
}

TEST_F(DataFiles, ImagesDecodeInEveryFormat) {
  for (const std::string format : {"png", "bmp", "ppm", "jpg"}) {
    const Tensor image = read_image("tests/data/samples/ramp." + format);
    EXPECT_LE(image.to(kInt64).sub(ramp()).abs().max().item<int>(), format == "jpg" ? 2 : 0)
        << format;
  }
  const Tensor grey = ramp().narrow(0, 0, 1).to(kUInt8);
  EXPECT_TRUE(read_image("tests/data/samples/grey.png", 1).equal(grey));
  EXPECT_TRUE(read_image("tests/data/samples/grey.png").equal(grey.expand({3, 6, 7})));
  EXPECT_EQ(read_image(write("a.pgm", "P5\r\n# made by hand\r\n1 1\r\n255\n\x2a"), 1).item<int>(),
            42);
}

TEST_F(DataFiles, DamagedImagesAreRefused) {
  for (const std::string format : {"png", "bmp", "ppm", "jpg"}) {
    const std::string whole = sample("ramp." + format);
    const size_t padding = format == "bmp" ? 3 : 0;
    for (size_t size = 0; size < whole.size() - padding; ++size) {
      EXPECT_THROW(read_image(write("cut", whole.substr(0, size))), FileError) << format << size;
    }
  }
  std::string flipped = sample("ramp.png");
  flipped[flipped.size() - 25] ^= 1;
  const std::pair<std::string, const char*> cases[] = {{flipped, "checksum"},
                                                       {"P5 100000 100000 255 ", "pixels"},
                                                       {"P5 1 1 65535 ab", "only 255"},
                                                       {"RIFF....WEBPVP8 ", "not a PNG"}};
  for (const auto& entry : cases) {
    EXPECT_TRUE(fails_with<FileError>({"bad.png", entry.second},
                                      [&] { read_image(write("bad.png", entry.first)); }));
  }
}

TEST_F(DataFiles, ImageFolderOrdersByNameAndSkipsClutter) {
  const std::string png = sample("ramp.png");
  for (const char* name : {"dog/b.PNG", "dog/a/z.png", "cat/misnamed.jpg", "loose.png"})
    write(name, png);
  for (const char* name : {"cat/._a.png", "cat/Thumbs.db", ".cache/a.png", "__MACOSX/a.png"})
    write(name, "x");
  fs::create_directory_symlink(root_ / "dog", root_ / "dog/a/loop");
  ImageFolder folder(root_);
  EXPECT_EQ(folder.classes(), (std::vector{"cat"s, "dog"s}));
  ASSERT_EQ(folder.size(), 3U);
  EXPECT_EQ(folder.samples()[1].path, root_ / "dog/b.PNG");
  EXPECT_TRUE(folder.get(0).data.equal(ramp().div(255)));
  EXPECT_EQ(folder.get(2).target.item<int64_t>(), 1);

  EXPECT_TRUE(fails_with({"no class folder"}, [&] { ImageFolder(root_ / "cat"); }));
  EXPECT_TRUE(fails_with({"absent", "cannot open"}, [&] { ImageFolder(root_ / "absent"); }));
  write("emu/notes.txt", "");
  EXPECT_TRUE(fails_with({"\"emu\"", "no image"}, [&] { ImageFolder{root_}; }));
}

}  // namespace
}  // namespace rush::testing
