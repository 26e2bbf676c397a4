#include "core/os/shared_library.h"

#include <dlfcn.h>

#include "core/check.h"
#include "core/text.h"

namespace rush::os {

SharedLibrary::SharedLibrary(const std::string& name) {
  // To dlopen, an empty name means the program itself.
  check<FileError>(!name.empty(), "the name of the library is empty");
  // With lazy binding, a missing symbol would end the process at its first use.
  handle_ = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (handle_ == nullptr) fail<FileError>("cannot load the library: {}", escaped(dlerror()));
}

std::string SharedLibrary::beside_rushlight(const std::string& name) {
  static const char kMarker = 0;
  Dl_info info{};
  const std::string own = dladdr(&kMarker, &info) != 0 ? info.dli_fname : "";
  return own.substr(0, own.rfind('/') + 1) + name;
}

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace rush::os
