#pragma once

namespace rush {

/// Whether the storages that this thread makes are marked as inference ones.
extern constinit thread_local bool in_inference_mode;

}  // namespace rush
