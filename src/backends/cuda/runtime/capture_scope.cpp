#include "backends/cuda/runtime/capture_scope.h"

#include <condition_variable>
#include <mutex>
#include <utility>

namespace rush::cuda_backend {
namespace {

struct Turns {
  std::mutex mutex;
  std::condition_variable ended;
  /// By `DeviceTurn::Kind`.
  int threads[2] = {};
};

// Global tensors are freed after static objects are destroyed.
Turns& turns() {
  static Turns& instance = *new Turns;
  return instance;
}

thread_local bool has_turn = false;

}  // namespace

DeviceTurn::DeviceTurn(Kind kind) : kind_(kind), is_outermost_(!std::exchange(has_turn, true)) {
  if (!is_outermost_) return;
  const Kind other = kind == Capturing ? WaitingForDevice : Capturing;
  std::unique_lock lock(turns().mutex);
  turns().ended.wait(lock, [other] { return turns().threads[other] == 0; });
  ++turns().threads[kind];
}

DeviceTurn::~DeviceTurn() {
  if (!is_outermost_) return;
  has_turn = false;
  const std::lock_guard lock(turns().mutex);
  if (--turns().threads[kind_] == 0) turns().ended.notify_all();
}

}  // namespace rush::cuda_backend
