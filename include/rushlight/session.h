#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <rushlight/model.h>

namespace rush {
namespace detail {
class SessionImpl;
}

/// Keeps what a model writes to its own buffers, such as a KV cache, from one run to the next. It
/// shares the model's weights and plans, and keeps them alive. Different sessions run at once;
/// calls on one take turns.
class Session {
 public:
  /// Starts from the state that the model's active weights have: the exported one, until an update.
  explicit Session(const Model& model);
  Session(Session&& other) noexcept;
  Session& operator=(Session&& other) noexcept;
  ~Session();

  /// As `Model::run`. The state is updated in place, so after an error from inside the graph it may
  /// be partly updated. Inputs that are refused leave it as it was.
  std::vector<Tensor> run(const std::vector<Tensor>& inputs);
  std::vector<Tensor> run(std::initializer_list<Tensor> inputs) {
    return run(std::vector<Tensor>(inputs));
  }
  std::vector<Tensor> run(const std::vector<Tensor>& inputs, const RunOptions& options);
  std::vector<Tensor> run(const NamedTensors& inputs);

  /// Returns to the state that the model's active weights have.
  void reset();
  /// A session that goes on from a copy of this one's state.
  Session clone() const;

  /// The buffers and constants that the model writes to, named as in its state dict.
  const std::vector<std::string>& state_names() const;
  /// A copy of one of those.
  Tensor state(std::string_view name) const;
  /// Copies `value`, which must have the same dtype and sizes, into one of those.
  void set_state(std::string_view name, const Tensor& value);

 private:
  explicit Session(std::unique_ptr<detail::SessionImpl> impl);

  std::unique_ptr<detail::SessionImpl> impl_;
};

}  // namespace rush
