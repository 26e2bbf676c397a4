#pragma once

// The process's groups.

#include "distributed/group.h"

namespace rush::distributed::detail {

/// Throws unless `init_process_group` or `new_group` made it, and it has not been destroyed.
std::shared_ptr<Group> usable_group(const OptionalGroup& group);
/// The same, and this process must be a member.
ProcessGroup own_group(const OptionalGroup& group);

/// A collective. The result has the same members, and its calls need no order with `group`'s.
ProcessGroup duplicate_group(const ProcessGroup& group);

/// Makes one collective of the `Call` that `prepare` gives, which may throw for its arguments.
Work collective(const char* name, const CallOptions& options,
                rush::detail::FunctionRef<Call(Group&)> prepare);

}  // namespace rush::distributed::detail
