#pragma once

#include <atomic>
#include <deque>
#include <vector>

#include <rushlight/c_api.h>
#include <rushlight/session.h>

namespace rush::capi {

/// A `RushValueInfo`, and the arrays that it points to.
struct ValueDescription {
  explicit ValueDescription(const TensorInfo& value);
  ValueDescription(const ValueDescription&) = delete;
  ValueDescription& operator=(const ValueDescription&) = delete;

  std::vector<int64_t> shape;
  std::vector<int64_t> min_shape;
  std::vector<int64_t> max_shape;
  std::vector<const char*> expressions;
  RushValueInfo info;
};

}  // namespace rush::capi

struct RushModel {
  RushModel(rush::Model loaded, rush::Device model_device);

  rush::Model model;
  rush::Device device;
  std::deque<rush::capi::ValueDescription> inputs;
  std::deque<rush::capi::ValueDescription> outputs;
  std::vector<RushWeightInfo> weights;
};

struct RushSession {
  rush::Model model;
  rush::Device device;
  rush::Session session;
};

struct RushCancelToken {
  std::atomic<bool> is_set = false;
};
