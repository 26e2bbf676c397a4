#pragma once

namespace rush::os {

/// Asks the system to let every thread of this process use AMX's tile registers. Linux refuses
/// before version 5.16, and when a thread's alternate signal stack is too small to hold them.
bool request_tile_registers();

}  // namespace rush::os
