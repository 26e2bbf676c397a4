#include "backends/cpu/linalg/lapack.h"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <string>

#include "core/check.h"
#include "core/os/shared_library.h"
#include "core/text.h"

namespace rush::cpu::lapack {
namespace {

// Workspaces are up to 7 times a matrix, or 64 times a side, and are counted in 32 bits.
constexpr int64_t kMostElements = int64_t{1} << 28;
constexpr int64_t kLongestSide = int64_t{1} << 24;

// All of these have 32-bit integers; the builds with 64-bit ones go by other names.
constexpr const char* kLibraryNames[] = {"liblapack.so.3", "libopenblas.so.0", "libflexiblas.so.3",
                                         "liblapack.so", "libopenblas.so"};

void check_size(int64_t rows, int64_t columns) {
  check(std::max(rows, columns) <= kLongestSide && rows * columns <= kMostElements,
        "a matrix of {} x {} is too large for LAPACK's 32-bit sizes. The limits are {} elements, "
        "and {} on a side.",
        rows, columns, kMostElements, kLongestSide);
}

os::SharedLibrary load_library() {
  if (const char* chosen = std::getenv("RUSH_LAPACK"); chosen != nullptr && *chosen != '\0') {
    try {
      return os::SharedLibrary(chosen);
    } catch (Error& error) {
      error.add_context("RUSH_LAPACK is " + rush::quoted(chosen));
      throw;
    }
  }
  for (const char* name : kLibraryNames) {
    try {
      const os::SharedLibrary library(name);
      if (library.find("dgesdd_") != nullptr) return library;  // OpenBLAS may lack its LAPACK.
    } catch (const FileError&) {
      continue;
    }
  }
  fail(
      "this needs LAPACK, and none is installed. Install OpenBLAS (on Debian and Ubuntu, "
      "`apt install libopenblas0`), or set RUSH_LAPACK to the path of a LAPACK library.");
}

void* find_routine(const char* name) {
  // If loading throws, the next call tries again.
  static const os::SharedLibrary library = load_library();
  void* address = library.find((std::string(name) + '_').c_str());
  check(address != nullptr,
        "the LAPACK library lacks the routine {}. Set RUSH_LAPACK to the path of a complete one.",
        name);
  return address;
}

}  // namespace

Shape::Shape(const MatrixBatch& batch)
    : rows(static_cast<int>(batch.rows())), columns(static_cast<int>(batch.columns())) {
  check_size(batch.rows(), batch.columns());
}

MatrixBatch copy_of(const TensorBase& matrices) {
  check_size(matrices.size(-2), matrices.size(-1));
  return {matrices, double_precision(matrices.dtype()), Order::ColumnMajor};
}

Routine::Routine(const MatrixBatch& batch, const char* real_name, const char* complex_name)
    : address_(find_routine(isComplexType(batch.dtype()) ? complex_name : real_name)) {}

void for_each_matrix(const MatrixBatch& batch, detail::FunctionRef<int(int64_t, Workspace)> call,
                     detail::FunctionRef<void(int64_t, int)> finish) {
  double wanted[2] = {};  // Room for a complex number.
  call(0, {wanted, -1});
  check(wanted[0] >= 0 && wanted[0] < std::numeric_limits<int>::max(),
        "LAPACK asks for a workspace of {} elements, which its 32-bit sizes cannot count",
        wanted[0]);
  const int size = std::max(static_cast<int>(wanted[0]), 1);
  const Scratch<std::byte> workspace(size * elementSize(batch.dtype()));
  for (int64_t i = 0; i < batch.count(); ++i) {
    const int info = call(i, {workspace.data(), size});
    check(info >= 0, "LAPACK refused its argument {}", -info);
    finish(i, info);
  }
}

}  // namespace rush::cpu::lapack
