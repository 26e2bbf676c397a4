#include "core/os/shared_library.h"

#include "core/check.h"
#include "core/os/folder.h"
#include "core/os/windows/system.h"

namespace rush::os {

SharedLibrary::SharedLibrary(const std::string& name) {
  check<FileError>(!name.empty(), "the name of the library is empty");
  handle_ = LoadLibraryW(widened(name).c_str());
  if (handle_ == nullptr) fail<FileError>("cannot load the library: {}", last_error());
}

std::string SharedLibrary::beside_rushlight(const std::string& name) {
  static const char kMarker = 0;
  return folder_of(path_of(module_at(&kMarker))) + name;
}

void* SharedLibrary::find(const char* symbol) const {
  return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(handle_), symbol));
}

}  // namespace rush::os
