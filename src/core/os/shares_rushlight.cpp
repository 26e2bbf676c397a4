#include <rushlight/c_api.h>

#include "core/check.h"
#include "core/os/shared_library.h"

namespace rush::os {

void SharedLibrary::check_shares_rushlight() const {
  // Each copy has its own text, whereas a function's address may be that of a program's stub.
  const auto version = reinterpret_cast<decltype(&rush_version)>(find("rush_version"));
  check<NotImplementedError>(
      version == nullptr || version() == rush_version(),
      "the library uses the shared librushlight, but this program has another "
      "copy. Link the program to the shared library, not the static one.");
}

}  // namespace rush::os
