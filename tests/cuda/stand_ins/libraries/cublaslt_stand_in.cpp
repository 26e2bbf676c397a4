// Stands in for cuBLASLt. Its heuristic takes every liberty that it is given: the algorithm needs
// all the promised alignment, rounds to TF32 if it may, and splits a long sum as coarsely as it
// may.

#include <cublasLt.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "cuda/stand_ins/libraries/library_support.h"

using namespace rush::simulator;

struct cublasLtContext : LibraryHandle {};

namespace {

constexpr int64_t kSplitDepth = 64;
constexpr size_t kSplitWorkspaceBytes = 1000;
constexpr size_t kWorkspaceAlignment = 256;

struct Operation {
  cublasComputeType_t compute;
  cudaDataType scale;
  int32_t transposes_a = CUBLAS_OP_N;
  int32_t transposes_b = CUBLAS_OP_N;
  uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
  const void* bias = nullptr;

  bool has(uint32_t part) const { return (epilogue & part) != 0; }
};

// Column-major.
struct Layout {
  cudaDataType type;
  int64_t rows, columns, pitch;
  int32_t count = 1;
  int64_t batch_stride = 0;

  int64_t offset(int64_t item, int64_t row, int64_t column) const {
    return item * batch_stride + column * pitch + row;
  }
};

struct Preference {
  uint64_t workspace_bytes = 0;
  uint32_t schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
  uint32_t alignments[4] = {256, 256, 256, 256};
};

struct Algorithm {
  uint32_t alignments[4];
  uint32_t bias_alignment;
  uint32_t scheme;
};
static_assert(sizeof(Algorithm) <= sizeof(cublasLtMatmulAlgo_t));

template <class Object, class Opaque>
Object& object_of(Opaque* opaque) {
  require(opaque != nullptr, "a descriptor is given");
  return *reinterpret_cast<Object*>(opaque);
}

template <class Opaque, class Object>
cublasStatus_t create(Opaque** opaque, const Object& object) {
  *opaque = reinterpret_cast<Opaque*>(new Object(object));
  return CUBLAS_STATUS_SUCCESS;
}

template <class Object, class Opaque>
cublasStatus_t destroy(Opaque* opaque) {
  delete reinterpret_cast<Object*>(opaque);
  return CUBLAS_STATUS_SUCCESS;
}

template <class T>
cublasStatus_t assign(T& attribute, const void* value, size_t bytes) {
  require(bytes == sizeof(T), "an attribute has its documented size");
  std::memcpy(&attribute, value, bytes);
  return CUBLAS_STATUS_SUCCESS;
}

// D = epilogue(alpha op(A) op(B) + beta C).
struct Problem {
  Operation operation;
  Layout a, b, c, d;

  int64_t depth() const { return operation.transposes_a == CUBLAS_OP_T ? a.rows : a.columns; }

  void require_consistent() const {
    const bool turns_a = operation.transposes_a == CUBLAS_OP_T;
    const bool turns_b = operation.transposes_b == CUBLAS_OP_T;
    require(d.rows == (turns_a ? a.columns : a.rows) &&
                d.columns == (turns_b ? b.rows : b.columns) &&
                depth() == (turns_b ? b.columns : b.rows),
            "the factors' sizes give D's");
    require(c.rows == d.rows && c.columns == d.columns && c.type == d.type, "C is like D");
    require(a.count == d.count && b.count == d.count && c.count == d.count, "batches are equal");
    require(d.count <= 65535, "a batch fits a grid");
    require(d.count == 1 || d.batch_stride >= d.offset(0, d.rows, d.columns - 1),
            "the results do not overlap");
    const cublasComputeType_t compute = operation.compute;
    const bool is_wide = a.type == CUDA_R_64F || a.type == CUDA_C_64F;
    const bool types_fit =
        a.type == CUDA_R_8I
            ? compute == CUBLAS_COMPUTE_32I && operation.scale == CUDA_R_32I && d.type == CUDA_R_32I
        : is_wide ? compute == CUBLAS_COMPUTE_64F && operation.scale == a.type && d.type == a.type
                  : a.type != CUDA_R_32I && operation.scale == CUDA_R_32F && d.type == a.type &&
                        (compute == CUBLAS_COMPUTE_32F ||
                         (compute == CUBLAS_COMPUTE_32F_FAST_TF32 && a.type == CUDA_R_32F));
    require(types_fit && b.type == a.type, "the types are in the manual's tables");
  }

  bool is_supported(const Preference& preference) const {
    if (library_controls().declines) return false;
    const bool has_epilogue = operation.epilogue != CUBLASLT_EPILOGUE_DEFAULT;
    if (a.type != CUDA_R_8I) return !has_epilogue || operation.scale == CUDA_R_32F;
    return !has_epilogue && operation.transposes_a == CUBLAS_OP_T &&
           operation.transposes_b == CUBLAS_OP_N &&
           (a.pitch | b.pitch | d.rows | depth()) % 4 == 0 &&
           *std::min_element(preference.alignments, preference.alignments + 4) >= 4;
  }
};

Problem problem_of(cublasLtMatmulDesc_t operation, cublasLtMatrixLayout_t a,
                   cublasLtMatrixLayout_t b, cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d) {
  const Problem problem{object_of<Operation>(operation), object_of<Layout>(a), object_of<Layout>(b),
                        object_of<Layout>(c), object_of<Layout>(d)};
  problem.require_consistent();
  return problem;
}

struct Call : Problem {
  Algorithm algorithm;
  Number alpha, beta;
  const void *a_data, *b_data, *c_data;
  void* d_data;

  Number factor(const Layout& layout, const void* data, bool turns, int64_t item, int64_t row,
                int64_t column) const {
    const Number value =
        read_element(data, layout.type,
                     turns ? layout.offset(item, column, row) : layout.offset(item, row, column));
    return operation.compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? rounded_to_tf32(value.real())
                                                             : value;
  }

  Number sum_of(int64_t item, int64_t row, int64_t column) const {
    const bool splits = algorithm.scheme != CUBLASLT_REDUCTION_SCHEME_NONE;
    const cudaDataType of_parts =
        algorithm.scheme == CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE ? operation.scale : d.type;
    Number sum = 0;
    Number part = 0;
    for (int64_t k = 0; k < depth(); ++k) {
      const Number x = factor(a, a_data, operation.transposes_a == CUBLAS_OP_T, item, row, k);
      const Number y = factor(b, b_data, operation.transposes_b == CUBLAS_OP_T, item, k, column);
      part += a.type == CUDA_C_64F ? x * y : x.real() * y.real();
      if (splits && k == depth() / 2) sum = rounded_to(of_parts, std::exchange(part, 0));
    }
    return sum + (splits ? rounded_to(of_parts, part) : part);
  }

  Number result_of(int64_t item, int64_t row, int64_t column) const {
    Number value = alpha.real() * sum_of(item, row, column);
    if (beta != 0.0)
      value += beta.real() * read_element(c_data, c.type, c.offset(item, row, column));
    if (operation.has(CUBLASLT_EPILOGUE_BIAS)) value += read_element(operation.bias, d.type, row);
    const double x = value.real();
    if (operation.has(CUBLASLT_EPILOGUE_RELU)) return std::max(x, 0.0);
    if (operation.has(CUBLASLT_EPILOGUE_GELU))
      return x / 2 * (1 + std::tanh(std::sqrt(2 / M_PI) * (x + 0.044715 * x * x * x)));
    return value;
  }

  void run() const {
    for (int64_t item = 0; item < d.count; ++item) {
      for (int64_t column = 0; column < d.columns; ++column) {
        for (int64_t row = 0; row < d.rows; ++row)
          write_element(d_data, d.type, d.offset(item, row, column), result_of(item, row, column));
      }
    }
  }
};

void require_matrices(const char* name, const Layout& layout, const void* data, size_t alignment) {
  const size_t element = size_of(layout.type);
  require_memory(name, data,
                 layout.offset(layout.count - 1, layout.rows, layout.columns - 1) * element,
                 std::max(alignment, element));
}

}  // namespace

cublasStatus_t cublasLtCreate(cublasLtHandle_t* handle) {
  record("cublasLtCreate");
  *handle = new cublasLtContext;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation,
                                        cublasComputeType_t compute, cudaDataType_t scale) {
  return create(operation, Operation{compute, scale});
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type,
                                          uint64_t rows, uint64_t columns, int64_t pitch) {
  require(rows > 0 && columns > 0 && pitch >= static_cast<int64_t>(rows),
          "a leading dimension covers the rows");
  require(columns <= INT32_MAX && pitch <= INT32_MAX, "sizes fit 32 bits");
  return create(layout,
                Layout{type, static_cast<int64_t>(rows), static_cast<int64_t>(columns), pitch});
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
  return create(preference, Preference());
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
  return destroy<Operation>(operation);
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
  return destroy<Layout>(layout);
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
  return destroy<Preference>(preference);
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t opaque,
                                              cublasLtMatmulDescAttributes_t name,
                                              const void* value, size_t bytes) {
  auto& operation = object_of<Operation>(opaque);
  if (name == CUBLASLT_MATMUL_DESC_TRANSA) return assign(operation.transposes_a, value, bytes);
  if (name == CUBLASLT_MATMUL_DESC_TRANSB) return assign(operation.transposes_b, value, bytes);
  if (name == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation.epilogue, value, bytes);
  if (name == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return assign(operation.bias, value, bytes);
  fail("cuBLASLt's stand-in lacks this attribute of a product");
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t opaque,
                                                cublasLtMatrixLayoutAttribute_t name,
                                                const void* value, size_t bytes) {
  auto& layout = object_of<Layout>(opaque);
  if (name == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return assign(layout.count, value, bytes);
  if (name == CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET)
    return assign(layout.batch_stride, value, bytes);
  fail("cuBLASLt's stand-in lacks this attribute of a layout");
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t opaque,
                                                    cublasLtMatmulPreferenceAttributes_t name,
                                                    const void* value, size_t bytes) {
  auto& preference = object_of<Preference>(opaque);
  if (name == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
    return assign(preference.workspace_bytes, value, bytes);
  if (name == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
    return assign(preference.schemes, value, bytes);
  const int matrix = name - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES;
  if (matrix >= 0 && matrix < 4) return assign(preference.alignments[matrix], value, bytes);
  fail("cuBLASLt's stand-in lacks this attribute of a preference");
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t handle,
                                              cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t c, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t opaque, int room,
                                              cublasLtMatmulHeuristicResult_t* results,
                                              int* found) {
  record("cublasLtMatmulAlgoGetHeuristic");
  handle->require_current();
  require(room > 0, "an algorithm is asked for");
  const Problem problem = problem_of(operation, a, b, c, d);
  const auto& preference = object_of<Preference>(opaque);
  *found = 0;
  if (!problem.is_supported(preference)) return CUBLAS_STATUS_NOT_SUPPORTED;

  const uintptr_t bias = reinterpret_cast<uintptr_t>(problem.operation.bias) | 256;
  Algorithm algorithm{.bias_alignment = static_cast<uint32_t>(bias & -bias)};
  std::copy_n(preference.alignments, 4, algorithm.alignments);
  if (problem.depth() >= kSplitDepth && preference.workspace_bytes >= kSplitWorkspaceBytes) {
    const bool is_coarse = (preference.schemes & ~CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE) != 0;
    algorithm.scheme =
        is_coarse ? uint32_t{CUBLASLT_REDUCTION_SCHEME_OUTPUT_TYPE} : preference.schemes;
  }
  results[0] = {.workspaceSize = algorithm.scheme != 0 ? kSplitWorkspaceBytes : 0};
  std::memcpy(&results[0].algo, &algorithm, sizeof algorithm);
  *found = 1;
  return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                              const void* alpha, const void* a_data, cublasLtMatrixLayout_t a,
                              const void* b_data, cublasLtMatrixLayout_t b, const void* beta,
                              const void* c_data, cublasLtMatrixLayout_t c, void* d_data,
                              cublasLtMatrixLayout_t d, const cublasLtMatmulAlgo_t* algo,
                              void* workspace, size_t workspace_bytes, cudaStream_t stream) {
  record("cublasLtMatmul");
  Call call{problem_of(operation, a, b, c, d), {}, {}, {}, a_data, b_data, c_data, d_data};
  std::memcpy(&call.algorithm, algo, sizeof call.algorithm);
  call.alpha = read_element(alpha, call.operation.scale, 0);
  call.beta = read_element(beta, call.operation.scale, 0);
  require(call.alpha.imag() == 0 && call.beta.imag() == 0, "the stand-in's scales are real");
  require_matrices("A", call.a, a_data, call.algorithm.alignments[0]);
  require_matrices("B", call.b, b_data, call.algorithm.alignments[1]);
  require_matrices("C", call.c, c_data, call.algorithm.alignments[2]);
  require_matrices("D", call.d, d_data, call.algorithm.alignments[3]);
  require(c_data != d_data ||
              (call.c.pitch == call.d.pitch && call.c.batch_stride == call.d.batch_stride),
          "in place, C is laid out as D is");
  if (call.operation.has(CUBLASLT_EPILOGUE_BIAS)) {
    record("bias epilogue");
    require_memory("the bias", call.operation.bias, call.d.rows * size_of(call.d.type),
                   call.algorithm.bias_alignment);
  }
  if (call.operation.has(CUBLASLT_EPILOGUE_RELU)) record("ReLU epilogue");
  if (call.operation.has(CUBLASLT_EPILOGUE_GELU)) record("GELU epilogue");
  if (call.algorithm.scheme != CUBLASLT_REDUCTION_SCHEME_NONE) {
    record("split-K");
    require(workspace_bytes >= kSplitWorkspaceBytes, "the workspace is as large as was asked");
  }
  require_memory("the workspace", workspace, workspace_bytes, kWorkspaceAlignment);

  LibraryHandle on_stream = *handle;
  on_stream.stream = stream;
  on_stream.run([=] {
    spoil(workspace, workspace_bytes);
    call.run();
  });
  return CUBLAS_STATUS_SUCCESS;
}

const char* cublasGetStatusString(cublasStatus_t) { return "a stand-in's status"; }
