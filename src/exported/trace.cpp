#include <rushlight/autocast.h>
#include <rushlight/autograd/grad_mode.h>
#include <rushlight/exported/trace.h>
#include <rushlight/ops/allclose.h>

#include "exported/recorder.h"
#include "io/pt2/program_text.h"
#include "io/pt2/writer.h"
#include "io/torch_save_writer.h"

namespace rush {
namespace {

/// The default generator's state comes back when this goes.
class SameRandomNumbers {
 public:
  SameRandomNumbers() = default;
  SameRandomNumbers(const SameRandomNumbers&) = delete;
  SameRandomNumbers& operator=(const SameRandomNumbers&) = delete;
  ~SameRandomNumbers() { default_generator().set_state(state_); }

 private:
  Tensor state_ = default_generator().get_state();
};

std::vector<Tensor> copies_of(const std::vector<Tensor>& tensors) {
  std::vector<Tensor> copies;
  for (const Tensor& tensor : tensors)
    copies.push_back(tensor.defined() ? tensor.detach().clone() : Tensor());
  return copies;
}

/// As PyTorch saves them: (args, kwargs).
std::string saved_arguments(const std::vector<Tensor>& inputs) {
  using Kind = io::SavedValue::Kind;
  io::SavedValue positional{.kind = Kind::Tuple};
  for (const Tensor& input : inputs) positional.append({.plain = IValue(input)});
  io::SavedValue arguments{.kind = Kind::Tuple};
  arguments.append(std::move(positional));
  arguments.append({.kind = Kind::Dict});
  std::string bytes;
  io::write_torch_save([&](std::string_view part) { bytes += part; }, arguments);
  return bytes;
}

struct Recording {
  std::string archive;
  std::vector<Tensor> outputs;
};

Recording record(const nn::Module& module, const TracedFunction& forward,
                 const std::vector<Tensor>& examples) {
  const SameRandomNumbers same_random_numbers;
  const std::vector<Tensor> inputs = copies_of(examples);
  exported::Recorder recorder(module, inputs);
  const std::vector<Tensor> outputs = forward(inputs);
  const ExportedProgram program = recorder.finish(outputs);
  // An output may be a buffer, which is about to get its earlier elements back.
  Recording recording{.outputs = copies_of(outputs)};
  io::pt2::write_archive(
      [&](std::string_view part) { recording.archive += part; },
      {io::pt2::program_text(program.graph, program.weights), saved_arguments(copies_of(examples))},
      program.weights);
  return recording;
}

bool is_nearly(const Tensor& actual, const Tensor& expected) {
  const ScalarType wide = expected.is_complex() ? kComplexDouble : kDouble;
  return allclose(actual.detach().to(wide), expected.to(wide), 1e-3, 1e-5, /*equal_nan=*/true);
}

/// What `forward` writes through a pointer passes the recorder by. Only a replay can show that.
void check_replay(const Recording& recording, const std::vector<Tensor>& examples) {
  const SameRandomNumbers same_random_numbers;
  const std::vector<Tensor> replayed =
      load_module_from_memory(recording.archive)->forward(copies_of(examples));
  for (size_t i = 0; i < replayed.size(); ++i) {
    check(!replayed[i].defined() || is_nearly(replayed[i], recording.outputs[i]),
          "the recorded operators do not give output {}. Does forward write elements through a "
          "pointer or an accessor? Use operators, or rush::tensor",
          i);
  }
}

}  // namespace

ExportedModule trace_function(const nn::Module& module, const TracedFunction& forward,
                              const std::vector<Tensor>& example_inputs) try {
  for (const Tensor& input : example_inputs) {
    check<ValueError>(input.defined() && input.is_cpu(),
                      "each example input must be a tensor on the CPU");
  }
  // This turns gradients on, so that the calls which `forward` makes without them stand out.
  const InferenceMode no_inference(false);
  const autocast::Guard no_autocast(DeviceType::CPU, std::nullopt, false);
  const Recording recording = record(module, forward, example_inputs);
  check_replay(recording, example_inputs);
  return load_module_from_memory(recording.archive);
} catch (Error& error) {
  error.add_context("tracing " + module.name());
  throw;
}

}  // namespace rush
