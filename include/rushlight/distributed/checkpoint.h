#pragma once

// A checkpoint is a folder that all ranks can reach. Any number of ranks can load it, however they
// shard the model.

#include <rushlight/distributed/sharded_tensor.h>
#include <rushlight/optim/optimizer.h>

namespace rush::distributed::checkpoint {

/// Of a tensor that several ranks hold, the first one's values are saved.
struct State {
  /// From `sharded_state_dict`.
  ShardedTensors model;
  optim::Optimizer* optimizer = nullptr;
  /// Whatever else the job resumes with, such as the number of its step.
  ShardedTensors extra;
};

// These two are collectives. If one rank fails, all throw.

/// Each rank writes its own shards. Until all have, the folder's earlier checkpoint stands.
void save(const std::string& folder, const State& state, const OptionalGroup& group = {});
/// Fills the tensors and the optimizer, or throws and changes nothing.
void load(const std::string& folder, const State& state, const OptionalGroup& group = {});

// These two need no group.

/// Whether a save to the folder has been completed.
bool exists(const std::string& folder);
/// Writes the model's whole tensors to `path`, as `save_tensors` does.
void merge(const std::string& folder, const std::string& path);

}  // namespace rush::distributed::checkpoint
