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

void* SharedLibrary::find(const char* symbol) const { return dlsym(handle_, symbol); }

}  // namespace rush::os
