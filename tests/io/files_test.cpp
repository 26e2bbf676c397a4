#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>

#include <rushlight/io.h>

#include "core/make_tensor.h"
#include "core/os/output_file.h"
#include "io/read_anything.h"
#include "io/torch_save.h"
#include "io/zip_writer.h"

namespace rush {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using testing::read_anything;
using testing::without_checksums;

const std::string kSamples = "tests/io/samples/";
const char* const kSampleNames[] = {"model.pt2",    "zipped.pt",         "legacy.pt",
                                    "fortran.npy",  "deflated.npz",      "plain.safetensors",
                                    "version_1.pt", "libtorch_module.pt"};

std::string content_of(const std::string& path) {
  return (std::stringstream() << std::ifstream(path, std::ios::binary).rdbuf()).str();
}

std::string elements_of(const Tensor& tensor) {
  return std::string(io::bytes_of(tensor.contiguous()));
}

template <class Body>
std::string error_of(const Body& body) {
  try {
    body();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

#define EXPECT_REFUSED(statement, words) \
  EXPECT_PRED_FORMAT2(::testing::IsSubstring, words, error_of([&] { statement; }))

class Files : public ::testing::Test {
 protected:
  Files() { fs::create_directories(folder_); }
  ~Files() override { fs::remove_all(folder_); }

  std::string path(const std::string& name) const { return folder_ / name; }
  int64_t file_count() const { return std::distance(fs::directory_iterator(folder_), {}); }

  /// A torch.save file around a hand-written pickle.
  std::string with_pickle(const std::string& instructions) const {
    os::OutputFile file(path("pickle.pt"));
    io::ZipWriter zip(file);
    zip.add("archive/data.pkl", {"\x80\x02", instructions, "."});
    zip.finish();
    file.commit();
    return path("pickle.pt");
  }

 private:
  fs::path folder_ =
      fs::temp_directory_path() / format_message("rushlight-{}", std::random_device()());
};

/// Any bits, in any layout: gaps, repeats and empty dimensions included.
Tensor arbitrary_tensor(bool for_numpy) {
  ViewSpec spec;
  spec.dtype = *rc::gen::element(kBool, kByte, kChar, kShort, kInt, kLong, kHalf, kFloat, kDouble,
                                 for_numpy ? kFloat : kBFloat16);
  const auto up_to = [](int64_t most) {
    return *rc::gen::resize(100, rc::gen::inRange<int64_t>(0, most + 1));
  };
  for (int64_t rank = up_to(4); rank > 0; --rank) {
    spec.sizes.push_back(up_to(4));
    spec.strides.push_back(up_to(9));
  }
  spec.offset = up_to(3);
  const TensorBase bytes = allocate_tensor({{1024}, {1}, kByte}, kCPU);
  std::minstd_rand random(up_to(1000));
  std::generate_n(bytes.data_ptr<uint8_t>(), 1024,
                  [&] { return random() % (spec.dtype == kBool ? 2 : 256); });
  return Tensor(make_view(bytes, spec));
}

TEST_F(Files, WhatIsSavedLoadsBitForBitAndInOrder) {
  EXPECT_TRUE(rc::check([&] {
    const std::string suffix = *rc::gen::element(".safetensors"s, ".npz"s, ".npy"s);
    NamedTensors saved;
    for (const char* name : {"z", "a.b/\"c\"\n", "größe \U0001F600"}) {
      saved.emplace_back(suffix == ".npy" ? "" : name, arbitrary_tensor(suffix != ".safetensors"));
    }
    saved.resize(suffix == ".npy" ? 1 : *rc::gen::element(0, 1, 3));
    save_tensors(path("file" + suffix), saved);

    const NamedTensors loaded = load_tensors(path("file" + suffix));
    RC_ASSERT(loaded.size() == saved.size());
    for (size_t i = 0; i < saved.size(); ++i) {
      const auto summary = [](const auto& named) {
        const auto& [name, tensor] = named;
        return format_message("{} {} {} {}", name, tensor.dtype(), tensor.sizes(),
                              elements_of(tensor));
      };
      RC_ASSERT(summary(loaded[i]) == summary(saved[i]));
    }
  }));
}

TEST_F(Files, LoadedTensorsOutliveTheirFile) {
  fs::copy_file(kSamples + "plain.safetensors", path("a.safetensors"));
  const NamedTensors tensors = load_tensors(path("a.safetensors"));
  fs::resize_file(path("a.safetensors"), 0);
  EXPECT_EQ(tensors.at(0).second.data_ptr<float>()[5], 5.0f);
}

TEST_F(Files, AFailedSaveLeavesTheOldFileAndNothingElse) {
  const Tensor grid = load_npy(kSamples + "fortran.npy");
  save_tensors(path("a.npz"), {{"grid", grid}});
  const std::string before = content_of(path("a.npz"));
  EXPECT_REFUSED(save_tensors(path("a.npz"), {{"b", grid}, {"c", grid.to(kBFloat16)}}), "bfloat16");
  EXPECT_REFUSED(save_tensors(path("a.npz"), {{"b", grid}, {"b", grid}}), "two tensors are named");
  EXPECT_REFUSED(save_tensors(path("a.npz"), {{"\xff", grid}}), "UTF-8");
  EXPECT_REFUSED(save_tensors(path("a.npz"), {{"b\\c", grid}}), "cannot hold this name");
  EXPECT_REFUSED(save_tensors(path("a.npz"), {{"b", grid.to(kMeta)}}), "no data");
  EXPECT_REFUSED(save_tensors(path("a.txt"), {{"b", grid}}), "must end in");
  EXPECT_REFUSED(save_tensors(path("a.npy"), {{"b", grid}, {"c", grid}}), "holds one tensor");
  EXPECT_REFUSED(save_npy(path("missing/a.npy"), grid), "No such file or directory");
  EXPECT_EQ(content_of(path("a.npz")), before);
  EXPECT_EQ(file_count(), 1);
}

TEST_F(Files, SavingFollowsALinkAndKeepsPermissions) {
  const Tensor grid = load_npy(kSamples + "fortran.npy");
  save_npy(path("target.npy"), grid);
  fs::permissions(path("target.npy"), fs::perms::owner_all);
  fs::create_symlink("target.npy", path("link.npy"));
  save_npy(path("link.npy"), grid.t());
  EXPECT_TRUE(fs::is_symlink(path("link.npy")));
  EXPECT_EQ(load_npy(path("target.npy")).size(0), 3);
  EXPECT_EQ(fs::status(path("target.npy")).permissions(), fs::perms::owner_all);
}

TEST_F(Files, TorchSaveKeepsViewsOfOneStorage) {
  const Tensor grid = load_npy(kSamples + "fortran.npy");
  for (const char* name : {"zipped.pt", "legacy.pt"}) {
    const NamedTensors tensors = load_tensors(kSamples + name);
    std::string names;
    for (const auto& named : tensors) names += named.first + " ";
    ASSERT_EQ(names, "a.grid a.column b.0 b.1 ");
    EXPECT_EQ(elements_of(tensors[0].second), elements_of(grid));
    EXPECT_EQ(elements_of(tensors[1].second), elements_of(grid.select(1, 1)));
    EXPECT_TRUE(tensors[1].second.is_alias_of(tensors[0].second));
    EXPECT_EQ(elements_of(tensors[2].second), "\0\0\0\1\1\1"s);
    EXPECT_EQ(*tensors[3].second.data_ptr<int64_t>(), 7);
  }
}

TEST_F(Files, PicklesThatUnfoldWithoutEndAreRefused) {
  EXPECT_REFUSED(load_tensors(with_pickle("]q\0h\0a"s)), "hold themselves");
  EXPECT_REFUSED(load_tensors(with_pickle("N" + std::string(100000, '\x85'))), "limit nesting");
  std::string doubling = "N";
  for (int i = 0; i < 60; ++i) doubling += "q\0h\0\x86"s;
  EXPECT_REFUSED(load_tensors(with_pickle(doubling)), "the limit");
  EXPECT_REFUSED(load_tensors(with_pickle(std::string(3'000'001, '('))), "the limit");
}

TEST(Archive, TiedWeightsShareMemoryAndViewsKeepTheirPlace) {
  const ExportedProgram program = read_pt2(io::Bytes::of_file(kSamples + "model.pt2"));
  ASSERT_EQ(program.weights.size(), 4);
  EXPECT_TRUE(program.weights[0].tensor.is_alias_of(program.weights[1].tensor));
  EXPECT_EQ(program.weights[2].name, "scale");
  EXPECT_EQ(program.weights[2].role, Weight::Role::Buffer);
  EXPECT_EQ(describe(program.weights[3].tensor.strides()), "[1, 5]");
  EXPECT_EQ(*program.weights[3].tensor.data_ptr<float>(), 1.0f);
}

TEST(Archive, ConstantsAreNotInputsAndGuardsSpeakOfThose) {
  const ExportedProgram program = read_pt2(io::Bytes::of_file(kSamples + "model.pt2"));
  EXPECT_TRUE(program.missing_operators.empty());
  EXPECT_EQ(program.input_names, std::vector<std::string>{"x"});
  EXPECT_EQ(program.output_names, (std::vector<std::string>{"y", "none"}));
  EXPECT_EQ(describe(program.example_inputs.at(0).sizes()), "[6, 4]");
  EXPECT_EQ(program.ranges.at(0).max, 64);
  EXPECT_EQ(program.guards.at(0).text, "x.size(0) % 2 == 0");
  EXPECT_EQ(program.guards.at(0).condition.symbols(), std::vector{size_symbol(0, 0)});
}

TEST(Damage, EveryTruncationIsRefused) {
  for (const char* name : kSampleNames) {
    const std::string content = content_of(kSamples + name);
    ASSERT_NO_THROW(read_anything(content)) << name;
    for (size_t size = 0; size < content.size(); size += 1 + (content.size() - size) / 64) {
      ASSERT_THROW(read_anything(content.substr(0, size)), FileError) << name << " at " << size;
    }
  }
}

TEST(Damage, AChangedTensorFailsItsChecksum) {
  std::string content = content_of(kSamples + "zipped.pt");
  content[content.find("\0\0\xa0\x40"s)] = 1;  // The float 5.
  EXPECT_REFUSED(read_anything(content), "checksum");
}

TEST(Damage, ChangedBytesGiveAnErrorOrAReadableResult) {
  std::mt19937 random(1);
  for (const char* name : kSampleNames) {
    const std::string original = without_checksums(content_of(kSamples + name));
    ASSERT_NO_THROW(read_anything(original)) << name;
    int refusals = 0;
    for (int trial = 0; trial < 1500; ++trial) {
      std::string content = original;
      char& byte = content[random() % content.size()];
      // Changing a digit to a digit, or a letter to a letter, leaves text well-formed but wrong.
      const bool is_digit = byte >= '0' && byte <= '9';
      const bool is_letter = byte >= 'a' && byte <= 'z' && trial % 2 == 0;
      byte = static_cast<char>(is_digit    ? '0' + random() % 10
                               : is_letter ? 'a' + random() % 26
                                           : random());
      refusals += error_of([&] { read_anything(content); }) != "no error";
    }
    EXPECT_GT(refusals, 300) << name;
  }
}

}  // namespace
}  // namespace rush
