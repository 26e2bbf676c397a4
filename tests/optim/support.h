#pragma once

#include <gtest/gtest.h>

#include <sstream>
#include <vector>

#include <rushlight/from_data.h>
#include <rushlight/optim.h>

#include "support/errors.h"

namespace rush::testing {

inline Tensor parameter(const Tensor& values) { return values.detach().clone().requires_grad_(); }

inline double distance(const Tensor& a, const Tensor& b) {
  return a.detach().to(kDouble).sub(b.detach().to(kDouble)).abs().max().item<double>();
}

inline void pass_through_a_file(serialize::OutputArchive& from, serialize::InputArchive& to) {
  std::stringstream file;
  from.save_to(file);
  to.load_from(file);
}

template <class From, class To>
void save_and_load(const From& from, To& to) {
  serialize::OutputArchive output;
  serialize::InputArchive input;
  from.save(output);
  pass_through_a_file(output, input);
  to.load(input);
}

}  // namespace rush::testing
