// Where a model's time goes, for `bench --profile` and `--trace`.
#pragma once

#include <rushlight/model.h>

#include "layout.h"
#include "runtime/profiler.h"

namespace rush::cli {

struct Recording {
  struct Run {
    double start;
    double duration;
    std::vector<Profiler::Event> events;
  };

  std::vector<Profiler::Site> sites;
  std::vector<Run> runs;
};

/// Fewer than `runs` if they have very many steps.
Recording record_runs(const Model& model, const NamedTensors& inputs, int runs);

/// Time by step and by operator, against limits that it measures now.
Report describe_profile(const Recording& recording);

/// In the JSON trace event format, which Perfetto opens.
void write_trace(const Recording& recording, const std::string& path);

}  // namespace rush::cli
