#include <cxxabi.h>

#include <cstdlib>
#include <memory>

#include "core/os/call_stack.h"

namespace rush::os {

std::string demangle(const char* symbol) {
  const std::unique_ptr<char, void (*)(void*)> name(
      abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
  return name != nullptr ? name.get() : symbol;
}

}  // namespace rush::os
