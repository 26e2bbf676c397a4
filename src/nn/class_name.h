#pragma once

#include <string>
#include <typeinfo>

namespace rush::nn {

/// The name of a type as source code spells it. It lives as long as the process.
const std::string& class_name(const std::type_info& type);

}  // namespace rush::nn
