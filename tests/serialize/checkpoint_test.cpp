#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>

#include <rushlight/from_data.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/full.h>
#include <rushlight/ops/rand.h>
#include <rushlight/ops/zeros.h>
#include <rushlight/serialize.h>

#include "io/zip_writer.h"
#include "support/errors.h"
#include "support/scratch_folder.h"

namespace rush {
namespace {

using serialize::InputArchive;
using serialize::OutputArchive;
using testing::content_of;
using testing::fails_with;
using Names = std::vector<std::string>;
using ModulePointer = std::shared_ptr<nn::Module>;

const std::string kSamples = "tests/io/samples/";

class Checkpoints : public ::testing::Test, public testing::ScratchFolder {};

/// The samples' module, all zeros.
ModulePointer make_net() {
  const auto net = std::make_shared<nn::Module>();
  const auto fc = net->register_module("fc", std::make_shared<nn::Module>());
  fc->register_parameter("weight", zeros({2, 3}));
  fc->register_parameter("bias", zeros({2}));
  const auto norm = net->register_module("norm", std::make_shared<nn::Module>());
  for (const char* name : {"weight", "bias"}) norm->register_parameter(name, zeros({2}));
  for (const char* name : {"running_mean", "running_var"}) norm->register_buffer(name, zeros({2}));
  norm->register_buffer("num_batches_tracked", zeros({}, kLong));
  return net;
}

NamedTensors sample_state() {
  NamedTensors state = make_net()->state_dict();
  int number = 0;
  for (auto& [name, tensor] : state) {
    tensor = arange(tensor.numel()).add(10 * number++).view(tensor.sizes()).to(tensor.dtype());
  }
  return state;
}

bool is_equal(const NamedTensors& a, const NamedTensors& b) {
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), [](const auto& x, const auto& y) {
    return x.first == y.first && x.second.dtype() == y.second.dtype() && x.second.equal(y.second);
  });
}

bool is_untouched(const ModulePointer& net) {
  return is_equal(net->state_dict(), make_net()->state_dict());
}

/// What version_1.pt holds. test_checkpoints.py reads that with PyTorch.
OutputArchive sample_archive() {
  const ModulePointer net = make_net();
  load_state_dict(net, sample_state());
  OutputArchive model;
  model << net;
  OutputArchive archive;
  archive.write("model", model);
  archive.write("epoch", int64_t{1} << 40);
  archive.write("rate", -0.25);
  archive.write("done", true);
  archive.write("root", Scalar(Complex<double>(0, 1)));
  archive.write("title", "caf\xc3\xa9");
  archive.write("bytes", std::string("\xff\0a", 3));
  archive.write("dtype", kBFloat16);
  archive.write("device", Device(kCPU));
  archive.write("nothing", Variant());
  archive.write("sizes", std::vector<int64_t>{3, -4});
  archive.write("losses", std::vector<double>{});
  const Tensor grid = arange(12).view({3, 4}).to(kUInt16);
  archive.write("views", std::vector<Tensor>{grid.slice(0, 1), grid.t()[1].slice(0, 1)});
  archive.write("leaf", tensor({1.5}).requires_grad_());
  return archive;
}

TEST_F(Checkpoints, VersionOneIsWhatIsWrittenAndStillReads) {
  sample_archive().save_to(path("version_1.pt"));
  EXPECT_TRUE(content_of(path("version_1.pt")) == content_of(kSamples + "version_1.pt"));

  InputArchive archive;
  archive.load_from(kSamples + "version_1.pt");
  const auto value = [&](const char* key) {
    Variant read = "unread";
    archive.read(key, read);
    return read;
  };
  EXPECT_EQ(archive.keys().size(), 14);
  EXPECT_EQ(value("epoch").toInt(), int64_t{1} << 40);
  EXPECT_EQ(value("rate").toDouble(), -0.25);
  EXPECT_TRUE(value("done").toBool());
  EXPECT_EQ(value("root").toScalar().toComplexDouble().imag(), 1);
  EXPECT_EQ(value("title").toStringRef(), "caf\xc3\xa9");
  EXPECT_EQ(value("bytes").toStringRef(), std::string("\xff\0a", 3));
  EXPECT_EQ(value("dtype").toScalarType(), kBFloat16);
  EXPECT_TRUE(value("device").toDevice().is_cpu());
  EXPECT_TRUE(value("nothing").isNone());
  EXPECT_EQ(value("sizes").toIntVector(), (std::vector<int64_t>{3, -4}));
  EXPECT_TRUE(value("losses").toDoubleVector().empty());
  EXPECT_TRUE(value("leaf").toTensor().requires_grad());
  const std::vector<Tensor> views = value("views").toTensorVector();
  EXPECT_TRUE(views[1].to(kLong).equal(tensor({5, 9})));
  EXPECT_TRUE(views[0].is_alias_of(views[1]));
}

TEST_F(Checkpoints, ALaterVersionIsRefused) {
  os::OutputFile file(path("later.pt"));
  io::ZipWriter zip(file);
  zip.add("archive/data.pkl", {"\x80\x02}."});
  zip.add("archive/rushlight_version", {"2"});
  zip.finish();
  file.commit();
  EXPECT_TRUE(fails_with({"version \"2\"", "Update"}, [&] { load(make_net(), path("later.pt")); }));
}

TEST_F(Checkpoints, AModuleLoadsFromPythonLibtorchAndItsOwnFiles) {
  Names paths;
  for (const char* name :
       {"state_dict.pt", "checkpoint.pt", "libtorch_module.pt", "version_1.pt"}) {
    paths.push_back(kSamples + name);
  }
  const ModulePointer saved = make_net();
  load_state_dict(*saved, sample_state());
  for (const char* name : {"a.pt", "a", "a.safetensors", "a.safetensors.index.json"}) {
    save(saved, paths.emplace_back(path(name)));
    EXPECT_TRUE(is_equal(load_tensors(path(name)), sample_state())) << name;
  }
  for (const std::string& source : paths) {
    const ModulePointer net = make_net();
    load(net, source);
    EXPECT_TRUE(is_equal(net->state_dict(), sample_state())) << source;
    EXPECT_TRUE(net->parameters()[0].requires_grad() && net->parameters()[0].is_leaf());
  }
}

TEST_F(Checkpoints, APythonObjectIsRefusedOnlyWhenItIsRead) {
  InputArchive archive;
  archive.load_from(kSamples + "checkpoint.pt");
  Variant value;
  archive.read("betas", value);
  EXPECT_EQ(value.toDoubleVector(), (std::vector{0.9, 0.5}));
  EXPECT_TRUE(
      fails_with({"argparse.Namespace", "never run"}, [&] { archive.read("settings", value); }));
  EXPECT_TRUE(fails_with({"checkpoint.pt", "\"step\"", "\"epoch\", \"model\""},
                         [&] { archive.read("step", value); }));
}

TEST_F(Checkpoints, TensorsLoadFromLibtorchAndThroughStreams) {
  std::vector<Tensor> tensors;
  load(tensors, kSamples + "libtorch_tensors.pt");
  ASSERT_EQ(tensors.size(), 2);
  EXPECT_TRUE(tensors[1].equal(arange(6).view({2, 3}).t().gt(2)));
  EXPECT_TRUE(fails_with({"no such key"}, [&] { load(tensors, kSamples + "state_dict.pt"); }));

  std::stringstream stream;
  save(tensors[0], stream);
  for (Tensor target : {Tensor(), zeros({7})}) {
    const Tensor handle = target;
    load(target, stream);
    EXPECT_TRUE(target.equal(tensors[0]));
    EXPECT_TRUE(!handle.defined() || handle.is_same(target));
  }
  EXPECT_TRUE(pickle_load(pickle_save(tensors[0].t())).toTensor().equal(tensors[0].t()));
  std::ofstream closed;
  EXPECT_TRUE(fails_with({"cannot be written"}, [&] { save(tensors, closed); }));
}

TEST_F(Checkpoints, AGeneratorGoesOnWhereItWas) {
  const Generator generator(5);
  rand({3}, generator);
  save(generator, path("generator.pt"));
  Generator restored(6);
  load(restored, path("generator.pt"));
  EXPECT_TRUE(rand({9}, restored).equal(rand({9}, generator)));
}

TEST_F(Checkpoints, EveryKeyThatDiffersIsListedAndNothingChanges) {
  NamedTensors state = sample_state();
  state[1].first = "fc.offset";
  state[3].first = "head.\x1b";
  state[4].second = zeros({5});
  save_tensors(path("other.pt"), state);
  const std::initializer_list<std::string_view> words = {
      R"(Missing: "fc.bias", "norm.bias")", R"(Unexpected: "fc.offset", "head.\x1b")",
      R"("norm.running_mean" has sizes [5], but the module's are [2])"};
  const ModulePointer net = make_net();
  EXPECT_TRUE(fails_with(words, [&] { load(net, path("other.pt")); }));
  EXPECT_TRUE(fails_with(words, [&] { load_state_dict(net, state, false); }));
  state.erase(state.begin() + 4);
  EXPECT_TRUE(fails_with({"Missing"}, [&] { load_state_dict(net, state); }));
  EXPECT_TRUE(is_untouched(net));

  const IncompatibleKeys keys = load_state_dict(net, state, false);
  EXPECT_EQ(keys.missing_keys, (Names{"fc.bias", "norm.bias", "norm.running_mean"}));
  EXPECT_EQ(keys.unexpected_keys, (Names{"fc.offset", "head.\x1b"}));
  EXPECT_TRUE(net->parameters()[0].equal(state[0].second));
}

TEST_F(Checkpoints, OnlyACustomaryPrefixIsTakenOffUnasked) {
  const auto under = [](const std::string& prefix) {
    NamedTensors state = sample_state();
    for (auto& entry : state) entry.first = prefix + entry.first;
    return state;
  };
  const ModulePointer net = make_net();
  EXPECT_TRUE(fails_with({"under \"ema.\""}, [&] { load_state_dict(net, under("ema.")); }));
  EXPECT_TRUE(is_untouched(net));
  load_state_dict(net, strip_prefix(under("ema."), "ema."));
  load_state_dict(net, under("state_dict._orig_mod."));
  EXPECT_TRUE(is_equal(net->state_dict(), sample_state()));
}

TEST_F(Checkpoints, TiedWeightsAreSavedOnceAndNeedOneName) {
  nn::Module tied;
  const Tensor weight = tied.register_parameter("embedding", zeros({1000}));
  tied.register_parameter("head", weight);
  save(tied, path("tied.pt"));
  EXPECT_LT(content_of(path("tied.pt")).size(), 2 * weight.nbytes());
  save_tensors(path("one.safetensors"), {{"embedding", full({1000}, 2, kHalf)}});
  load(tied, path("one.safetensors"));
  EXPECT_TRUE(tied.named_parameters()["head"].is_same(weight));
  EXPECT_TRUE(weight.equal(full({1000}, 2.0)));
}

struct WithTotal : nn::Module {
  void save(OutputArchive& archive) const override {
    Module::save(archive);
    archive.write("scale", scale);
  }
  void load(InputArchive& archive) override {
    Module::load(archive);
    archive.read("scale", scale);
    total = weight.mul(scale).sum().item<double>();
  }

  Tensor weight = register_parameter("weight", zeros({2}));
  Tensor scale = tensor(3.0);
  double total = 0;
};

TEST_F(Checkpoints, AChildsOwnSaveAndLoadAreCalled) {
  nn::Module saved;
  saved.register_module("child", std::make_shared<WithTotal>())->weight.detach().fill_(1);
  save(saved, path("own.pt"));
  nn::Module parent;
  const auto child = parent.register_module("child", std::make_shared<WithTotal>());
  load(parent, path("own.pt"));
  EXPECT_EQ(child->total, 6);

  save_tensors(path("own.pt"), {{"child.weight", zeros({2})}});
  EXPECT_TRUE(fails_with({"child.scale"}, [&] { load(parent, path("own.pt")); }));
  EXPECT_EQ(child->weight.sum().item<double>(), 2);
}

NamedTensors growing_tensors(double value) {
  return {{"small", full({10}, value)},
          {"medium", full({100}, value)},
          {"large", full({10'000}, value)}};
}

void save_as(const std::string& path, double value) {
  if (path.ends_with(".json")) return save_sharded(path, growing_tensors(value), 100);
  save_tensors(path, growing_tensors(value));
}

/// Saves in a child that cannot write the largest tensor, and returns how that child ended.
int status_of_cramped_save(const std::string& path, void (*at_limit)(int)) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit limit{20'000, 20'000};
    setrlimit(RLIMIT_FSIZE, &limit);
    std::signal(SIGXFSZ, at_limit);
    _exit(fails_with({"File too large"}, [&] { save_as(path, 2); }) ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status;
}

TEST_F(Checkpoints, AFullDiskOrAKillLeavesTheEarlierFileWhole) {
  for (const char* name : {"a.pt", "b.safetensors", "c.safetensors.index.json"}) {
    save_as(path(name), 1);
    const Names files = file_names();
    EXPECT_EQ(status_of_cramped_save(path(name), SIG_IGN), 0);
    EXPECT_EQ(file_names(), files);
    EXPECT_TRUE(is_equal(load_tensors(path(name)), growing_tensors(1))) << name;

    const int status = status_of_cramped_save(path(name), [](int) { raise(SIGKILL); });
    EXPECT_TRUE(WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL);
    EXPECT_TRUE(is_equal(load_tensors(path(name)), growing_tensors(1))) << name;
    save_as(path(name), 3);
    EXPECT_TRUE(is_equal(load_tensors(path(name)), growing_tensors(3))) << name;
  }
}

TEST_F(Checkpoints, SavingShardsAgainRemovesTheEarlierOnes) {
  const std::string index = path("m.safetensors.index.json");
  save_as(index, 1);
  EXPECT_EQ(file_names()[2], "m-00003-of-00003.safetensors");
  save_as(index, 2);
  EXPECT_EQ(file_names().size(), 4);
  save_tensors(index, growing_tensors(3));
  EXPECT_EQ(file_names(), (Names{"m-00001-of-00001.safetensors", "m.safetensors.index.json"}));
}

TEST_F(Checkpoints, AnIndexNamesOnlyShardsInItsFolderThatHoldItsTensors) {
  std::filesystem::create_directory(path("inner"));
  save_as(path("outer.safetensors"), 1);
  save_as(path("inner/own.safetensors"), 1);
  const auto load_one = [&](const std::string& tensor, const std::string& shard) {
    std::ofstream(path("inner/index.json"))
        << R"({"weight_map":{")" << tensor << R"(":")" << shard << "\"}}";
    return load_tensors(path("inner/index.json"));
  };
  EXPECT_EQ(load_one("small", "own.safetensors").size(), 1);
  for (const std::string& shard :
       {std::string("../outer.safetensors"), path("outer.safetensors")}) {
    EXPECT_TRUE(fails_with({"its own folder"}, [&] { load_one("small", shard); }));
  }
  EXPECT_TRUE(fails_with({"lacks \"tiny\""}, [&] { load_one("tiny", "own.safetensors"); }));
  EXPECT_TRUE(fails_with({"lost", "No such file"}, [&] { load_one("small", "lost.safetensors"); }));
}

}  // namespace
}  // namespace rush
