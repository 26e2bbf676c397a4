#include "backends/cpu/backend.h"

#include <new>

#include "backends/cpu/capability.h"
#include "core/limit_checks.h"
#include "core/os/pages.h"
#include "core/sanitizer.h"

namespace rush::cpu {

// Generated: calls every `void register_*_kernels()` that a source in this folder defines.
void register_all();

namespace {

// From this size up, memory comes straight from the system, so that freeing it really frees it.
constexpr size_t kSmallestMapping = size_t{256} << 10;

bool is_mapped(size_t bytes) { return !kAddressSanitizer && bytes >= kSmallestMapping; }

class CpuBackend final : public Backend {
 public:
  CpuBackend() {
    capability();
    register_all();
  }

  void* allocate(size_t bytes, DeviceIndex) override {
    if (!claim_memory(bytes)) return nullptr;
    void* data = is_mapped(bytes)
                     ? os::allocate_pages(bytes)
                     : ::operator new(bytes, std::align_val_t{kAlignment}, std::nothrow);
    if (data == nullptr) give_back_memory(bytes);
    return data;
  }

  void release(void* data, size_t bytes, DeviceIndex) noexcept override {
    give_back_memory(bytes);
    if (is_mapped(bytes)) return os::free_pages(data, bytes);
    ::operator delete(data, std::align_val_t{kAlignment});
  }
};

}  // namespace

Backend& backend() {
  static Backend& instance = *new CpuBackend;
  return instance;
}

}  // namespace rush::cpu
