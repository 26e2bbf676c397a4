#pragma once

#include <string>
#include <vector>

namespace rush::os {

/// The folders of the Linux control groups whose limits on "cpu" or "memory" bind this process. It
/// reads /proc below `root`.
std::vector<std::string> cgroup_folders(const std::string& controller,
                                        const std::string& root = "");

}  // namespace rush::os
