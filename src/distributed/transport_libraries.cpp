#include "distributed/transport_libraries.h"

#include <filesystem>

#include "core/check.h"
#include "core/os/shared_library.h"
#include "core/text.h"

namespace rush::distributed {
namespace {

struct TransportLibrary {
  const char* file;
  const char* needs;

  std::string path() const { return os::SharedLibrary::beside_rushlight(file); }

  bool is_installed() const {
    std::error_code ignored;
    return std::filesystem::exists(path(), ignored);
  }

  template <class Function>
  Function* find(const char* name) const try {
    check<NotImplementedError>(is_installed(),
                               "it is missing. Build Rushlight where {} is installed.", needs);
    const os::SharedLibrary library(path());
    auto* const version = reinterpret_cast<int (*)()>(library.find("rush_transport_version"));
    check(version != nullptr && version() == detail::kTransportVersion,
          "it belongs to another version of Rushlight. Install all from one build.");
    return reinterpret_cast<Function*>(library.find(name));
  } catch (Error& error) {
    error.add_context(format_message("the library {}", rush::quoted(path())));
    throw;
  }
};

constexpr TransportLibrary kMpi{"librushlight_mpi.so", "MPI"};
constexpr TransportLibrary kNccl{"librushlight_nccl.so", "NCCL"};

}  // namespace

bool is_mpi_available() { return kMpi.is_installed(); }
bool is_nccl_available() { return kNccl.is_installed(); }

namespace detail {

std::unique_ptr<HostTransport> open_mpi(Timeout timeout) {
  return std::unique_ptr<HostTransport>(
      kMpi.find<decltype(rush_open_mpi)>("rush_open_mpi")(timeout));
}

void close_mpi() { kMpi.find<decltype(rush_close_mpi)>("rush_close_mpi")(); }

std::unique_ptr<Transport> open_nccl(HostTransport& host, DeviceIndex device, Timeout timeout) {
  return std::unique_ptr<Transport>(
      kNccl.find<decltype(rush_open_nccl)>("rush_open_nccl")(host, device, timeout));
}

}  // namespace detail
}  // namespace rush::distributed
