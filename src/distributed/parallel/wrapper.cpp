#include <rushlight/distributed/wrapper.h>

#include "core/check.h"

namespace rush::distributed::detail {
namespace {

const nn::Module& present(const std::shared_ptr<nn::Module>& module) {
  check<ValueError>(module != nullptr, "expected a module to wrap, but got a null pointer");
  return *module;
}

}  // namespace

Wrapper::Wrapper(std::shared_ptr<nn::Module> wrapped)
    : Module(present(wrapped)), wrapped_(std::move(wrapped)) {}

void Wrapper::train(bool on) { wrapped_->train(on); }
bool Wrapper::is_training() const noexcept { return wrapped_->is_training(); }

void Wrapper::to(Device device, ScalarType dtype, bool non_blocking) {
  wrapped_->to(device, dtype, non_blocking);
}
void Wrapper::to(ScalarType dtype, bool non_blocking) { wrapped_->to(dtype, non_blocking); }
void Wrapper::to(Device device, bool non_blocking) { wrapped_->to(device, non_blocking); }

void Wrapper::save(serialize::OutputArchive& archive) const { wrapped_->save(archive); }
void Wrapper::load(serialize::InputArchive& archive) { wrapped_->load(archive); }
void Wrapper::pretty_print(std::ostream& stream) const { wrapped_->pretty_print(stream); }

}  // namespace rush::distributed::detail
