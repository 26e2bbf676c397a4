#pragma once

#include <random>
#include <string>

namespace rush::testing {

/// Changes one whole value of the JSON in `text`, so that it still parses: to another value of the
/// same key, to an extreme number, or by dropping or repeating it in its list.
void mutate_json(std::string& text, std::minstd_rand& random);

}  // namespace rush::testing
