#include "core/os/call_stack.h"

#include <dlfcn.h>
#include <unwind.h>

#include "core/check.h"

namespace rush::os {
namespace {

constexpr int kMostFrames = 12;

struct Walk {
  const void* library;
  std::string text;
  int frames = 0;
};

_Unwind_Reason_Code add_frame(_Unwind_Context* context, void* erased) {
  Walk& walk = *static_cast<Walk*>(erased);
  // A return address lies just after its call.
  const uintptr_t address = _Unwind_GetIP(context) - 1;
  Dl_info info{};
  if (dladdr(reinterpret_cast<void*>(address), &info) == 0 || info.dli_fbase == walk.library) {
    return _URC_NO_REASON;
  }
  walk.text += format_message("  {}+{:#x} {}\n", info.dli_fname,
                              address - reinterpret_cast<uintptr_t>(info.dli_fbase),
                              info.dli_sname != nullptr ? demangle(info.dli_sname) : "");
  return ++walk.frames < kMostFrames ? _URC_NO_REASON : _URC_END_OF_STACK;
}

}  // namespace

std::string callers_of_library() {
  Dl_info own{};
  dladdr(reinterpret_cast<void*>(&add_frame), &own);
  Walk walk{own.dli_fbase};
  _Unwind_Backtrace(add_frame, &walk);
  return walk.text;
}

}  // namespace rush::os
