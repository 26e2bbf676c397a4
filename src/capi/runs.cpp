// Running models and sessions.

#include <algorithm>
#include <type_traits>

#include "capi/boundary.h"
#include "capi/handles.h"
#include "core/check.h"
#include "core/overlap.h"
#include "core/text.h"
#include "runtime/finish_work.h"

namespace rush::capi {
namespace {

// Errors name the input or output.
template <class Work>
auto for_value(const char* kind, const TensorInfo& value, const Work& work) try {
  return work();
} catch (Error& error) {
  error.add_context(format_message("{} {}", kind, rush::quoted(value.name)));
  throw;
}

std::vector<Tensor> run_on(const RushModel& handle, const std::vector<Tensor>& inputs,
                           const RunOptions& options) {
  return handle.model.run(inputs, options);
}

std::vector<Tensor> run_on(RushSession& handle, const std::vector<Tensor>& inputs,
                           const RunOptions& options) {
  return handle.session.run(inputs, options);
}

// One run's arguments, checked before a session's state changes.
template <class Handle>
class Run {
 public:
  Run(Handle* handle, const RushTensor* inputs, size_t input_count, size_t output_count,
      const RushRunOptions* options)
      : handle_(required(handle, std::is_const_v<Handle> ? "model" : "session")),
        options_(read_options(options)) {
    const Model& model = handle_.model;
    check<ValueError>(input_count == model.inputs().size(), "the model takes {} inputs, but got {}",
                      model.inputs().size(), input_count);
    check<ValueError>(output_count == model.outputs().size(),
                      "the model gives {} outputs, but there is room for {}",
                      model.outputs().size(), output_count);
    check<NotImplementedError>(options_.outputs_on_device == 0 || !handle_.device.is_vulkan(),
                               "a Vulkan device's memory cannot be shared. Leave outputs_on_device "
                               "at 0.");
    for (const RushTensor& input : required_array(inputs, input_count, "inputs")) {
      inputs_.push_back(
          for_value("input", model.inputs()[inputs_.size()], [&] { return view_of(input); }));
    }
  }

  void lend_outputs(RushManagedTensor** places) const {
    required_array(places, handle_.model.outputs().size(), "outputs");
    std::vector<Tensor> outputs = results();
    for (Tensor& output : outputs) {
      if (!output.defined()) continue;
      // The caller's inputs need not outlive the call.
      const auto is_viewed = [&](const Tensor& input) { return output.is_alias_of(input); };
      if (std::ranges::any_of(inputs_, is_viewed)) output = output.clone();
      output = options_.outputs_on_device != 0 ? output.contiguous() : output.cpu();
    }
    finish_work(handle_.device);
    lend_all(outputs, places);
  }

  void write_outputs(const RushTensor* descriptions) const {
    const std::vector<TensorInfo>& infos = handle_.model.outputs();
    std::vector<Tensor> targets;
    for (const RushTensor& description : required_array(descriptions, infos.size(), "outputs")) {
      const TensorInfo& info = infos[targets.size()];
      const bool is_left_out = description.data == nullptr && description.dtype.bits == 0;
      targets.push_back(is_left_out ? Tensor() : for_value("output", info, [&] {
        return target_of(description, info);
      }));
    }
    std::vector<Tensor> outputs = results();
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (!targets[i].defined()) continue;
      for_value("output", infos[i], [&] {
        check<ValueError>(targets[i].sizes() == outputs[i].sizes(),
                          "it has the shape {}, but your tensor has {}", outputs[i].sizes(),
                          targets[i].sizes());
      });
      // A target may be an input's memory, which we know only by its address.
      const auto is_viewed = [&](const Tensor& input) { return outputs[i].is_alias_of(input); };
      if (std::ranges::any_of(inputs_, is_viewed)) outputs[i] = outputs[i].clone();
    }
    for (size_t i = 0; i < outputs.size(); ++i) {
      if (targets[i].defined()) targets[i].copy_(outputs[i]);
    }
    finish_work(handle_.device);
  }

 private:
  static Tensor target_of(const RushTensor& description, const TensorInfo& info) {
    check<ValueError>(info.dtype != ScalarType::Undefined,
                      "it is None. Leave its tensor all zeros.");
    Tensor target = view_of(description);
    check<TypeError>(target.dtype() == info.dtype, "it is {}, but your tensor is {}", info.dtype,
                     target.dtype());
    check<ValueError>(!overlaps_itself(target), "your tensor's strides repeat its elements");
    return target;
  }

  std::vector<Tensor> results() const {
    std::vector<Tensor> arguments = inputs_;
    std::vector<int64_t> versions;
    for (Tensor& argument : arguments) {
      if (argument.is_cpu()) argument = argument.to(handle_.device);
      versions.push_back(argument._version());
    }
    const RushCancelToken* token = options_.cancel;
    std::vector<Tensor> outputs =
        run_on(handle_, arguments, {.cancel = token == nullptr ? nullptr : &token->is_set});
    for (size_t i = 0; i < arguments.size(); ++i) {
      const bool was_written = arguments[i]._version() != versions[i];
      if (was_written && !arguments[i].is_alias_of(inputs_[i])) inputs_[i].copy_(arguments[i]);
    }
    return outputs;
  }

  Handle& handle_;
  RushRunOptions options_;
  std::vector<Tensor> inputs_;
};

}  // namespace
}  // namespace rush::capi

using namespace rush;
using namespace rush::capi;

RushStatus rush_model_run(const RushModel* model, const RushTensor* inputs, size_t input_count,
                          RushManagedTensor** outputs, size_t output_count,
                          const RushRunOptions* options) {
  return status_of(
      [&] { Run(model, inputs, input_count, output_count, options).lend_outputs(outputs); });
}

RushStatus rush_model_run_into(const RushModel* model, const RushTensor* inputs, size_t input_count,
                               const RushTensor* outputs, size_t output_count,
                               const RushRunOptions* options) {
  return status_of(
      [&] { Run(model, inputs, input_count, output_count, options).write_outputs(outputs); });
}

RushStatus rush_session_run(RushSession* session, const RushTensor* inputs, size_t input_count,
                            RushManagedTensor** outputs, size_t output_count,
                            const RushRunOptions* options) {
  return status_of(
      [&] { Run(session, inputs, input_count, output_count, options).lend_outputs(outputs); });
}

RushStatus rush_session_run_into(RushSession* session, const RushTensor* inputs, size_t input_count,
                                 const RushTensor* outputs, size_t output_count,
                                 const RushRunOptions* options) {
  return status_of(
      [&] { Run(session, inputs, input_count, output_count, options).write_outputs(outputs); });
}

RushStatus rush_session_create(const RushModel* model, RushSession** session) {
  return status_of([&] {
    RushSession*& place = required(session, "session");
    const RushModel& handle = required(model, "model");
    place = new RushSession{handle.model, handle.device, Session(handle.model)};
  });
}

RushStatus rush_session_clone(const RushSession* session, RushSession** clone) {
  return status_of([&] {
    RushSession*& place = required(clone, "clone");
    const RushSession& handle = required(session, "session");
    place = new RushSession{handle.model, handle.device, handle.session.clone()};
  });
}

RushStatus rush_session_reset(RushSession* session) {
  return status_of([&] { required(session, "session").session.reset(); });
}

void rush_session_free(RushSession* session) { delete session; }

RushStatus rush_cancel_token_create(RushCancelToken** token) {
  return status_of([&] {
    RushCancelToken*& place = required(token, "token");
    place = new RushCancelToken;
  });
}

void rush_cancel_token_cancel(RushCancelToken* token) {
  if (token != nullptr) token->is_set = true;
}

void rush_cancel_token_reset(RushCancelToken* token) {
  if (token != nullptr) token->is_set = false;
}

void rush_cancel_token_free(RushCancelToken* token) { delete token; }
