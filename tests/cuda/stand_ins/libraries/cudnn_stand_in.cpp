// Stands in for the convolutions of cuDNN's graph interface. Its heuristic lists first the engines
// that a careless caller would regret.

#include <algorithm>
#include <chrono>
#include <optional>
#include <thread>

#include "cuda/stand_ins/libraries/cudnn_descriptors.h"
#include "cuda/stand_ins/libraries/reference_convolution.h"

using namespace rush::simulator;

struct cudnnContext : LibraryHandle {};

namespace {

using Name = CudnnDescriptor::Name;

struct Convolution : ReferenceConvolution {
  int64_t ids[3];
  int64_t alignments[3];

  cudaDataType type() const { return tensors[kX].type; }
  bool is_aligned() const { return *std::min_element(alignments, alignments + 3) >= 16; }
};

cudaDataType type_of(cudnnDataType_t type) {
  static const std::map<cudnnDataType_t, cudaDataType> kTypes = {
      {CUDNN_DATA_HALF, CUDA_R_16F},  {CUDNN_DATA_BFLOAT16, CUDA_R_16BF},
      {CUDNN_DATA_FLOAT, CUDA_R_32F}, {CUDNN_DATA_DOUBLE, CUDA_R_64F},
      {CUDNN_DATA_INT8, CUDA_R_8I},   {CUDNN_DATA_INT32, CUDA_R_32I}};
  return kTypes.at(type);
}

// The strides of NCHW or NHWC, to the last one.
bool is_packed(const StridedTensor& tensor, bool channels_last) {
  const size_t rank = tensor.sizes.size();
  int64_t stride = 1;
  for (size_t step = 0; step < rank; ++step) {
    size_t dim = rank - 1 - step;
    if (channels_last && step + 1 < rank) dim = step == 0 ? 1 : rank - step;
    if (tensor.strides[dim] != stride) return false;
    stride *= tensor.sizes[dim];
  }
  return true;
}

void read_tensor(const CudnnDescriptor& from, Convolution::Operand operand, Convolution& to) {
  StridedTensor& tensor = to.tensors[operand];
  tensor = {type_of(from.one<cudnnDataType_t>(CUDNN_ATTR_TENSOR_DATA_TYPE)),
            from.all<int64_t>(CUDNN_ATTR_TENSOR_DIMENSIONS),
            from.all<int64_t>(CUDNN_ATTR_TENSOR_STRIDES)};
  to.ids[operand] = from.one<int64_t>(CUDNN_ATTR_TENSOR_UNIQUE_ID);
  to.alignments[operand] = from.one<int64_t>(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT);
  require(tensor.strides.size() == tensor.sizes.size() &&
              *std::min_element(tensor.sizes.begin(), tensor.sizes.end()) > 0,
          "a tensor has positive sizes, and a stride for each");
  require(to.alignments[operand] % size_of(tensor.type) == 0, "alignment is in whole elements");
}

void require_plain_scales(const CudnnDescriptor& operation, int alpha, bool is_double) {
  for (const Name name : {Name(alpha), Name(alpha + 1)}) {
    require(operation.types.at(name) == (is_double ? CUDNN_TYPE_DOUBLE : CUDNN_TYPE_FLOAT),
            "alpha and beta are double for double tensors, and else float");
    const double scale = is_double ? operation.one<double>(name) : operation.one<float>(name);
    require(scale == (name == alpha ? 1 : 0), "the stand-in's alpha is 1 and its beta 0");
  }
}

// After alpha come beta, the window, w, x and y.
Convolution convolution_of(const CudnnDescriptor& operation) {
  Convolution convolution;
  int alpha = CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA;
  convolution.result = Convolution::kY;
  if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR) {
    alpha = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA;
    convolution.result = Convolution::kX;
  } else if (operation.kind == CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR) {
    alpha = CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA;
    convolution.result = Convolution::kW;
  }
  int place = alpha + 3;
  for (const auto operand : {Convolution::kW, Convolution::kX, Convolution::kY})
    read_tensor(operation.part(Name(place++), CUDNN_BACKEND_TENSOR_DESCRIPTOR), operand,
                convolution);
  const auto& window = operation.part(Name(alpha + 2), CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR);
  const auto along_axes = [&](Name name) {
    require(std::ssize(window.all<int64_t>(name)) ==
                window.one<int64_t>(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS),
            "a window has a number for each dimension");
    return window.all<int64_t>(name);
  };
  convolution.strides = along_axes(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES);
  convolution.dilations = along_axes(CUDNN_ATTR_CONVOLUTION_DILATIONS);
  convolution.front_paddings = along_axes(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS);
  convolution.back_paddings = along_axes(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS);
  convolution.require_consistent();
  require(window.one<cudnnConvolutionMode_t>(CUDNN_ATTR_CONVOLUTION_CONV_MODE) ==
              CUDNN_CROSS_CORRELATION,
          "the stand-in does not flip weights");

  const auto& [x, w, y] = convolution.tensors;
  const bool is_int8 = x.type == CUDA_R_8I;
  const cudaDataType sums = type_of(window.one<cudnnDataType_t>(CUDNN_ATTR_CONVOLUTION_COMP_TYPE));
  require(w.type == x.type && y.type == (is_int8 ? CUDA_R_32F : x.type) &&
              sums == (is_int8                ? CUDA_R_32I
                       : x.type == CUDA_R_64F ? CUDA_R_64F
                                              : CUDA_R_32F),
          "the types are one of the manual's configurations");
  require_plain_scales(operation, alpha, x.type == CUDA_R_64F);
  const bool channels_last = is_packed(x, true) && is_packed(w, true) && is_packed(y, true);
  require(channels_last || (is_packed(x, false) && is_packed(w, false) && is_packed(y, false)),
          "all tensors are packed in one layout");
  require(!is_int8 || (channels_last && convolution.result == Convolution::kY &&
                       x.sizes.size() == 4 && (w.sizes[0] | w.sizes[1]) % 4 == 0),
          "int8 goes forward, in two dimensions, with channels last and in multiples of 4");
  return convolution;
}

enum class Flaw { None, FailsToBuild, FailsToRun, NeedsAllMemory, IsSlow };

struct Engine {
  const char* name;
  bool (*applies)(const Convolution&);
  std::optional<cudnnBackendNumericalNote_t> note;
  Flaw flaw = Flaw::None;
  double (*round)(double) = [](double x) { return x; };
};

bool is_floating(const Convolution& x) { return x.type() != CUDA_R_8I; }

// Only the fallback heuristic knows the last one.
const Engine kEngines[] = {
    {"down-converting engine", [](const Convolution& x) { return x.type() == CUDA_R_32F; },
     CUDNN_NUMERICAL_NOTE_DOWN_CONVERT_INPUTS, Flaw::None,
     [](double x) { return rounded_to(CUDA_R_16F, x).real(); }},
    {"unbuildable engine", is_floating, {}, Flaw::FailsToBuild},
    {"failing engine", is_floating, {}, Flaw::FailsToRun},
    {"greedy engine", is_floating, {}, Flaw::NeedsAllMemory},
    {"reduced-precision engine", [](const Convolution& x) { return size_of(x.type()) == 2; },
     CUDNN_NUMERICAL_NOTE_REDUCED_PRECISION_REDUCTION},
    {"tensor-core engine",
     [](const Convolution& x) {
       return is_floating(x) && x.type() != CUDA_R_64F && x.is_aligned();
     },
     CUDNN_NUMERICAL_NOTE_TENSOR_CORE, Flaw::None, rounded_to_tf32},
    {"atomic engine", [](const Convolution& x) { return x.result != Convolution::kY; },
     CUDNN_NUMERICAL_NOTE_NONDETERMINISTIC},
    {"slow engine", [](const Convolution& x) { return x.type() == CUDA_R_64F; }, {}, Flaw::IsSlow},
    {"plain engine", is_floating},
    {"fallback engine", [](const Convolution&) { return true; }},
};

int64_t workspace_of(const Engine& engine) {
  if (engine.flaw == Flaw::NeedsAllMemory) return int64_t{1} << 40;
  return engine.note ? 300 : 0;
}

const CudnnDescriptor& operation_of(const CudnnDescriptor& heuristic) {
  return heuristic
      .part(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
      .part(CUDNN_ATTR_OPERATIONGRAPH_OPS);
}

std::vector<int> engines_of(const CudnnDescriptor& heuristic) {
  const Convolution convolution = convolution_of(operation_of(heuristic));
  const bool falls_back =
      heuristic.one<cudnnBackendHeurMode_t>(CUDNN_ATTR_ENGINEHEUR_MODE) == CUDNN_HEUR_MODE_FALLBACK;
  std::vector<int> engines;
  for (int i = 0; i < std::ssize(kEngines) && !library_controls().declines; ++i) {
    if (falls_back == (i + 1 == std::ssize(kEngines)) && kEngines[i].applies(convolution))
      engines.push_back(i);
  }
  return engines;
}

const CudnnDescriptor& configuration_of(const CudnnDescriptor& plan) {
  return plan.part(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR);
}

// The caller has made the descriptor that an answer goes into.
void fill(void* answers, int64_t index, cudnnBackendDescriptorType_t kind, int engine,
          const CudnnDescriptor* operation) {
  auto& answer = CudnnDescriptor::of(static_cast<cudnnBackendDescriptor_t*>(answers)[index]);
  require(answer.kind == kind, "an answer goes into the right kind of descriptor");
  answer = {.kind = kind, .is_final = true, .engine = engine, .operation = operation};
}

}  // namespace

cudnnStatus_t cudnnCreate(cudnnHandle_t* handle) {
  *handle = new cudnnContext;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnSetStream(cudnnHandle_t handle, cudaStream_t stream) {
  handle->stream = stream;
  return CUDNN_STATUS_SUCCESS;
}

const char* cudnnGetErrorString(cudnnStatus_t) { return "a stand-in's status"; }

cudnnStatus_t cudnnBackendFinalize(cudnnBackendDescriptor_t raw) {
  CudnnDescriptor& descriptor = CudnnDescriptor::of(raw);
  require(!descriptor.is_final, "a descriptor is finalised once");
  if (descriptor.kind == CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR) {
    record("cuDNN graph");
    descriptor.one<cudnnHandle_t>(CUDNN_ATTR_OPERATIONGRAPH_HANDLE)->require_current();
    convolution_of(descriptor.part(CUDNN_ATTR_OPERATIONGRAPH_OPS));
  } else if (descriptor.kind == CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR) {
    descriptor.one<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE)->require_current();
    if (kEngines[configuration_of(descriptor).engine].flaw == Flaw::FailsToBuild)
      return CUDNN_STATUS_NOT_SUPPORTED_SHAPE;
  }
  descriptor.is_final = true;
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendGetAttribute(const cudnnBackendDescriptor_t raw, Name name,
                                       cudnnBackendAttributeType_t type, int64_t room,
                                       int64_t* count, void* answers) {
  const CudnnDescriptor& descriptor = CudnnDescriptor::of(raw);
  require(descriptor.is_final, "only a finalised descriptor is asked");
  const auto asks = [&](Name known, cudnnBackendDescriptorType_t of,
                        cudnnBackendAttributeType_t as) {
    return name == known && descriptor.kind == of && type == as;
  };
  *count = 1;
  if (asks(CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR,
           CUDNN_TYPE_BACKEND_DESCRIPTOR)) {
    const std::vector<int> engines = engines_of(descriptor);
    *count = std::ssize(engines);
    for (int64_t i = 0; i < std::min(room, *count); ++i)
      fill(answers, i, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR, engines[i], &operation_of(descriptor));
  } else if (asks(CUDNN_ATTR_ENGINECFG_ENGINE, CUDNN_BACKEND_ENGINECFG_DESCRIPTOR,
                  CUDNN_TYPE_BACKEND_DESCRIPTOR)) {
    fill(answers, 0, CUDNN_BACKEND_ENGINE_DESCRIPTOR, descriptor.engine, descriptor.operation);
  } else if (asks(CUDNN_ATTR_ENGINE_NUMERICAL_NOTE, CUDNN_BACKEND_ENGINE_DESCRIPTOR,
                  CUDNN_TYPE_NUMERICAL_NOTE)) {
    const auto& note = kEngines[descriptor.engine].note;
    *count = note ? 1 : 0;
    if (note) *static_cast<cudnnBackendNumericalNote_t*>(answers) = *note;
  } else if (asks(CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR,
                  CUDNN_TYPE_INT64)) {
    *static_cast<int64_t*>(answers) = workspace_of(kEngines[configuration_of(descriptor).engine]);
  } else {
    fail("cuDNN's stand-in cannot answer this");
  }
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendExecute(cudnnHandle_t handle, cudnnBackendDescriptor_t raw_plan,
                                  cudnnBackendDescriptor_t raw_pack) {
  const CudnnDescriptor& plan = CudnnDescriptor::of(raw_plan);
  const CudnnDescriptor& pack = CudnnDescriptor::of(raw_pack);
  require(plan.is_final && pack.is_final, "a plan and its data are finalised");
  require(plan.one<cudnnHandle_t>(CUDNN_ATTR_EXECUTION_PLAN_HANDLE) == handle,
          "a plan runs with the handle that it was made for");
  const Engine& engine = kEngines[configuration_of(plan).engine];
  if (engine.flaw == Flaw::FailsToRun) return CUDNN_STATUS_NOT_SUPPORTED_BAD_LAUNCH_PARAM;
  record(engine.name);

  Convolution convolution = convolution_of(*configuration_of(plan).operation);
  const auto ids = pack.all<int64_t>(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS);
  const auto addresses = pack.all<void*>(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS);
  for (int i = 0; i < 3; ++i) {
    StridedTensor& tensor = convolution.tensors[i];
    require(std::count(ids.begin(), ids.end(), convolution.ids[i]) == 1, "each tensor has its id");
    tensor.data = addresses.at(std::find(ids.begin(), ids.end(), convolution.ids[i]) - ids.begin());
    require_memory("a tensor", tensor.data, tensor.span() * size_of(tensor.type),
                   convolution.alignments[i]);
  }
  void* const workspace = pack.one<void*>(CUDNN_ATTR_VARIANT_PACK_WORKSPACE);
  require_memory("the workspace", workspace, workspace_of(engine), 16);
  const std::chrono::milliseconds delay(
      engine.flaw == Flaw::IsSlow ? library_controls().first_choice_milliseconds : 0);
  handle->run([=] {
    std::this_thread::sleep_for(delay);
    spoil(workspace, workspace_of(engine));
    convolution.run(engine.round);
  });
  return CUDNN_STATUS_SUCCESS;
}
