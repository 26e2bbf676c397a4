#include "dispatch/layers.h"

#include <atomic>

#include "core/check.h"

namespace rush {
namespace {

std::atomic<LayerHandler> handlers[kLayerCount];

}  // namespace

constinit thread_local ThreadLayers thread_layers;
constinit std::atomic<LayerBits> process_layers{0};

void set_layer_handler(Layer layer, LayerHandler handler) {
  handlers[static_cast<size_t>(layer)] = handler;
}

LayerHandler layer_handler(Layer layer) {
  const LayerHandler handler = handlers[static_cast<size_t>(layer)];
  check(handler != nullptr, "dispatch layer {} is on, but has no handler", static_cast<int>(layer));
  return handler;
}

}  // namespace rush
