#include "compile/fingerprints.h"

#include <algorithm>

#include "core/make_tensor.h"
#include "core/shape.h"

namespace rush::compiling {
namespace {

constexpr int64_t kPieceBytes = 16 << 10;

/// From the first element to the last.
std::string_view memory_of(const TensorBase& tensor) {
  const size_t bytes = span_of(tensor.sizes(), tensor.strides()) * tensor.element_size();
  return bytes == 0 ? std::string_view()
                    : std::string_view(static_cast<const char*>(tensor.data_ptr()), bytes);
}

/// Calls `visit(index, hash)` for each piece of `whole` that `part` reaches into.
template <class Visit>
void hash_pieces(const TensorBase& whole, const TensorBase& part, const Visit& visit) {
  const std::string_view memory = memory_of(whole);
  const int64_t begin =
      part.storage_offset() * part.element_size() - whole.storage_offset() * whole.element_size();
  const int64_t end = std::min(begin + std::ssize(memory_of(part)), std::ssize(memory));
  for (int64_t index = std::max<int64_t>(begin, 0) / kPieceBytes; index * kPieceBytes < end;
       ++index) {
    visit(index, std::hash<std::string_view>()(memory.substr(index * kPieceBytes, kPieceBytes)));
  }
}

}  // namespace

void Fingerprints::add(const TensorBase& tensor) {
  const auto [entry, is_new] = regions_.try_emplace(tensor.impl().storage);
  if (!is_new) return;
  Region& region = entry->second;
  region.tensor = make_view(tensor, ViewSpec::of(tensor));
  hash_pieces(tensor, tensor, [&](int64_t, size_t hash) { region.hashes.push_back(hash); });
}

void Fingerprints::update(const TensorBase& tensor) {
  const auto found = regions_.find(tensor.impl().storage);
  if (found == regions_.end()) return;
  Region& region = found->second;
  hash_pieces(region.tensor, tensor,
              [&](int64_t index, size_t hash) { region.hashes[index] = hash; });
}

bool Fingerprints::is_intact(const TensorBase& tensor) const {
  const auto found = regions_.find(tensor.impl().storage);
  if (found == regions_.end()) return true;
  const Region& region = found->second;
  bool intact = true;
  hash_pieces(region.tensor, tensor,
              [&](int64_t index, size_t hash) { intact &= region.hashes[index] == hash; });
  return intact;
}

bool Fingerprints::all_are_intact() const {
  return std::all_of(regions_.begin(), regions_.end(),
                     [&](const auto& entry) { return is_intact(entry.second.tensor); });
}

}  // namespace rush::compiling
