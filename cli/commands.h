// The commands of the `rushlight` program. Each returns what to print, or throws.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <rushlight/model.h>

namespace rush::cli {

enum class GraphStage { Exported, Optimised };

struct Request {
  std::string file;
  std::vector<std::string> inputs;
  std::string output;
  std::vector<std::string> plugins;
  LoadOptions load;
  int runs = 20;
  bool json = false;
  bool profile = false;
  std::optional<std::string> trace;
  std::optional<GraphStage> graph;
  bool dot = false;
};

std::string run(const Request& request);
std::string bench(const Request& request);
std::string inspect(const Request& request);
std::string devices(const Request& request);

}  // namespace rush::cli
