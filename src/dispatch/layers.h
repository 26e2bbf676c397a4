#pragma once

// What may intercept a call before it reaches its kernel. A layer is on for a call if the process,
// the calling thread or one of the tensors has its bit.

#include <atomic>
#include <cstdint>
#include <vector>

#include <rushlight/detail/tensor_impl.h>

namespace rush {

class IValue;
struct Operator;

/// In the order in which they see a call.
enum class Layer : uint8_t { Recorder, Tracer, Autocast, Autograd, TensorKind, UserKernel };
inline constexpr int kLayerCount = 6;

using LayerBits = uint8_t;
constexpr LayerBits bit_of(Layer layer) { return 1U << static_cast<unsigned>(layer); }
static_assert(bit_of(Layer::Autograd) == detail::kRequiresGradBit);

/// Returns the call's results, usually by way of `Operator::call_below`.
using LayerHandler = std::vector<IValue> (*)(const Operator&, std::vector<IValue>& arguments);

void set_layer_handler(Layer layer, LayerHandler handler);
LayerHandler layer_handler(Layer layer);

struct ThreadLayers {
  LayerBits included = 0;
  LayerBits excluded = 0;
};
extern constinit thread_local ThreadLayers thread_layers;
extern constinit std::atomic<LayerBits> process_layers;

inline LayerBits active_layers(LayerBits of_tensors) {
  const ThreadLayers thread = thread_layers;
  const LayerBits process = process_layers.load(std::memory_order_relaxed);
  return (of_tensors | thread.included | process) & ~thread.excluded;
}

inline bool is_excluded(Layer layer) { return (thread_layers.excluded & bit_of(layer)) != 0; }

/// Turns a layer on or off for this thread, whatever the tensors say, while it lives.
class LayerGuard {
 public:
  LayerGuard(Layer layer, bool on) : previous_(thread_layers) {
    thread_layers.excluded &= ~bit_of(layer);
    (on ? thread_layers.included : thread_layers.excluded) |= bit_of(layer);
  }
  LayerGuard(const LayerGuard&) = delete;
  LayerGuard& operator=(const LayerGuard&) = delete;
  ~LayerGuard() { thread_layers = previous_; }

 private:
  ThreadLayers previous_;
};

}  // namespace rush
