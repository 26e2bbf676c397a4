#pragma once

#include <string>

namespace rush::os {

/// A library that is loaded at run time. It stays for the life of the process, because pointers
/// to its functions do, and its symbols do not stand in for those of other libraries.
class SharedLibrary {
 public:
  /// A name without a slash is looked for where the dynamic linker looks. Throws a `FileError` that
  /// gives the cause; the caller adds the name as context.
  explicit SharedLibrary(const std::string& name);

  /// The path of the file `name` in the folder that Rushlight's own library was loaded from.
  static std::string beside_rushlight(const std::string& name);

  /// Throws if the library uses a copy of Rushlight other than this one, which would share no
  /// operator, allocator or thread with it.
  void check_shares_rushlight() const;

  /// Null if neither the library nor those that it depends on have the symbol.
  void* find(const char* symbol) const;

 private:
  void* handle_;
};

}  // namespace rush::os
