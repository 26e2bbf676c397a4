#include "backends/vulkan/runtime/settings.h"

#include <algorithm>

#include "core/check.h"
#include "core/os/process.h"
#include "core/text.h"

namespace rush::vulkan_backend {
namespace {

void apply_restriction(std::string_view name, Settings& settings) {
  constexpr std::pair<std::string_view, bool Settings::*> kRestrictions[] = {
      {"limits", &Settings::has_minimum_limits},
      {"float64", &Settings::hides_float64},
      {"addresses", &Settings::hides_addresses},
      {"textures", &Settings::hides_textures},
      {"unified_memory", &Settings::hides_unified_memory}};
  for (const auto& [known, member] : kRestrictions) {
    if (name != known) continue;
    settings.*member = true;
    return;
  }
  fail<ValueError>(
      "RUSH_VULKAN_RESTRICT holds {}. Use limits, float64, addresses, textures or unified_memory, "
      "with commas between them.",
      quoted(name));
}

std::string cache_folder() {
  const std::string chosen(os::environment("RUSH_VULKAN_CACHE"));
  if (!chosen.empty()) return chosen == "0" ? "" : chosen;
  const std::string caches(os::environment("XDG_CACHE_HOME"));
  if (!caches.empty()) return caches + "/rushlight/vulkan";
  const std::string home(os::environment("HOME"));
  return home.empty() ? "" : home + "/.cache/rushlight/vulkan";
}

Settings read_settings() {
  Settings settings{.validates = os::environment("RUSH_VULKAN_VALIDATE") == "1",
                    .cache_folder = cache_folder()};
  for (std::string_view rest = os::environment("RUSH_VULKAN_RESTRICT"); !rest.empty();) {
    const size_t end = std::min(rest.find(','), rest.size());
    apply_restriction(rest.substr(0, end), settings);
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return settings;
}

}  // namespace

const Settings& settings() {
  static const Settings& read = *new Settings(read_settings());
  return read;
}

}  // namespace rush::vulkan_backend
