#include "cuda/stand_ins/libraries/cudnn_descriptors.h"

#include <algorithm>

namespace rush::simulator {
namespace {

using Name = CudnnDescriptor::Name;
using Type = cudnnBackendAttributeType_t;

// The attributes of one kind of descriptor have consecutive numbers.
std::pair<int, int> names_of(cudnnBackendDescriptorType_t kind) {
  switch (kind) {
    case CUDNN_BACKEND_TENSOR_DESCRIPTOR:
      return {CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_ATTR_TENSOR_UNIQUE_ID};
    case CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR:
      return {CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS};
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR:
      return {CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y};
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR:
      return {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY};
    case CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR:
      return {CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
              CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY};
    case CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR:
      return {CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_ATTR_OPERATIONGRAPH_OPS};
    case CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR:
      return {CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH};
    case CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR:
      return {CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG};
    case CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR:
      return {CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_ATTR_VARIANT_PACK_WORKSPACE};
    default:
      fail("cuDNN's stand-in takes no attributes for this kind of descriptor");
  }
}

bool is_type_of(Name name, Type type) {
  switch (name) {
    case CUDNN_ATTR_TENSOR_DATA_TYPE:
    case CUDNN_ATTR_CONVOLUTION_COMP_TYPE:
      return type == CUDNN_TYPE_DATA_TYPE;
    case CUDNN_ATTR_CONVOLUTION_CONV_MODE:
      return type == CUDNN_TYPE_CONVOLUTION_MODE;
    case CUDNN_ATTR_OPERATIONGRAPH_HANDLE:
    case CUDNN_ATTR_EXECUTION_PLAN_HANDLE:
      return type == CUDNN_TYPE_HANDLE;
    case CUDNN_ATTR_ENGINEHEUR_MODE:
      return type == CUDNN_TYPE_HEUR_MODE;
    case CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS:
    case CUDNN_ATTR_VARIANT_PACK_WORKSPACE:
      return type == CUDNN_TYPE_VOID_PTR;
    case CUDNN_ATTR_OPERATIONGRAPH_OPS:
    case CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH:
    case CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG:
      return type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
    default:
      break;
  }
  // Each of the three operations has alpha, beta and four descriptors.
  const int place = name - CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA;
  if (place < 0 || name > CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY)
    return type == CUDNN_TYPE_INT64;
  return place % 6 < 2 ? type == CUDNN_TYPE_FLOAT || type == CUDNN_TYPE_DOUBLE
                       : type == CUDNN_TYPE_BACKEND_DESCRIPTOR;
}

size_t bytes_of(Type type) {
  const bool is_short = type == CUDNN_TYPE_DATA_TYPE || type == CUDNN_TYPE_CONVOLUTION_MODE ||
                        type == CUDNN_TYPE_HEUR_MODE || type == CUDNN_TYPE_FLOAT;
  return is_short ? 4 : 8;
}

}  // namespace

CudnnDescriptor& CudnnDescriptor::of(cudnnBackendDescriptor_t raw) {
  require(raw != nullptr, "a descriptor is given");
  return *static_cast<CudnnDescriptor*>(raw);
}

// AddressSanitizer notices one that has been destroyed.
const CudnnDescriptor& CudnnDescriptor::part(Name name) const {
  return of(one<cudnnBackendDescriptor_t>(name));
}

const CudnnDescriptor& CudnnDescriptor::part(Name name, cudnnBackendDescriptorType_t wanted) const {
  require(part(name).kind == wanted, "an attribute is the right kind of descriptor");
  return part(name);
}

}  // namespace rush::simulator

using namespace rush::simulator;

cudnnStatus_t cudnnBackendCreateDescriptor(cudnnBackendDescriptorType_t kind,
                                           cudnnBackendDescriptor_t* raw) {
  *raw = new CudnnDescriptor{kind};
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendDestroyDescriptor(cudnnBackendDescriptor_t raw) {
  delete &CudnnDescriptor::of(raw);
  return CUDNN_STATUS_SUCCESS;
}

cudnnStatus_t cudnnBackendSetAttribute(cudnnBackendDescriptor_t raw, Name name, Type type,
                                       int64_t count, const void* elements) {
  CudnnDescriptor& descriptor = CudnnDescriptor::of(raw);
  const auto [first, last] = names_of(descriptor.kind);
  require(!descriptor.is_final, "a finalised descriptor does not change");
  require(name >= first && name <= last, "an attribute belongs to its descriptor");
  require(is_type_of(name, type) && count > 0, "an attribute has its documented type");
  const auto* bytes = static_cast<const char*>(elements);
  descriptor.values[name].assign(bytes, bytes + count * bytes_of(type));
  descriptor.types[name] = type;
  if (type == CUDNN_TYPE_BACKEND_DESCRIPTOR)
    require(descriptor.part(name).is_final, "a descriptor is finalised before another takes it");
  return CUDNN_STATUS_SUCCESS;
}
