#pragma once

#include <string>
#include <string_view>

#include <rushlight/error.h>
#include <rushlight/limits.h>

namespace rush {

/// From "json_bytes" and so on.
Limit limit_named(std::string_view name);

/// Says that `what`, such as "the graph has too many nodes", and how to raise the limit.
std::string describe_excess(Limit limit, std::string_view what);

template <class Exception = FileError>
void check_limit(Limit limit, uint64_t amount, std::string_view what) {
  if (amount > static_cast<uint64_t>(get_limit(limit)))
    throw Exception(describe_excess(limit, what));
}

/// Throws if a file of `stored` bytes may not decompress to `expanded`.
void check_expansion(uint64_t stored, uint64_t expanded);

/// Counts memory against `Limit::MemoryBytes`, unless that would pass it.
bool claim_memory(size_t bytes);
void give_back_memory(size_t bytes);
/// A sentence for the message of a failure to allocate so much, or nothing if the limit allows it.
std::string memory_limit_advice(size_t bytes);

}  // namespace rush
