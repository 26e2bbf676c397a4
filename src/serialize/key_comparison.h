// Holds saved tensors against those of a module, by name.
#pragma once

#include <string>
#include <unordered_set>
#include <vector>

#include <rushlight/tensor.h>

namespace rush::serialize {

class KeyComparison {
 public:
  /// `saved` is undefined if there is none of that name. Returns whether it can be copied.
  bool add(const std::string& name, const Tensor& own, const Tensor& saved);
  /// For a saved tensor that was used in some other way.
  void note_used(const std::string& name) { used_.insert(name); }

  /// A tied tensor is not missing if one of its names was there.
  std::vector<std::string> missing() const;
  std::vector<std::string> unexpected(const NamedTensors& saved) const;
  bool has_misfits() const { return !misfits_.empty(); }

  /// Lists every difference, for an error.
  std::string describe_all(const NamedTensors& saved) const;

 private:
  NamedTensors absent_;
  std::vector<std::string> misfits_;
  std::unordered_set<std::string> used_;
  std::unordered_set<const detail::TensorImpl*> found_;
};

/// Where a module's tensors lie among the saved ones.
struct Location {
  /// What their names have in front, such as "model.module.".
  std::string prefix;
  /// Whether that is only what checkpoints and PyTorch's wrappers commonly add.
  bool is_customary = true;

  /// A sentence for an error, if the prefix is one that only the user can choose.
  std::string advice() const;
};

Location locate(const NamedTensors& own, const NamedTensors& saved);

}  // namespace rush::serialize
