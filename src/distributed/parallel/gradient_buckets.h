#pragma once

#include <rushlight/distributed/collectives.h>

namespace rush::distributed::detail {

/// Averages the gradients of one backward pass. A bucket sets off once it is full and those before
/// it have, so all ranks send them in one order, whichever parameters each of them used.
class GradientBuckets {
 public:
  /// `order` lists the places in `parameters`, as their gradients are expected to come.
  GradientBuckets(TensorList parameters, IntArrayRef order, size_t bucket_bytes,
                  ProcessGroup group);

  /// Takes the gradient of the parameter at that place.
  void add(int64_t place);
  /// Sends what is left, and waits. A parameter that no rank has a gradient for still has none.
  void finish();

  /// The places, as their gradients did come.
  const std::vector<int64_t>& arrivals() const { return arrivals_; }

 private:
  /// The members' gradients, and then a flag for each that says whether there is one.
  struct Bucket {
    TensorOptions options;
    int64_t elements = 0;
    int64_t members = 0;
    int64_t missing = 0;
    Tensor memory;
    Work work;

    const Tensor& allocated();
  };

  struct Member {
    Tensor parameter;
    size_t bucket = 0;
    int64_t offset = 0;
    int64_t number = 0;
    bool has_arrived = false;
  };

  Tensor room_of(const Member& member);
  Tensor flag_of(const Member& member);
  void take_gradient(Member& member);
  void send_full_buckets();

  ProcessGroup group_;
  /// By place. That of a frozen parameter is undefined.
  std::vector<Member> members_;
  std::vector<Bucket> buckets_;
  size_t sent_ = 0;
  std::vector<int64_t> arrivals_;
};

}  // namespace rush::distributed::detail
