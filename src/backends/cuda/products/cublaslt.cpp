// cuBLASLt has its epilogues only for column-major matrices. Ours are row-major, so it computes the
// transpose: its A is our right factor, its B our left one, and its rows are our columns.

#include "backends/cuda/products/cublaslt.h"

#include <cublasLt.h>

#include <memory>
#include <optional>

#include "backends/cuda/libraries/cublas_status.h"
#include "backends/cuda/libraries/data_type.h"
#include "backends/cuda/libraries/per_thread.h"
#include "backends/cuda/products/product_key.h"
#include "backends/cuda/runtime/scratch.h"

namespace rush::cuda_backend {
namespace {

constexpr size_t kMostPlans = 4096;
// What cuBLAS's manual recommends from Hopper on. A call takes only what its algorithm needs.
constexpr uint64_t kMostWorkspaceBytes = uint64_t{32} << 20;

template <auto kDestroy>
struct Destroy {
  void operator()(auto* object) const { kDestroy(object); }
};
using Operation = std::unique_ptr<cublasLtMatmulDescOpaque_t, Destroy<cublasLtMatmulDescDestroy>>;
using Layout = std::unique_ptr<cublasLtMatrixLayoutOpaque_t, Destroy<cublasLtMatrixLayoutDestroy>>;
using Preference =
    std::unique_ptr<cublasLtMatmulPreferenceOpaque_t, Destroy<cublasLtMatmulPreferenceDestroy>>;

// The type of `value` must be the one that the attribute is documented with.
void set(const Operation& operation, cublasLtMatmulDescAttributes_t name, auto value) {
  check_cublas(cublasLtMatmulDescSetAttribute(operation.get(), name, &value, sizeof value),
               "describe a product");
}
void set(const Layout& layout, cublasLtMatrixLayoutAttribute_t name, auto value) {
  check_cublas(cublasLtMatrixLayoutSetAttribute(layout.get(), name, &value, sizeof value),
               "describe a matrix");
}
void set(const Preference& preference, cublasLtMatmulPreferenceAttributes_t name, auto value) {
  check_cublas(cublasLtMatmulPreferenceSetAttribute(preference.get(), name, &value, sizeof value),
               "take a preference");
}

struct Plan {
  Operation operation;
  Layout a, b, c, d;
  cublasLtMatmulHeuristicResult_t choice{};
};

struct Library {
  Library() { check_cublas(cublasLtCreate(&handle), "start"); }

  cublasLtHandle_t handle = nullptr;
  PlanCache<ProductKey, std::optional<Plan>> plans{kMostPlans};
};

// Of alpha and beta.
ScalarType scale_dtype(ScalarType result) {
  return isReducedFloatingType(result) ? kFloat : result;
}

cublasComputeType_t compute_type(const ProductKey& key) {
  if (key.result_dtype == kInt) return CUBLAS_COMPUTE_32I;
  if (key.dtype == kDouble || key.dtype == kComplexDouble) return CUBLAS_COMPUTE_64F;
  return key.allows_tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

uint32_t epilogue_of(const ProductKey& key) {
  if (key.activation == Activation::Relu)
    return key.has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  if (key.activation == Activation::GeluTanh)
    return key.has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  return key.has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

// The ways in which split-K may add its parts. The other two keep them in the result's dtype.
uint32_t reduction_schemes(CuBLASReductionOption sums) {
  using enum CuBLASReductionOption;
  if (sums == AllowReducedPrecisionWithSplitK) return CUBLASLT_REDUCTION_SCHEME_MASK;
  return sums == DisallowReducedPrecisionAllowSplitK ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                                     : CUBLASLT_REDUCTION_SCHEME_NONE;
}

Operation describe_operation(const ProductKey& key) {
  cublasLtMatmulDesc_t made = nullptr;
  check_cublas(cublasLtMatmulDescCreate(&made, compute_type(key),
                                        data_type_of(scale_dtype(key.result_dtype))),
               "describe a product");
  Operation operation(made);
  const auto transposition = [](const MatrixStorage& storage) -> int32_t {
    return storage.is_transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
  };
  set(operation, CUBLASLT_MATMUL_DESC_TRANSA, transposition(key.right));
  set(operation, CUBLASLT_MATMUL_DESC_TRANSB, transposition(key.left));
  set(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(key));
  return operation;
}

Layout describe_matrices(const MatrixStorage& storage, ScalarType dtype, int64_t count,
                         int64_t rows, int64_t columns) {
  const auto dense_side = static_cast<uint64_t>(storage.is_transposed ? rows : columns);
  const auto other_side = static_cast<uint64_t>(storage.is_transposed ? columns : rows);
  cublasLtMatrixLayout_t made = nullptr;
  check_cublas(
      cublasLtMatrixLayoutCreate(&made, data_type_of(dtype), dense_side, other_side, storage.pitch),
      "describe a matrix");
  Layout layout(made);
  if (count > 1) {
    set(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<int32_t>(count));
    set(layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, storage.batch_stride);
  }
  return layout;
}

Preference describe_preference(const ProductKey& key) {
  cublasLtMatmulPreference_t made = nullptr;
  check_cublas(cublasLtMatmulPreferenceCreate(&made), "take a preference");
  Preference preference(made);
  set(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, kMostWorkspaceBytes);
  set(preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reduction_schemes(key.sums));
  // Unless told, it assumes 256 bytes.
  const auto bytes = [](const MatrixStorage& x) { return static_cast<uint32_t>(x.alignment); };
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, bytes(key.right));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, bytes(key.left));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, bytes(key.addend));
  set(preference, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, bytes(key.out));
  return preference;
}

std::optional<Plan> make_plan(cublasLtHandle_t handle, const ProductKey& key) {
  const auto [count, rows, columns, depth] = key.shape;
  Plan plan{.operation = describe_operation(key),
            .a = describe_matrices(key.right, key.dtype, count, depth, columns),
            .b = describe_matrices(key.left, key.dtype, count, rows, depth),
            .c = describe_matrices(key.addend, key.result_dtype, count, rows, columns),
            .d = describe_matrices(key.out, key.result_dtype, count, rows, columns)};
  // The heuristic may look at the bias's alignment, but reads nothing.
  if (key.has_bias)
    set(plan.operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, uintptr_t{kBestBlasAlignment});
  int found = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle, plan.operation.get(), plan.a.get(), plan.b.get(), plan.c.get(), plan.d.get(),
      describe_preference(key).get(), 1, &plan.choice, &found);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED) return std::nullopt;
  check_cublas(status, "choose an algorithm");
  if (found == 0 || plan.choice.state != CUBLAS_STATUS_SUCCESS) return std::nullopt;
  return plan;
}

// A real number as any of the scale types.
union alignas(16) Scale {
  Scale(const Scalar& value, ScalarType dtype) {
    if (dtype == kFloat) {
      single = value.to<float>();
    } else if (dtype == kInt) {
      integer = value.to<int32_t>();
    } else {
      parts[0] = value.to<double>();
    }
  }

  double parts[2] = {};
  float single;
  int32_t integer;
};

}  // namespace

bool cublaslt_activates(Activation activation, const MathModes& modes) {
  // Its GELU has no stated accuracy, and the GPU's own tanh is only about as exact as TF32.
  if (activation == Activation::GeluTanh) return modes.tf32_products();
  return activation == Activation::None || activation == Activation::Relu;
}

bool try_cublaslt(const Product& product, const MathModes& modes) {
  Library& library = state_of_thread<Library>();
  const ProductKey key = key_of(product, modes, current_device());
  // Its kernels belong to the library and not to a plan, so a CUDA graph needs none kept.
  const std::optional<Plan>& plan =
      library.plans.get(key, /*is_captured=*/false, [&] { return make_plan(library.handle, key); });
  if (!plan) return false;

  if (key.has_bias) set(plan->operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, product.bias);
  const Scale alpha(product.alpha, scale_dtype(key.result_dtype));
  const Scale beta(product.beta, scale_dtype(key.result_dtype));
  const void* const addend = product.has_addend() ? product.addend.data : product.out;
  const Scratch workspace(plan->choice.workspaceSize);
  check_cublas(cublasLtMatmul(library.handle, plan->operation.get(), &alpha, product.right.data,
                              plan->a.get(), product.left.data, plan->b.get(), &beta, addend,
                              plan->c.get(), product.out, plan->d.get(), &plan->choice.algo,
                              workspace.data(), workspace.bytes(), current_stream()),
               "multiply matrices");
  return true;
}

}  // namespace rush::cuda_backend
