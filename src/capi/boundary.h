#pragma once

// What every function of the C API does on its way in and out.

#include <rushlight/c_api.h>
#include <rushlight/detail/function_ref.h>
#include <rushlight/tensor.h>

namespace rush::capi {

/// Turns whatever `work` throws into a status, and this thread's message.
RushStatus status_of(detail::FunctionRef<void()> work);

[[noreturn]] void fail_null(const char* argument);

template <class T>
T& required(T* pointer, const char* argument) {
  if (pointer == nullptr) fail_null(argument);
  return *pointer;
}

inline const char* required_text(const char* text, const char* argument) {
  return &required(text, argument);
}

template <class T>
ArrayRef<T> required_array(const T* items, size_t count, const char* argument) {
  return count == 0 ? ArrayRef<T>() : ArrayRef<T>(&required(items, argument), count);
}

void copy_options(void* own, size_t own_size, const void* given);

/// The caller's struct may be of an older or newer release. What it lacks is zero.
template <class Options>
Options read_options(const Options* given) {
  Options options{};
  if (given != nullptr) copy_options(&options, sizeof options, given);
  return options;
}

/// A view of the caller's memory.
Tensor view_of(const RushTensor& description);

/// Writes to `places` only if all can be lent. An undefined tensor becomes null.
void lend_all(ArrayRef<Tensor> tensors, RushManagedTensor** places);

}  // namespace rush::capi
