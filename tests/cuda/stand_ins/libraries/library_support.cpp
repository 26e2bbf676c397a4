#include "cuda/stand_ins/libraries/library_support.h"

#include <bit>
#include <cstring>
#include <map>
#include <mutex>

#include <rushlight/scalar_type.h>

namespace rush::simulator {
namespace {

std::mutex events_mutex;
std::map<std::string, int> events;

int device_now() {
  int device = 0;
  cudaGetDevice(&device);
  return device;
}

// Calls `body` with a value of the element type.
template <class Body>
auto with_type(cudaDataType type, const Body& body) {
  switch (type) {
    case CUDA_R_8I:
      return body(int8_t{});
    case CUDA_R_32I:
      return body(int32_t{});
    case CUDA_R_16F:
      return body(Half{});
    case CUDA_R_16BF:
      return body(BFloat16{});
    case CUDA_R_32F:
      return body(float{});
    case CUDA_R_64F:
      return body(double{});
    case CUDA_C_32F:
      return body(std::complex<float>{});
    case CUDA_C_64F:
      return body(std::complex<double>{});
    default:
      fail("the stand-ins know no data type " + std::to_string(type));
  }
}

}  // namespace

int times_of(const std::string& event) {
  const std::lock_guard lock(events_mutex);
  return events[event];
}

void record(const std::string& event) {
  const std::lock_guard lock(events_mutex);
  ++events[event];
}

LibraryControls& library_controls() {
  static LibraryControls controls;
  return controls;
}

void require(bool condition, const char* rule) {
  if (!condition) fail(std::string("a library's rule is broken: ") + rule);
}

void require_memory(const char* name, const void* data, size_t bytes, size_t alignment) {
  if (bytes == 0) return;
  if (!is_device_memory(data, bytes))
    fail(std::string(name) + " must be " + std::to_string(bytes) + " bytes of the device's memory");
  if (reinterpret_cast<uintptr_t>(data) % alignment != 0)
    fail(std::string(name) + " must be aligned to " + std::to_string(alignment) + " bytes");
}

LibraryHandle::LibraryHandle() : device_(device_now()) {}

void LibraryHandle::require_current() const {
  require(device_now() == device_, "a handle or a plan is used on the device that it was made on");
}

void LibraryHandle::run(std::function<void()> work) const {
  require_current();
  require(enqueue(stream, std::move(work)) == cudaSuccess, "the stream takes work");
}

size_t size_of(cudaDataType type) {
  return with_type(type, [](auto element) { return sizeof element; });
}

Number read_element(const void* data, cudaDataType type, int64_t index) {
  return with_type(type, [&]<class T>(T) -> Number {
    const T value = static_cast<const T*>(data)[index];
    if constexpr (std::is_class_v<T> && !ComplexNumber<T>) {
      return static_cast<float>(value);
    } else {
      return Number(value);
    }
  });
}

void write_element(void* data, cudaDataType type, int64_t index, Number value) {
  with_type(type, [&]<class T>(T) {
    T& element = static_cast<T*>(data)[index];
    if constexpr (ComplexNumber<T>) {
      element = T(value);
    } else if constexpr (std::is_class_v<T>) {
      element = T(static_cast<float>(value.real()));
    } else {
      element = static_cast<T>(value.real());
    }
  });
}

Number rounded_to(cudaDataType type, Number value) {
  Number room;
  write_element(&room, type, 0, value);
  return read_element(&room, type, 0);
}

double rounded_to_tf32(double value) {
  constexpr uint32_t kDroppedBits = (1U << 13) - 1;
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::isfinite(value) ? std::bit_cast<float>((bits + kDroppedBits / 2) & ~kDroppedBits)
                              : value;
}

void spoil(void* data, size_t bytes) {
  if (bytes > 0) std::memset(data, 0xFF, bytes);
}

}  // namespace rush::simulator
