#pragma once

#include <functional>

#include "text/settings.h"

namespace rush::text {

/// Rewrites text before it is split: case, accents, spaces and so on.
class Normalizer {
 public:
  using Step = std::function<std::string(std::string_view)>;

  explicit Normalizer(const std::optional<Json>& settings);

  std::string operator()(std::string_view text) const;
  bool does_nothing() const { return steps_.empty(); }

 private:
  std::vector<Step> steps_;
};

}  // namespace rush::text
