#pragma once

#include <rushlight/nn/module.h>

namespace rush::distributed::detail {

/// A module that stands in for another. It has the same tensors and children under the same names,
/// so a checkpoint does not show it.
class Wrapper : public nn::Module {
 public:
  Wrapper(const Wrapper&) = delete;
  Wrapper& operator=(const Wrapper&) = delete;

  void train(bool on = true) override;
  bool is_training() const noexcept override;
  void to(Device device, ScalarType dtype, bool non_blocking = false) override;
  void to(ScalarType dtype, bool non_blocking = false) override;
  void to(Device device, bool non_blocking = false) override;
  void save(serialize::OutputArchive& archive) const override;
  void load(serialize::InputArchive& archive) override;
  void pretty_print(std::ostream& stream) const override;

 protected:
  explicit Wrapper(std::shared_ptr<nn::Module> wrapped);

  const std::shared_ptr<nn::Module>& wrapped() const { return wrapped_; }

 private:
  std::shared_ptr<nn::Module> wrapped_;
};

/// A `Base` that knows its module's class.
template <class Impl, class Base>
class Wrapping : public Base {
 public:
  template <class Options>
  Wrapping(std::shared_ptr<Impl> module, const Options& options)
      : Base(std::move(module), options) {}

  Impl& module() const { return nn::detail::downcast<Impl>(*this->wrapped()); }

  template <class... Args>
  auto forward(Args&&... arguments) {
    std::optional<decltype(module().forward(std::forward<Args>(arguments)...))> result;
    this->around_forward([&] { result = module().forward(std::forward<Args>(arguments)...); });
    return *std::move(result);
  }
  auto forward(std::initializer_list<Tensor> inputs)
    requires requires(Impl& impl) { impl.forward(std::vector<Tensor>()); }
  {
    return forward(std::vector<Tensor>(inputs));
  }
};

}  // namespace rush::distributed::detail
