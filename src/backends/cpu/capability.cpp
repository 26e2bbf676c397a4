#include "backends/cpu/capability.h"

#include <algorithm>
#include <cctype>
#include <optional>

#include <rushlight/parallel.h>

#include "backends/cpu/extensions.h"
#include "core/check.h"
#include "core/os/process.h"
#include "core/text.h"

namespace rush::cpu {
namespace {

constexpr const char* kNames[] = {"default", "avx2", "avx512", "amx"};

// As `Capability`, and one more: AMX changes only the kernels that ask for it.
enum class Ceiling { Default, Avx2, Avx512, Amx };

// The compiler's check also asks whether the system saves the wide registers.
Capability best_of_this_cpu() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("f16c");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw");
  if (avx2) return avx512 ? Capability::Avx512 : Capability::Avx2;
#endif
  return Capability::Default;
}

std::optional<Ceiling> parse(std::string_view text) {
  std::string name(text);
  for (char& letter : name) letter = static_cast<char>(std::tolower(static_cast<uint8_t>(letter)));
  for (size_t i = 0; i < std::size(kNames); ++i) {
    if (name == kNames[i]) return static_cast<Ceiling>(i);
  }
  return std::nullopt;
}

Ceiling read_ceiling() {
  if (const std::string_view ours = os::environment("RUSH_CPU_CAPABILITY"); !ours.empty()) {
    if (const auto parsed = parse(ours)) return *parsed;
    fail<ValueError>("RUSH_CPU_CAPABILITY is {}, but must be default, avx2, avx512 or amx",
                     quoted(ours));
  }
  if (const std::string_view aten = os::environment("ATEN_CPU_CAPABILITY"); !aten.empty()) {
    if (const auto parsed = parse(aten)) return *parsed;
    warn(format_message("ignoring ATEN_CPU_CAPABILITY={}: not a capability", quoted(aten)));
  }
  return Ceiling::Amx;
}

Ceiling ceiling() {
  static const Ceiling read = read_ceiling();
  return read;
}

}  // namespace

Capability capability() {
  static const Capability chosen = std::min(best_of_this_cpu(), static_cast<Capability>(ceiling()));
  return chosen;
}

bool ceiling_allows_amx() { return ceiling() == Ceiling::Amx; }

}  // namespace rush::cpu

const char* rush::get_cpu_capability() {
  return cpu::kNames[static_cast<size_t>(cpu::capability())];
}
