#pragma once

#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "graph/program.h"

namespace rush {

/// Holds a caller's inputs to what the model was exported for.
class InputChecks {
 public:
  explicit InputChecks(const ExportedProgram& program);

  /// Checks the count, and each input's device, dtype and rank. Returns them as the graph takes
  /// them: numbers unwrapped, and tensors laid out as at export, by a copy if need be.
  Stack prepare(ArrayRef<TensorBase> inputs, Device device) const;

  /// Checks prepared inputs against the sizes, ranges and guards. It remembers some that passed,
  /// so a repeat costs one look-up.
  void check_sizes(const Stack& inputs) const;

 private:
  struct Input {
    std::string name;
    ValueInfo info;
    DimVector dim_order;
  };
  struct Extent;

  IValue prepare_one(const Input& input, const TensorBase& given, Device device) const;
  std::vector<Extent> extents_of(const Stack& inputs) const;
  void check_extent(const Extent& extent, const std::vector<Extent>& all,
                    SymbolValues& symbols) const;
  void check_guards(const Stack& inputs, SymbolValues& symbols) const;

  std::vector<Input> inputs_;
  std::vector<SizeRange> ranges_;
  std::vector<Guard> guards_;
  mutable std::mutex mutex_;
  /// Plan keys.
  mutable std::set<std::vector<int64_t>> passed_;
};

/// Null if `size` has none.
const SizeRange* find_range(const std::vector<SizeRange>& ranges, const SymExpr& size);

/// `"a", "b"`, or `none`.
std::string list_names(const std::vector<std::string>& names);

}  // namespace rush
