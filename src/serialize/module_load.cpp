#include "serialize/module_load.h"

#include <rushlight/autograd/grad_mode.h>

namespace rush::serialize {

void ModuleLoad::run(detail::ArchiveView& view, const Options& options,
                     detail::FunctionRef<void(ModuleLoad&)> body) {
  if (const std::shared_ptr<ModuleLoad> outer = view.load.lock()) return body(*outer);
  const auto load = std::make_shared<ModuleLoad>();
  view.load = load;
  try {
    body(*load);
    const KeyComparison& keys = load->keys_;
    const NamedTensors saved = view.tensors();
    if (keys.has_misfits() || !keys.missing().empty() ||
        (options.refuses_unexpected && !keys.unexpected(saved).empty())) {
      view.refuse(keys.describe_all(saved) + options.advice);
    }
  } catch (...) {
    load->undo();
    throw;
  }
}

void ModuleLoad::take(const detail::ArchiveView& view, const std::string& key, const Tensor& own) {
  const io::SavedValue* value = view.find(key);
  const bool is_tensor = value != nullptr && value->plain.is_tensor();
  const Tensor saved = is_tensor ? Tensor(value->plain.to_tensor()) : Tensor();
  if (!keys_.add(view.path + key, own, saved)) return;
  const NoGradGuard no_grad;
  Tensor before = own.clone();
  own.copy_(saved);
  earlier_.emplace_back(own, std::move(before));
}

void ModuleLoad::undo() const {
  const NoGradGuard no_grad;
  // Backwards, as a tied tensor was written more than once.
  for (auto entry = earlier_.rbegin(); entry != earlier_.rend(); ++entry) {
    entry->first.copy_(entry->second);
  }
}

}  // namespace rush::serialize
