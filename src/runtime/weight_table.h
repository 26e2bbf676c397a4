#pragma once

#include <string_view>
#include <unordered_map>
#include <vector>

#include <rushlight/detail/function_ref.h>
#include <rushlight/tensor.h>
#include <rushlight/weights.h>

#include "core/tensor_spec.h"
#include "graph/program.h"

namespace rush {

/// A tensor for each of a program's weights, by slot. Those that are not at hand are undefined.
using Originals = std::vector<TensorBase>;

/// The names of a program's weights, and how they lay in memory when it was exported. The graph
/// counts on that layout, so new weights are given it too.
class WeightTable {
 public:
  explicit WeightTable(const ExportedProgram& program);

  const std::vector<WeightInfo>& infos() const { return infos_; }
  /// Of tied weights, which are one tensor under several names, the first one's.
  size_t slot_of(std::string_view name) const;
  /// The first slot with the same storage.
  size_t first_sharer(size_t slot) const { return places_[slot].first_sharer; }
  bool is_tied(size_t slot) const { return places_[slot].first_twin != slot; }

  /// Says whether a given tensor may be used where it is.
  using MayView = detail::FunctionRef<bool(size_t slot, Device device)>;

  /// Checks an update, and returns the tensors that are to replace `known`, laid out as exported.
  /// Other slots are undefined. Copies lie on `device` if they came from there, else on the CPU.
  Originals accept(const NamedTensors& given, bool requires_all, const Originals& known,
                   MayView may_view, Device device) const;

  /// Says that an update needs these weights too.
  [[noreturn]] void fail_not_kept(const std::vector<size_t>& slots) const;

 private:
  struct Place {
    ViewSpec view;
    size_t storage_bytes;
    size_t first_sharer;
    size_t first_twin;
    /// Whether it fills its storage, or repeats its elements, and no other view shares that.
    bool stands_alone;
  };

  Originals by_slot(const NamedTensors& given) const;
  void check_complete(const Originals& given) const;
  TensorBase lay_out_alone(size_t slot, const TensorBase& given, bool may_view,
                           Device device) const;
  void lay_out_together(size_t first, Originals& given, const Originals& known) const;

  std::vector<WeightInfo> infos_;
  std::vector<Place> places_;
  std::unordered_map<std::string_view, size_t> slots_;
};

}  // namespace rush
