// One load of a tree of modules from an archive, which takes effect whole or not at all.
#pragma once

#include <utility>
#include <vector>

#include <rushlight/detail/function_ref.h>

#include "serialize/archive_access.h"
#include "serialize/key_comparison.h"

namespace rush::serialize {

/// A module's own `load` may use its new weights right after `Module::load`. So they are copied at
/// once, and put back if anything in the tree turns out not to fit.
class ModuleLoad {
 public:
  struct Options {
    bool refuses_unexpected = false;
    /// Ends the error's message.
    std::string advice{};
  };

  /// Calls `body` as part of the load that `view` is in, or else of a new one.
  static void run(detail::ArchiveView& view, const Options& options,
                  detail::FunctionRef<void(ModuleLoad&)> body);

  /// Copies the tensor under `key` into `own`, or notes why not.
  void take(const detail::ArchiveView& view, const std::string& key, const Tensor& own);
  void note_read(const std::string& name) { keys_.note_used(name); }

 private:
  void undo() const;

  KeyComparison keys_;
  /// Each tensor that was written, with a copy from before.
  std::vector<std::pair<Tensor, Tensor>> earlier_;
};

}  // namespace rush::serialize
