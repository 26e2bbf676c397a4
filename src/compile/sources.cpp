#include "compile/sources.h"

#include <algorithm>

#include "core/make_tensor.h"

namespace rush::compiling {

TensorBase another_handle(const TensorBase& tensor) {
  return make_view(tensor, ViewSpec::of(tensor));
}

bool has_same_geometry(const TensorBase& a, const TensorBase& b) {
  return a.is_alias_of(b) && a.storage_offset() == b.storage_offset() && a.dtype() == b.dtype() &&
         a.sizes() == b.sizes() && a.strides() == b.strides();
}

Sources::Sources(const Sources* outdated) {
  for (const Source& source : outdated->sources_) {
    if (source.handles == 0) continue;
    fewest_handles_[&source.tensor.impl()] = std::min(source.handles, source.tensor.use_count());
  }
}

void Sources::add(TensorBase tensor, Use use) {
  const auto [entry, is_new] = indices_.try_emplace(&tensor.impl(), sources_.size());
  if (is_new) sources_.push_back({tensor, another_handle(tensor), tensor.requires_grad()});
  tensor.reset();
  Source& source = sources_[entry->second];
  if (use == Use::Seen) return;
  size_t& fewest = fewest_handles_.try_emplace(entry->first, SIZE_MAX).first->second;
  source.handles = fewest = std::min(fewest, source.tensor.use_count());
  if (use != Use::Constant) return;
  source.is_constant = true;
  source.version = source.tensor._version();
  const detail::StorageImpl* storage = source.tensor.impl().storage;
  if (constant_storages_.insert(storage).second) watch_.add(storage);
}

bool Sources::have_changed() const {
  return watch_.has_seen_a_write() ||
         std::any_of(sources_.begin(), sources_.end(), [](const Source& source) {
           const TensorBase& tensor = source.tensor;
           return (source.is_constant && tensor._version() != source.version) ||
                  tensor.use_count() < source.handles ||
                  tensor.requires_grad() != source.requires_grad ||
                  !has_same_geometry(tensor, source.as_it_was);
         });
}

}  // namespace rush::compiling
