#include "runtime/weight_table.h"

#include <algorithm>

#include "core/check.h"
#include "core/make_tensor.h"
#include "core/overlap.h"
#include "core/text.h"
#include "runtime/input_checks.h"
#include "runtime/plain_tensor.h"
#include "runtime/weights.h"

namespace rush {
namespace {

std::string list_some(std::vector<std::string> names) {
  constexpr size_t kMostShown = 20;
  if (names.size() <= kMostShown) return list_names(names);
  const size_t others = names.size() - kMostShown;
  names.resize(kMostShown);
  return format_message("{} and {} more", list_names(names), others);
}

bool fills_its_storage(const TensorBase& tensor) {
  return tensor.storage_offset() == 0 && tensor.impl().storage->nbytes == tensor.nbytes() &&
         span_of(tensor.sizes(), tensor.strides()) == tensor.numel();
}

// Unlike `equal`, it takes a NaN for itself.
bool has_same_bits(const TensorBase& a, const TensorBase& b) {
  const auto bytes_of = [](const TensorBase& tensor) {
    return Tensor(plain_copy(tensor)).to(kCPU).reshape({-1}).view(kByte);
  };
  return is_same_view(a, b) || bytes_of(a).equal(bytes_of(b));
}

bool has_strides(const TensorBase& tensor, IntArrayRef strides) {
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) != 1 && tensor.stride(dim) != strides[dim]) return false;
  }
  return true;
}

void check_fits(const WeightInfo& info, const TensorBase& tensor) {
  const std::string name = rush::quoted(info.name);
  check<ValueError>(tensor.defined() && !tensor.is_meta() && !tensor.is_nested(),
                    "the weight {} needs a plain tensor with data", name);
  check<TypeError>(tensor.dtype() == info.dtype, "the weight {} is {}, but got {}. Convert it.",
                   name, info.dtype, tensor.dtype());
  check<ValueError>(tensor.sizes() == IntArrayRef(info.sizes),
                    "the weight {} has the shape {}, but got {}. Another shape needs a new export.",
                    name, IntArrayRef(info.sizes), tensor.sizes());
}

}  // namespace

WeightTable::WeightTable(const ExportedProgram& program) {
  std::unordered_map<const detail::StorageImpl*, size_t> first_users;
  for (const Weight& weight : program.weights) {
    const TensorBase& tensor = weight.tensor;
    const size_t slot = infos_.size();
    const size_t first = first_users.try_emplace(tensor.impl().storage, slot).first->second;
    const bool is_twin = first != slot && is_same_view(tensor, program.weights[first].tensor);
    infos_.push_back(
        {weight.name, weight.role, tensor.dtype(), tensor.sizes().vec(), weight.in_state_dict});
    places_.push_back({ViewSpec::of(tensor), tensor.impl().storage->nbytes, first,
                       is_twin ? first : slot,
                       fills_its_storage(tensor) || overlaps_itself(tensor)});
    if (first != slot && !is_twin) places_[first].stands_alone = false;
  }
  for (size_t slot = 0; slot < infos_.size(); ++slot) {
    slots_.emplace(infos_[slot].name, places_[slot].first_twin);
  }
}

size_t WeightTable::slot_of(std::string_view name) const {
  const auto found = slots_.find(name);
  if (found != slots_.end()) return found->second;
  std::vector<std::string> names;
  for (const WeightInfo& info : infos_) names.push_back(info.name);
  fail<ValueError>("there is no weight {}. The model has {}.", rush::quoted(name),
                   list_some(std::move(names)));
}

Originals WeightTable::accept(const NamedTensors& given, bool requires_all, const Originals& known,
                              MayView may_view, Device device) const {
  Originals tensors = by_slot(given);
  if (requires_all) check_complete(tensors);
  std::vector<bool> is_laid_out(tensors.size());
  for (size_t slot = 0; slot < tensors.size(); ++slot) {
    const size_t first = first_sharer(slot);
    if (!tensors[slot].defined() || is_laid_out[first]) continue;
    is_laid_out[first] = true;
    if (places_[first].stands_alone) {
      tensors[slot] =
          lay_out_alone(slot, tensors[slot], may_view(slot, tensors[slot].device()), device);
    } else {
      lay_out_together(first, tensors, known);
    }
  }
  return tensors;
}

Originals WeightTable::by_slot(const NamedTensors& given) const {
  Originals tensors(infos_.size());
  std::vector<std::string_view> names(infos_.size());
  for (const auto& [name, tensor] : given) {
    const size_t slot = slot_of(name);
    WeightInfo named = infos_[slot];
    named.name = name;
    check_fits(named, tensor);
    if (tensors[slot].defined()) {
      check<ValueError>(names[slot] != name, "the weight {} is given twice", rush::quoted(name));
      check<ValueError>(has_same_bits(tensors[slot], tensor),
                        "the weights {} and {} are tied, but got different values. Give only one.",
                        rush::quoted(names[slot]), rush::quoted(name));
    }
    tensors[slot] = tensor;
    names[slot] = name;
  }
  return tensors;
}

void WeightTable::check_complete(const Originals& given) const {
  std::vector<std::string> missing;
  for (size_t slot = 0; slot < infos_.size(); ++slot) {
    const bool is_given = given[places_[slot].first_twin].defined();
    if (infos_[slot].in_state_dict && !is_given) missing.push_back(infos_[slot].name);
  }
  if (missing.empty()) return;
  fail<ValueError>("the update is to be complete, but lacks {}", list_some(std::move(missing)));
}

TensorBase WeightTable::lay_out_alone(size_t slot, const TensorBase& given, bool may_view,
                                      Device device) const {
  ViewSpec view{places_[slot].view.sizes, places_[slot].view.strides, 0, given.dtype()};
  // What was exported as an expanded tensor may get any values.
  if (span_of(view.sizes, view.strides) != given.numel() ||
      std::count(view.strides.begin(), view.strides.end(), 0) != 0) {
    view.strides = contiguous_strides(view.sizes);
  }
  if (may_view && !is_lazy(given) && has_strides(given, view.strides)) {
    // A storage of its own, since the graph's offsets count from the weight's first element.
    return make_view(
        borrow_bytes(given.data_ptr(), given.nbytes(), given.device(), [given](void*) {}),
        std::move(view));
  }
  const bool is_on_device = given.device() == device;
  const Tensor copy(
      allocate_tensor({view.sizes, view.strides, view.dtype}, is_on_device ? device : kCPU));
  return copy.copy_(Tensor(given));
}

// Views of one storage are written in turn, as `load_state_dict` would write them.
void WeightTable::lay_out_together(size_t first, Originals& given, const Originals& known) const {
  std::vector<size_t> others;
  std::vector<size_t> updated;
  std::vector<size_t> missing;
  for (size_t slot = first; slot < places_.size(); ++slot) {
    if (first_sharer(slot) != first || is_tied(slot)) continue;
    (given[slot].defined() ? updated : known[slot].defined() ? others : missing).push_back(slot);
  }
  if (!missing.empty()) fail_not_kept(missing);

  const auto bytes = static_cast<int64_t>(places_[first].storage_bytes);
  const Tensor storage = Tensor(allocate_tensor({{bytes}, {1}, kByte}, kCPU)).zero_();
  const auto write = [&](size_t slot, const TensorBase& values) {
    Tensor source(values);
    ViewSpec once = places_[slot].view;
    for (int64_t dim = 0; dim < source.dim(); ++dim) {
      if (once.strides[dim] != 0 || once.sizes[dim] <= 1) continue;
      once.sizes[dim] = 1;
      source = source.narrow(dim, 0, 1);
    }
    check<ValueError>(has_same_bits(source.expand(values.sizes()), values),
                      "the weight {} repeats part of another, so its values must repeat too",
                      rush::quoted(infos_[slot].name));
    Tensor(make_view(storage, std::move(once))).copy_(source);
    given[slot] = make_view(storage, places_[slot].view);
  };
  for (const size_t slot : others) write(slot, known[slot]);
  for (const size_t slot : updated) write(slot, TensorBase(given[slot]));
}

void WeightTable::fail_not_kept(const std::vector<size_t>& slots) const {
  std::vector<std::string> names;
  for (const size_t slot : slots) names.push_back(infos_[slot].name);
  fail<ValueError>(
      "the update also needs {}, which the model holds only folded or packed with what is given. "
      "Give those too, or load the model with keep_weights.",
      list_some(std::move(names)));
}

}  // namespace rush
