#include <array>
#include <atomic>

#include "core/check.h"
#include "core/limit_checks.h"
#include "core/os/memory_use.h"
#include "core/os/process.h"
#include "core/parse_number.h"
#include "core/text.h"

namespace rush {
namespace {

struct LimitInfo {
  std::string_view name;
  int64_t usual;
  int64_t most = INT64_MAX;
};

// In the order of `Limit`. Nesting is recursion, and a thread may have only 1 MB of stack. simdjson
// counts in 32 bits.
constexpr std::array<LimitInfo, 7> kLimits{{
    {"nesting", 200, 1000},
    {"nodes", 1'000'000, INT32_MAX},
    {"expression_terms", 100'000, INT32_MAX},
    {"pickle_values", 1'000'000, INT32_MAX},
    {"json_bytes", int64_t{512} << 20, UINT32_MAX},
    {"expansion", 100},
    {"memory_bytes", 0},
}};

std::atomic<size_t> claimed_bytes = 0;

size_t index_of(Limit limit) {
  const auto index = static_cast<size_t>(static_cast<uint8_t>(limit));
  check<ValueError>(index < kLimits.size(), "there is no limit number {}", index);
  return index;
}

class Values {
 public:
  Values() {
    for (size_t i = 0; i < kLimits.size(); ++i) values_[i] = kLimits[i].usual;
    values_[index_of(Limit::MemoryBytes)] = os::usable_memory_bytes();
    try {
      for (std::string_view rest = os::environment("RUSH_LIMITS"); !rest.empty();) {
        const std::string_view setting = rest.substr(0, rest.find(','));
        rest.remove_prefix(std::min(setting.size() + 1, rest.size()));
        apply(setting);
      }
    } catch (Error& error) {
      error.add_context("RUSH_LIMITS");
      throw;
    }
  }

  int64_t get(Limit limit) const {
    return values_[index_of(limit)].load(std::memory_order_relaxed);
  }

  void set(Limit limit, int64_t value) {
    const LimitInfo& info = kLimits[index_of(limit)];
    check<ValueError>(value >= 1 && value <= info.most, "the limit {} takes 1 to {}, but got {}",
                      info.name, info.most, value);
    values_[index_of(limit)] = value;
  }

 private:
  void apply(std::string_view setting) {
    const std::string_view name = setting.substr(0, setting.find('='));
    const std::string_view digits = setting.substr(std::min(name.size() + 1, setting.size()));
    const std::optional<int64_t> value = parse_integer(digits);
    if (!value) {
      fail<ValueError>("expected a setting such as nodes=2000000, but got {}", quoted(setting));
    }
    set(limit_named(name), *value);
  }

  std::array<std::atomic<int64_t>, kLimits.size()> values_;
};

Values& values() {
  static Values instance;
  return instance;
}

bool allows_memory(size_t held, size_t more) {
  const auto most = static_cast<size_t>(get_limit(Limit::MemoryBytes));
  return more <= most && held <= most - more;
}

}  // namespace

int64_t get_limit(Limit limit) { return values().get(limit); }

void set_limit(Limit limit, int64_t value) { values().set(limit, value); }

Limit limit_named(std::string_view name) {
  std::string names;
  for (size_t i = 0; i < kLimits.size(); ++i) {
    if (kLimits[i].name == name) return static_cast<Limit>(i);
    names.append(i == 0 ? "" : ", ").append(kLimits[i].name);
  }
  fail<ValueError>("there is no limit {}. The limits are: {}", quoted(name), names);
}

std::string describe_excess(Limit limit, std::string_view what) {
  return format_message(
      "{0}: the limit {1} is {2}. To raise it, call set_limit or set RUSH_LIMITS={1}=N.", what,
      kLimits[index_of(limit)].name, get_limit(limit));
}

void check_expansion(uint64_t stored, uint64_t expanded) {
  // A small file may well hold a KV cache of zeros.
  constexpr uint64_t kAlwaysAllowed = uint64_t{512} << 20;
  if (expanded <= kAlwaysAllowed) return;
  check_limit(Limit::Expansion, (expanded - kAlwaysAllowed) / std::max<uint64_t>(stored, 1),
              format_message("the file's {} bytes would decompress to {}, too many times its size",
                             stored, expanded));
}

bool claim_memory(size_t bytes) {
  size_t held = claimed_bytes.load(std::memory_order_relaxed);
  do {
    if (!allows_memory(held, bytes)) return false;
  } while (!claimed_bytes.compare_exchange_weak(held, held + bytes, std::memory_order_relaxed));
  return true;
}

void give_back_memory(size_t bytes) { claimed_bytes.fetch_sub(bytes, std::memory_order_relaxed); }

std::string memory_limit_advice(size_t bytes) {
  if (allows_memory(claimed_bytes, bytes)) return "";
  return describe_excess(Limit::MemoryBytes, " That is more than is left");
}

}  // namespace rush
