#include "capi/boundary.h"

#include <algorithm>
#include <cstring>
#include <new>
#include <typeinfo>

#include <rushlight/run_options.h>

#include "capi/dlpack.h"
#include "core/check.h"
#include "core/os/per_thread.h"

namespace rush::capi {
namespace {

struct LastError {
  std::string message;
};

// It points to the last error's message, unless there was no memory for that.
constinit thread_local const char* last_message = "";

template <class... Kinds>
bool is_any(const std::exception& error) {
  return (... || (dynamic_cast<const Kinds*>(&error) != nullptr));
}

RushStatus code_of(const std::exception& error) {
  if (is_any<ValueError, TypeError, IndexError>(error)) return RUSH_INVALID_ARGUMENT;
  if (is_any<NotImplementedError>(error)) return RUSH_NOT_IMPLEMENTED;
  if (is_any<OutOfMemoryError, std::bad_alloc>(error)) return RUSH_OUT_OF_MEMORY;
  if (is_any<FileError>(error)) return RUSH_FILE_ERROR;
  return is_any<CancelledError>(error) ? RUSH_CANCELLED : RUSH_ERROR;
}

void keep_message(const char* message) try {
  last_message = os::per_thread<LastError>().message.assign(message).c_str();
} catch (const std::bad_alloc&) {
  last_message = "out of memory";
}

}  // namespace

RushStatus status_of(detail::FunctionRef<void()> work) try {
  work();
  return RUSH_OK;
} catch (const std::exception& error) {
  keep_message(is_any<std::bad_alloc>(error) ? "out of memory" : error.what());
  return code_of(error);
} catch (...) {
  // A cancelled thread unwinds with a foreign exception, which must go on.
  if (!std::current_exception()) throw;
  keep_message("a custom operator threw something that is not a std::exception");
  return RUSH_ERROR;
}

void fail_null(const char* argument) { fail<ValueError>("the argument {} is null", argument); }

void copy_options(void* own, size_t own_size, const void* given) {
  constexpr size_t kMostBytes = 4096;
  const size_t size = *static_cast<const size_t*>(given);
  check<ValueError>(size >= sizeof size && size <= kMostBytes,
                    "the options' struct_size is {}. Set it to the struct's sizeof.", size);
  const auto* bytes = static_cast<const unsigned char*>(given);
  const size_t known = std::min(size, own_size);
  check<NotImplementedError>(
      std::all_of(bytes + known, bytes + size, [](unsigned char byte) { return byte == 0; }),
      "an option is set that Rushlight {} does not know. Use the release that the program was "
      "built with.",
      rush_version());
  std::memcpy(own, given, known);
}

Tensor view_of(const RushTensor& description) try {
  const dlpack::Foreign foreign(description);
  if (const char* obstacle = foreign.obstacle()) {
    fail<ValueError>("the tensor {}. Copy it first.", obstacle);
  }
  return Tensor(foreign.borrow());
} catch (const Error& error) {
  // Impossible sizes are the caller's mistake too.
  if (typeid(error) == typeid(Error)) throw ValueError(error.msg());
  throw;
}

void lend_all(ArrayRef<Tensor> tensors, RushManagedTensor** places) {
  std::vector<std::unique_ptr<RushManagedTensor, void (*)(RushManagedTensor*)>> loans;
  loans.reserve(tensors.size());
  for (const Tensor& tensor : tensors) {
    loans.emplace_back(
        tensor.defined() ? dlpack::lend(tensor.contiguous(), dlpack::versioned_terms()) : nullptr,
        rush_tensor_free);
  }
  for (size_t i = 0; i < loans.size(); ++i) places[i] = loans[i].release();
}

}  // namespace rush::capi

const char* rush_last_error() { return rush::capi::last_message; }

void rush_tensor_free(RushManagedTensor* tensor) {
  if (tensor != nullptr && tensor->deleter != nullptr) tensor->deleter(tensor);
}
