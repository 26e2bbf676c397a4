#include "gpu/cuda_handles.h"

namespace rush::cuda {
namespace {

CUDAStream confined_stream(int64_t most, DeviceIndex device, int64_t& granted) {
  check<ValueError>(most >= 1 && most <= INT32_MAX, "a green context cannot have {} SMs", most);
  const ConfinedStream confined =
      accelerator().confined_stream(checked_index(device), static_cast<int>(most));
  granted = confined.multiprocessors;
  return external(confined.stream);
}

}  // namespace

bool CUDAStream::query() const {
  if (!accelerator().is_idle(internal(*this))) return false;
  accelerator().throw_recorded_fault(device_);
  return true;
}

void CUDAStream::synchronize() const { accelerator().synchronize(internal(*this)); }

void CUDAStream::wait_stream(const CUDAStream& other) const {
  order_after(accelerator(), internal(*this), internal(other));
}

CUDAStream getStreamFromPool(bool is_high_priority, DeviceIndex device) {
  return external(accelerator().pooled_stream(checked_index(device), is_high_priority));
}

CUDAStream getStreamFromExternal(CUstream_st* stream, DeviceIndex device) {
  return {stream, checked_index(device)};
}

CUDAStream getDefaultCUDAStream(DeviceIndex device) {
  return getStreamFromExternal(nullptr, device);
}

CUDAStream getCurrentCUDAStream(DeviceIndex device) {
  return external(accelerator().current(checked_index(device)));
}

void setCurrentCUDAStream(CUDAStream stream) { accelerator().make_current(internal(stream)); }

CUDAStreamGuard::CUDAStreamGuard(CUDAStream stream)
    : device_(stream.device_index()), replaced_(getCurrentCUDAStream()) {
  setCurrentCUDAStream(stream);
}

CUDAStreamGuard::~CUDAStreamGuard() { setCurrentCUDAStream(replaced_); }

CUDAEvent::CUDAEvent(unsigned flags) : is_timed_((flags & kUntimed) == 0) {
  // `cudaEventBlockingSync` only chooses how a thread waits.
  constexpr unsigned kBlocking = 1;
  check<ValueError>((flags & ~(kUntimed | kBlocking)) == 0,
                    "an event is kTimed or kUntimed, but got the flags {}", flags);
}

CUDAEvent& CUDAEvent::operator=(CUDAEvent&& other) noexcept {
  std::swap(event_, other.event_);
  std::swap(device_, other.device_);
  std::swap(is_timed_, other.is_timed_);
  return *this;
}

CUDAEvent::~CUDAEvent() {
  if (isCreated()) accelerator().destroy_event(event_);
}

void CUDAEvent::record(const CUDAStream& stream) {
  if (!isCreated()) {
    event_ = static_cast<CUevent_st*>(accelerator().create_event(stream.device_index(), is_timed_));
    device_ = stream.device_index();
  }
  check<ValueError>(stream.device_index() == device_,
                    "an event of {} cannot be recorded on {}. Use one event for each device.",
                    Device(kCUDA, device_), stream.device());
  accelerator().record(event_, internal(stream));
}

void CUDAEvent::block(const CUDAStream& stream) const {
  if (isCreated()) accelerator().wait_in_stream(internal(stream), event_);
}

bool CUDAEvent::query() const {
  if (!isCreated()) return true;
  if (!accelerator().has_happened(event_)) return false;
  accelerator().throw_recorded_fault(device_);
  return true;
}

void CUDAEvent::synchronize() const {
  if (!isCreated()) return;
  accelerator().wait_for(event_);
  accelerator().throw_recorded_fault(device_);
}

float CUDAEvent::elapsed_time(const CUDAEvent& end) const {
  check<ValueError>(is_timed_ && end.is_timed_, "both events must be made with timing enabled");
  check<ValueError>(isCreated() && end.isCreated() && device_ == end.device_,
                    "both events must have been recorded, on one device");
  check(query() && end.query(), "both events must be past. Synchronize the later one first.");
  return accelerator().milliseconds_between(event_, end.event_);
}

GreenContext::GreenContext(int64_t num_sms, DeviceIndex device)
    : stream_(confined_stream(num_sms, device, num_sms_)) {}

std::unique_ptr<GreenContext> GreenContext::create(uint32_t num_sms,
                                                   std::optional<uint32_t> device) {
  return std::make_unique<GreenContext>(num_sms, checked_index(device ? int64_t{*device} : -1));
}

void GreenContext::set_context() {
  check(!replaced_, "this green context is already set. Call pop_context() first.");
  const CUDAStream outer = getCurrentCUDAStream(stream_.device_index());
  stream_.wait_stream(outer);
  replaced_device_ = current_device();
  set_device(stream_.device_index());
  setCurrentCUDAStream(stream_);
  replaced_ = outer;
}

void GreenContext::pop_context() {
  check(replaced_ && getCurrentCUDAStream(stream_.device_index()) == stream_,
        "this green context is not the current one. Pop the one that this thread set last.");
  replaced_->wait_stream(stream_);
  setCurrentCUDAStream(*std::exchange(replaced_, std::nullopt));
  set_device(replaced_device_);
}

}  // namespace rush::cuda
