#include "core/os/process.h"

#include <array>

#include "core/check.h"
#include "core/os/call_stack.h"
#include "core/os/windows/system.h"

namespace rush::os {

// Windows has no fork.
void hold_during_fork(std::mutex& /*mutex*/) {}
void after_fork_in_child(void (* /*handler*/)()) {}

void name_this_thread(const char* name) {
  // Windows has had it since 2016.
  const FARPROC found = GetProcAddress(GetModuleHandleW(L"kernel32.dll"), "SetThreadDescription");
  if (found == nullptr) return;
  using Describe = HRESULT(WINAPI*)(HANDLE, const wchar_t*);
  reinterpret_cast<Describe>(reinterpret_cast<void*>(found))(GetCurrentThread(),
                                                             widened(name).c_str());
}

std::string callers_of_library() {
  constexpr int kMostFrames = 12;
  std::array<void*, 62> frames{};
  const size_t count = CaptureStackBackTrace(0, frames.size(), frames.data(), nullptr);
  const HMODULE own = module_at(reinterpret_cast<const void*>(&callers_of_library));
  std::string text;
  int shown = 0;
  for (size_t i = 0; i < count && shown < kMostFrames; ++i) {
    const HMODULE module = module_at(frames[i]);
    if (module == nullptr || module == own) continue;
    // A return address lies just after its call.
    const auto offset = static_cast<char*>(frames[i]) - 1 - reinterpret_cast<char*>(module);
    text += format_message("  {}+{:#x}\n", path_of(module), offset);
    ++shown;
  }
  return text;
}

}  // namespace rush::os
