#pragma once

#include <memory>
#include <string>
#include <unordered_map>

#include "runtime/recipe.h"

namespace rush::compiling {

/// Lets the traces of a function share what they fold and pack. It knows a value by how it is
/// computed from the original weights, whose elements must not change while it lives.
class WeightCache {
 public:
  struct Entry {
    /// What the keys of values that are computed from this one call it.
    ValueId number;
    /// None for a value that is only a step towards others.
    IValue value{};
  };
  /// An entry stays for as long as someone holds it.
  using Entries = std::vector<std::shared_ptr<Entry>>;

  /// As `run_recipe`, but runs only the nodes whose results are not there yet.
  Stack run(const Graph& recipe, ExportedProgram& program, SettleResults settle, Entries& used);

 private:
  /// An empty key matches nothing.
  std::shared_ptr<Entry> entry_for(const std::string& key);
  /// By value.
  Entries entries_for(const Graph& recipe, const ExportedProgram& program);

  std::unordered_map<std::string, std::weak_ptr<Entry>> entries_;
  ValueId next_number_ = 0;
};

}  // namespace rush::compiling
