#pragma once

#include <set>
#include <string>

namespace rush::testing {

/// Those with a CPU kernel and no composite, that the tested GPU has no kernel for.
std::set<std::string> operators_without_a_kernel();

}  // namespace rush::testing
