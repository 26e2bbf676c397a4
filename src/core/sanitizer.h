#pragma once

#include <cstddef>

#if defined(__SANITIZE_ADDRESS__)
#define RUSH_ADDRESS_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define RUSH_ADDRESS_SANITIZER 1
#endif
#endif

#ifdef RUSH_ADDRESS_SANITIZER
#include <sanitizer/asan_interface.h>
#endif

namespace rush {

// Caches, padding and arenas would hide overruns from AddressSanitizer, so under it we bypass or
// poison them.
#ifdef RUSH_ADDRESS_SANITIZER
inline constexpr bool kAddressSanitizer = true;
inline void poison(const void* data, size_t bytes) { __asan_poison_memory_region(data, bytes); }
inline void unpoison(const void* data, size_t bytes) { __asan_unpoison_memory_region(data, bytes); }
#else
inline constexpr bool kAddressSanitizer = false;
inline void poison(const void*, size_t) {}
inline void unpoison(const void*, size_t) {}
#endif

}  // namespace rush
