// Writes a .pt2 in the layout that torch.export.load reads.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/tensor_spec.h"
#include "graph/program.h"
#include "io/zip_writer.h"

namespace rush::io::pt2 {

/// All of a model's archive but its tensors.
struct ArchiveParts {
  std::string program_text;
  /// A torch.save file, or nothing.
  std::string example_inputs;
  /// The names and contents of the user's `extra_files`.
  std::vector<std::pair<std::string, std::string>> extra_files{};
};

void write_archive(const ByteSink& sink, const ArchiveParts& parts, ArrayRef<Weight> weights);

/// The JSON that describes a tensor of fixed sizes, which lies where `weight` says.
std::string tensor_record(const ViewSpec& view, const Weight& weight = {});

/// The items, with commas between them.
std::string joined(const std::vector<std::string>& items);

}  // namespace rush::io::pt2
