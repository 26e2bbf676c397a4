#include <rapidcheck.h>
#include <unistd.h>

#include <fstream>

#include "distributed/checkpoint/index.h"
#include "distributed/expectations.h"

namespace rush::distributed {
namespace {

namespace fs = std::filesystem;

// Two ranks wrote it: a fully sharded Linear(2, 3) of the numbers from 0 to 8, after a step of Adam
// with gradients of 1 and a rate of 0.
constexpr const char* kVersion1 = "tests/distributed/samples/version_1";

class SavedCheckpoint : public ::testing::Test {
 protected:
  void SetUp() override {
    folder = fs::path(::testing::TempDir()) / ("saved-checkpoint-" + std::to_string(getpid()));
    fs::copy(kVersion1, folder);
    init_process_group("fake", {.world_size = 1});
  }
  void TearDown() override {
    destroy_process_group();
    fs::remove_all(folder);
  }

  void edit(const char* file, const std::function<void(std::string&)>& change) const {
    std::string text(fs::file_size(folder / file), '\0');
    std::ifstream(folder / file, std::ios::binary).read(text.data(), std::ssize(text));
    change(text);
    std::ofstream(folder / file, std::ios::binary) << text;
  }
  void replace_in_index(const std::string& old, const std::string& with) const {
    edit("index.json", [&](std::string& text) { text.replace(text.find(old), old.size(), with); });
  }
  void load_layer() const { checkpoint::load(folder, {.model = sharded_state_dict(*layer)}); }

  fs::path folder;
  nn::Linear layer{2, 3};
};

TEST_F(SavedCheckpoint, OfVersion1Loads) {
  optim::Adam optimizer(layer->parameters());
  const Tensor step = zeros({}, kLong);
  checkpoint::load(folder, {sharded_state_dict(*layer), &optimizer, {{"step", step}}});
  EXPECT_TRUE(is_equal(nn::utils::parameters_to_vector(layer->parameters()), arange(9.0)));
  EXPECT_EQ(step.item<int>(), 1);
  const auto& state = dynamic_cast<optim::AdamParamState&>(
      *optimizer.state().at(layer->weight.unsafeGetTensorImpl()));
  EXPECT_EQ(state.step(), 1);
  EXPECT_TRUE(is_equal(state.exp_avg(), full({3, 2}, 0.1), 1e-6));
  EXPECT_EQ(optimizer.param_groups()[0].options().get_lr(), 0);
}

TEST_F(SavedCheckpoint, ThatIsDamagedIsRefused) {
  edit("save-1-rank-1.safetensors", [](std::string& bytes) {
    const float last_bias = 8;
    bytes[bytes.find(std::string(reinterpret_cast<const char*>(&last_bias), 4), 8)] ^= 1;
  });
  EXPECT_TRUE(fails_with("save-1-rank-1.safetensors: its piece is damaged", [&] { load_layer(); }));
  fs::remove(folder / "save-1-rank-1.safetensors");
  EXPECT_TRUE(fails_with("save-1-rank-1.safetensors", [&] { load_layer(); }));
  replace_in_index("\"offsets\": [2, 0]", "\"offsets\": [1, 0]");
  EXPECT_TRUE(fails_with("overlap", [&] { load_layer(); }));
  replace_in_index("\"offsets\": [1, 0]", "\"offsets\": [3, 0]");
  EXPECT_TRUE(fails_with("lies outside", [&] { load_layer(); }));
  replace_in_index("checkpoint\": 1", "checkpoint\": 2");
  EXPECT_TRUE(fails_with("format 2", [&] { load_layer(); }));
  fs::remove(folder / "index.json");
  EXPECT_FALSE(checkpoint::exists(folder));
  EXPECT_TRUE(fails_with("has been completed", [&] { load_layer(); }));
}

TEST_F(SavedCheckpoint, OfAnotherModelIsRefused) {
  EXPECT_TRUE(fails_with("no place for \"bias\"", [&] {
    checkpoint::load(folder, {.model = {{"weight", layer->weight}}});
  }));
  EXPECT_TRUE(fails_with("lacks \"epoch\"",
                         [&] { checkpoint::load(folder, {.extra = {{"epoch", zeros({})}}}); }));
  optim::SGD other(layer->parameters(), 0.1);
  const Tensor before = layer->weight.clone();
  EXPECT_TRUE(fails_with("not of SGD",
                         [&] { checkpoint::load(folder, {sharded_state_dict(*layer), &other}); }));
  EXPECT_TRUE(is_equal(layer->weight, before));
}

TEST(CheckpointFiles, OnlyOurOwnNamesCount) {
  EXPECT_EQ(detail::number_in("save-12-rank-3.safetensors"), 12);
  for (const char* name : {"", "model.safetensors", "save-1-rank-0.safetensors.bak",
                           "save-01-rank-0.safetensors", "save-", "save--1-rank--1.safetensors"}) {
    EXPECT_EQ(detail::number_in(name), std::nullopt) << name;
  }
}

TEST(Split, GivesEachRankWhatChunkWould) {
  EXPECT_TRUE(rc::check([] {
    const int ranks = *rc::gen::inRange(1, 12);
    const Split split{ProcessGroup(0, ranks), 0, *rc::gen::inRange<int64_t>(1, 40)};
    const std::vector<Tensor> chunks = arange(split.size).chunk(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
      const bool gets_some = rank < std::ssize(chunks);
      RC_ASSERT(split.length(rank) == (gets_some ? chunks[rank].numel() : 0));
      RC_ASSERT(split.start(rank) == (gets_some ? chunks[rank][0].item<int64_t>() : split.size));
    }
  }));
}

}  // namespace
}  // namespace rush::distributed
