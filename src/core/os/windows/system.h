#pragma once

#define WIN32_LEAN_AND_MEAN
#ifndef NOMINMAX
#define NOMINMAX
#endif
#include <windows.h>

#include <memory>
#include <string>

namespace rush::os {

/// Our text is UTF-8, and the system's is UTF-16.
std::wstring widened(const std::string& text);
std::string narrowed(const std::wstring& text);

/// The system's words for `GetLastError()`.
std::string last_error();

/// Null if `handle` is either of the two values that stand for a failure.
using Handle = std::unique_ptr<void, decltype(&CloseHandle)>;
inline Handle own(HANDLE handle) {
  return {handle == INVALID_HANDLE_VALUE ? nullptr : handle, CloseHandle};
}

/// The program or library that holds `address`, or null.
HMODULE module_at(const void* address);
std::string path_of(HMODULE module);

}  // namespace rush::os
