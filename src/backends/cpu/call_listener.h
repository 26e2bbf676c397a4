#pragma once

namespace rush::cpu {

struct PointwiseCall;
struct PointwiseFunction;
struct Reducer;
struct ReductionCall;

/// Learns which loops a kernel chooses for its arguments. While this thread has one, the drivers
/// hand it their calls and run nothing; the pointwise one only for results of at most one element.
class CallListener {
 public:
  virtual void hear(const PointwiseFunction& function, const PointwiseCall& call) = 0;
  virtual void hear(const Reducer& reducer, const ReductionCall& call) = 0;

 protected:
  ~CallListener() = default;
};

inline constinit thread_local CallListener* call_listener = nullptr;

}  // namespace rush::cpu
