#pragma once

#include <vector>

#include <rushlight/error.h>

#include "dispatch/operator.h"

namespace rush {

/// One kernel that would have run. Its tensors are on the meta device, so they tell which storage
/// is used and how; the exceptions are small CPU tensors, such as wrapped numbers.
struct Launch {
  const Operator* op;
  Stack arguments;
  std::vector<TensorBase> outputs;
};

/// Thrown under a tracer by an operator that needs data to tell its result's size or value.
class DataDependence : public NotImplementedError {
 public:
  using NotImplementedError::NotImplementedError;
};

/// While it lives, operators on this thread make meta tensors, whatever device they are asked for,
/// and the kernels that they would launch on `target` are recorded. Composites expand and views
/// leave no record, so what remains is the real work.
class Tracer {
 public:
  explicit Tracer(DeviceType target);
  Tracer(const Tracer&) = delete;
  Tracer& operator=(const Tracer&) = delete;
  ~Tracer();

  /// The innermost tracer of this thread, or null.
  static Tracer* current();

  DeviceType target() const { return target_; }
  void record(Launch launch);
  /// Those since the last call.
  std::vector<Launch> take_launches();

 private:
  DeviceType target_;
  std::vector<Launch> launches_;
  Tracer* outer_;
  LayerGuard guard_{Layer::Tracer, true};
};

}  // namespace rush
