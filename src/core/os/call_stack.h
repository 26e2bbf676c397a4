#pragma once

#include <string>

namespace rush::os {

/// The frames of this thread's stack that lie outside this library, innermost first, a line each:
/// the file and offset that `addr2line` takes, and the function if its name is exported.
std::string callers_of_library();

/// A C++ symbol or `typeid` name as the source spells it. Any other text stays as it is.
std::string demangle(const char* symbol);

}  // namespace rush::os
