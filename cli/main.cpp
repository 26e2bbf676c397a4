#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <charconv>
#include <csignal>
#include <cstdio>

#include <rushlight/library.h>
#include <rushlight/parallel.h>

#include "commands.h"
#include "core/text.h"
#include "core/thread_pool.h"
#include "io/tensor_file.h"
#include "runtime/load_checks.h"

namespace rush::cli {
namespace {

enum ExitStatus { kSuccess = 0, kFailure = 1, kWrongUsage = 2 };

constexpr int kMaxRuns = 10'000'000;

constexpr char kAboutInputs[] =
    "An INPUT is FILE.npy in order, NAME=FILE.npy, or one .npz or .safetensors file keyed by\n"
    "input name. With none, the example inputs stored in the model are used.";

void report(std::string_view message) {
  std::string text = "rushlight: ";
  for (size_t start = 0; start <= message.size();) {
    const size_t end = std::min(message.find('\n', start), message.size());
    text += escaped(message.substr(start, end - start)) + '\n';
    start = end + 1;
  }
  std::fputs(text.c_str(), stderr);
}

int parse_count(const std::string& text, int most) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  check(error == std::errc() && *end == '\0' && count >= 1 && count <= most,
        "expected a whole number from 1 to {}, but got {}", most, rush::quoted(text));
  return count;
}

Device parse_device(const std::string& text) {
  const std::string type = text.substr(0, text.find(':'));
  check(type == "cpu" || type == "cuda" || type == "vulkan",
        "expected cpu, cuda or vulkan, but got {}", rush::quoted(text));
  return text;
}

GraphStage parse_stage(const std::string& text) {
  if (text == "exported") return GraphStage::Exported;
  check(text == "optimised" || text == "optimized", "expected exported or optimised, but got {}",
        rush::quoted(text));
  return GraphStage::Optimised;
}

struct Option {
  const char* names;
  const char* value;
  const char* help;
  /// An error from it is wrong usage.
  std::function<void(const std::string&)> take;
};

CLI::Option* add(CLI::App& command, const Option& option) {
  const auto take = [option](const std::string& text) {
    try {
      option.take(text);
    } catch (const Error& error) {
      throw CLI::ValidationError(option.names, error.what());
    }
  };
  return command.add_option_function<std::string>(option.names, take, option.help)
      ->type_name(option.value);
}

/// They may stand before the command's name or after it.
void add_load_options(CLI::App& command, LoadOptions& load) {
  add(command, {"--device", "NAME", "cpu (the default), cuda or vulkan",
                [&](auto& text) { load.device = parse_device(text); }});
  add(command, {"--threads", "N", "The most threads to use (default: the cores available)",
                [&](auto& text) { load.threads = parse_count(text, kMaxThreads); }});
  add(command, {"--precision", "NAME", "fp32, bf16, fp16, int8 or int4 (default: as exported)",
                [&](auto& text) { load.precision = parse_precision(text); }});
  add(command, {"--model", "NAME", "Which model to use, of several in the archive",
                [&](auto& text) { load.model_name = text; }});
  command.add_flag_callback(
      "--allow-cpu-fallback", [&] { load.allow_cpu_fallback = true; },
      "Run on the CPU what a Vulkan device has no kernel for");
  add(command, {"--disable", "PASS", "Leave out an optimisation; may be repeated",
                [&](auto& name) { load.disabled_passes.push_back(name); }})
      ->trigger_on_parse();
}

CLI::App& add_model_command(CLI::App& program, const char* name, const char* help,
                            Request& request) {
  CLI::App& command = *program.add_subcommand(name, help)->footer(kAboutInputs);
  command.add_option("MODEL", request.file, "A .pt2 file from torch.export.save")
      ->required()
      ->type_name("");
  command.add_option("INPUT", request.inputs, "See below")->type_name("");
  return command;
}

void add_commands(CLI::App& program, Request& request) {
  CLI::App& run = add_model_command(program, "run", "Run a model once", request);
  add(run, {"-o,--output", "FILE",
            "Save the outputs as output_0, output_1, ... in a .safetensors, .npz or .npy file",
            [&](auto& path) {
              io::kind_to_write(path);
              request.output = path;
            }});

  CLI::App& bench = add_model_command(program, "bench", "Time a model", request);
  add(bench, {"--runs", "N", "How many runs to time, after warming up (default: 20)",
              [&](auto& text) { request.runs = parse_count(text, kMaxRuns); }});
  bench.add_flag_callback(
      "--profile", [&] { request.profile = true; },
      "Also time each step, against this machine's limits");
  add(bench, {"--trace", "FILE", "Save the steps' times as a JSON trace, which Perfetto opens",
              [&](auto& path) { request.trace = path; }});

  CLI::App& inspect = *program.add_subcommand("inspect", "Describe a model or a file of tensors");
  inspect.add_option("FILE", request.file, "A .pt2, .safetensors, .npz, .npy or torch.save file")
      ->required()
      ->type_name("");

  CLI::App& devices = *program.add_subcommand("devices", "List the devices of every back end");

  for (CLI::App* command : {&bench, &inspect, &devices}) {
    command->add_flag_callback("--json", [&] { request.json = true; }, "Print JSON");
  }
  CLI::Option* graph =
      add(inspect, {"--graph", "STAGE", "List the model's graph: exported or optimised",
                    [&](auto& text) { request.graph = parse_stage(text); }})
          ->excludes("--json");
  inspect.add_flag_callback(
             "--dot", [&] { request.dot = true; }, "Draw that graph, for Graphviz")
      ->needs(graph);
  for (CLI::App* command : {&program, &run, &bench, &inspect}) {
    add_load_options(*command, request.load);
    add(*command, {"--plugin", "FILE", "Load a shared library of custom operators; may be repeated",
                   [&](auto& path) { request.plugins.push_back(path); }})
        ->trigger_on_parse();
  }
}

std::string execute(const std::string& command, const Request& request) {
  if (request.load.threads > 0) set_num_threads(request.load.threads);
  for (const std::string& path : request.plugins) load_library(path);
  if (command == "run") return run(request);
  if (command == "devices") return devices(request);
  return command == "bench" ? bench(request) : inspect(request);
}

int main(int argc, char** argv) {
  Request request;
  CLI::App program("Runs models that PyTorch exported with torch.export.", "rushlight");
  // Or on Windows a path that starts with a slash would be an option.
  program.allow_windows_style_options(false);
  program.set_version_flag("--version", "rushlight " RUSH_VERSION);
  program.require_subcommand(0, 1);
  add_commands(program, request);
  try {
    program.parse(argc, argv);
    if (program.get_subcommands().empty())
      throw CLI::RequiredError("A command (run, bench, inspect or devices)");
  } catch (const CLI::Success& success) {
    return program.exit(success);
  } catch (const CLI::ParseError& error) {
    const auto given = program.get_subcommands();
    report(format_message("{}\nSee 'rushlight {}--help'.", escaped(error.what()),
                          given.empty() ? "" : given[0]->get_name() + " "));
    return kWrongUsage;
  }

  const std::string text = execute(program.get_subcommands()[0]->get_name(), request);
  check(std::fputs(text.c_str(), stdout) >= 0 && std::fflush(stdout) == 0,
        "cannot write to standard output");
  return kSuccess;
}

}  // namespace
}  // namespace rush::cli

int main(int argc, char** argv) {
  using rush::cli::report;
#ifdef SIGXFSZ
  // Past a limit on file size, a write should fail and be cleaned up, not kill the program.
  std::signal(SIGXFSZ, SIG_IGN);
#endif
  rush::set_warning_handler([](const std::string& message) { report("warning: " + message); });
  try {
    return rush::cli::main(argc, argv);
  } catch (const std::bad_alloc&) {
    report("out of memory");
  } catch (const std::exception& error) {
    report(error.what());
  }
  return rush::cli::kFailure;
}
