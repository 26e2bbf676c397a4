// What models, sessions and exported modules have in common.
#pragma once

#include <string>
#include <vector>

#include <rushlight/tensor.h>

#include "lock.h"
#include "values.h"

namespace rush::python {

inline std::string_view view_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

inline std::string encoded_path(nb::handle path) {
  return std::string(view_of(nb::bytes(nb::module_::import_("os").attr("fsencode")(path))));
}

template <class Runner>
nb::list run_flat(Runner& runner, const nb::list& objects) {
  std::vector<Tensor> inputs;
  for (const nb::handle object : objects) inputs.emplace_back(to_tensor(object));
  std::vector<Tensor> outputs;
  {
    const Unlocked unlocked;
    outputs = runner.run(inputs);
  }
  flush_warnings();
  nb::list results;
  for (const Tensor& output : outputs) results.append(to_python(TensorBase(output)));
  return results;
}

}  // namespace rush::python
