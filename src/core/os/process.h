#pragma once

#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>

namespace rush::os {

/// Empty if the variable is not set.
inline std::string_view environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

/// The physical cores in the affinity mask, or the container's CPU quota if that is lower.
int usable_cores();

/// The CPU quota in whole cores, or 0 if there is none. It reads /proc and /sys below `root`.
int cgroup_cpu_quota(const std::string& root = "");

/// Locks `mutex` around every `fork`, so that no child inherits it locked. It must live for ever.
void hold_during_fork(std::mutex& mutex);
void after_fork_in_child(void (*handler)());

void name_this_thread(const char* name);

/// Tells the core that this is a spin loop.
inline void pause_briefly() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

}  // namespace rush::os
