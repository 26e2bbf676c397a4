// Stands in for cuFFT, with the sums of the definition. Where cuFFT leaves a result undefined, this
// one ends the program, and what cuFFT may overwrite, this one does.

#include <cufftXt.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <vector>

#include "cuda/stand_ins/libraries/library_support.h"

using namespace rush::simulator;

namespace {

struct Plan : LibraryHandle {
  bool allocates = true;
  std::vector<int64_t> points;
  cufftType type;
  int64_t batch = 0;
  void* workspace = nullptr;

  bool reads_reals() const { return type == CUFFT_R2C || type == CUFFT_D2Z; }
  bool writes_reals() const { return type == CUFFT_C2R || type == CUFFT_Z2D; }
  cudaDataType element(bool is_real) const {
    if (type == CUFFT_Z2Z || type == CUFFT_D2Z || type == CUFFT_Z2D)
      return is_real ? CUDA_R_64F : CUDA_C_64F;
    return is_real ? CUDA_R_32F : CUDA_C_32F;
  }
  // Along the last dimension, and all the rest.
  int64_t width(bool is_half) const { return is_half ? points.back() / 2 + 1 : points.back(); }
  int64_t rows() const {
    int64_t rows = batch;
    for (size_t dim = 0; dim + 1 < points.size(); ++dim) rows *= points[dim];
    return rows;
  }
  size_t workspace_bytes() const { return points.back() > 8 ? 200 : 0; }
};

std::mutex plans_mutex;
std::map<cufftHandle, Plan> plans;

Plan& plan_of(cufftHandle handle) {
  const std::lock_guard lock(plans_mutex);
  require(plans.contains(handle), "a plan exists while it is used");
  return plans.at(handle);
}

void transform_lines(std::vector<Number>& values, int64_t length, int64_t spacing, int sign) {
  std::vector<Number> roots(length);
  for (int64_t k = 0; k < length; ++k)
    roots[k] =
        std::polar(1.0, sign * 2 * M_PI * static_cast<double>(k) / static_cast<double>(length));
  const std::vector<Number> source = values;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t k = i / spacing % length;
    values[i] = 0;
    for (int64_t j = 0; j < length; ++j)
      values[i] += source[i + (j - k) * spacing] * roots[j * k % length];
  }
}

void run(const Plan& plan, void* source, void* target, int sign) {
  const int64_t length = plan.points.back();
  const int64_t read = plan.width(plan.writes_reals());
  const int64_t written = plan.width(plan.reads_reals());
  const cudaDataType source_type = plan.element(plan.reads_reals());
  std::vector<Number> values(plan.rows() * length);
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t k = i % length;
    const Number value =
        read_element(source, source_type, i / length * read + (k < read ? k : length - k));
    values[i] = k < read ? value : std::conj(value);
    require(!plan.writes_reals() || 2 * k % length != 0 || value.imag() == 0,
            "the spectrum is that of a real signal");
  }
  int64_t spacing = 1;
  for (size_t dim = plan.points.size(); dim-- > 0; spacing *= plan.points[dim])
    transform_lines(values, plan.points[dim], spacing, sign);
  if (plan.writes_reals()) spoil(source, plan.rows() * read * size_of(source_type));
  spoil(plan.workspace, plan.workspace_bytes());
  for (int64_t i = 0; i < plan.rows() * written; ++i)
    write_element(target, plan.element(plan.writes_reals()), i,
                  values[i / written * length + i % written]);
}

}  // namespace

cufftResult cufftCreate(cufftHandle* handle) {
  static cufftHandle last = 0;
  const std::lock_guard lock(plans_mutex);
  plans[*handle = ++last];
  return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle handle) {
  record("cufftDestroy");
  const std::lock_guard lock(plans_mutex);
  require(plans.erase(handle) == 1, "a plan is destroyed once");
  return CUFFT_SUCCESS;
}

cufftResult cufftSetAutoAllocation(cufftHandle handle, int allocates) {
  require(plan_of(handle).batch == 0, "allocation is turned off before a plan is made");
  plan_of(handle).allocates = allocates != 0;
  return CUFFT_SUCCESS;
}

cufftResult cufftMakePlanMany64(cufftHandle handle, int rank, long long* points,
                                long long* source_embedding, long long, long long,
                                long long* target_embedding, long long, long long, cufftType type,
                                long long batch, size_t* workspace_bytes) {
  record("cufftMakePlanMany64");
  Plan& plan = plan_of(handle);
  require(plan.batch == 0, "a handle gets one plan");
  require(rank >= 1 && rank <= 3 && batch > 0 && *std::min_element(points, points + rank) > 0,
          "a plan has one to three dimensions, and is not empty");
  require(source_embedding == nullptr && target_embedding == nullptr && !plan.allocates,
          "the stand-in takes dense signals and the caller's workspace");
  plan.points.assign(points, points + rank);
  plan.type = type;
  plan.batch = batch;
  require(!plan.writes_reals() || rank == 1, "the stand-in makes real signals of one dimension");
  *workspace_bytes = plan.workspace_bytes();
  return CUFFT_SUCCESS;
}

cufftResult cufftSetStream(cufftHandle handle, cudaStream_t stream) {
  plan_of(handle).stream = stream;
  return CUFFT_SUCCESS;
}

cufftResult cufftSetWorkArea(cufftHandle handle, void* workspace) {
  plan_of(handle).workspace = workspace;
  return CUFFT_SUCCESS;
}

cufftResult cufftXtExec(cufftHandle handle, void* source, void* target, int direction) {
  const Plan& plan = plan_of(handle);
  const bool from_reals = plan.reads_reals();
  const bool to_reals = plan.writes_reals();
  const size_t alignment = size_of(plan.element(false));
  require_memory("the source", source,
                 plan.rows() * plan.width(to_reals) * size_of(plan.element(from_reals)), alignment);
  require_memory("the target", target,
                 plan.rows() * plan.width(from_reals) * size_of(plan.element(to_reals)), alignment);
  require_memory("the workspace", plan.workspace, plan.workspace_bytes(), alignment);
  require(source != target || !(from_reals || to_reals), "in place, real signals are padded");
  const int sign = from_reals ? CUFFT_FORWARD : to_reals ? CUFFT_INVERSE : direction;
  plan.run([=] { run(plan, source, target, sign); });
  return CUFFT_SUCCESS;
}
