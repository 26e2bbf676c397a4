#pragma once

#include <rushlight/model.h>

#include "runtime/executable.h"
#include "runtime/model_interface.h"

namespace rush::detail {

/// What a `Model`, its copies and its sessions share.
class ModelImpl : public ModelInterface {
 public:
  ModelImpl(std::string_view source, ExportedProgram program, const LoadOptions& options);

  /// Without `state`, from a fresh one.
  std::vector<Tensor> run(const std::vector<Tensor>& arguments, const Stack* state,
                          const RunOptions& options) const;

  int threads;
  Executable executable;
};

/// What `load_model` wraps.
std::shared_ptr<ModelImpl> load_model_impl(const std::string& path, const LoadOptions& options);

}  // namespace rush::detail
