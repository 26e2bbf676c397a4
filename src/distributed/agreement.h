#pragma once

// Ranks telling each other what they are doing, and how it went.

#include <string>
#include <vector>

#include <rushlight/detail/function_ref.h>
#include <rushlight/distributed/process_group.h>

namespace rush::distributed::detail {

/// "0, 1, 4", shortened if there are many.
std::string list_ranks(const std::vector<int>& ranks);

/// Within a collective. Throws on every member unless all describe their call alike.
void check_same_call(const Group& group, const std::string& call);

// These two are collectives.

/// Every member's text, in order.
std::vector<std::string> all_gather_text(const std::string& text, const ProcessGroup& group);
/// Runs `body`. If that throws on any member, this throws on all.
void on_every_rank(const ProcessGroup& group, rush::detail::FunctionRef<void()> body);

}  // namespace rush::distributed::detail
