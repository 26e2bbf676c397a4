#include "backends/cuda/convolution/cudnn_operation.h"

#include "backends/cuda/device/visit.h"

namespace rush::cuda_backend {
namespace {

// Each of the three operations has its own names for the same things.
struct OperationNames {
  cudnnBackendDescriptorType_t kind;
  Descriptor::Name x, w, y, window, alpha, beta;
};

constexpr OperationNames kForward{CUDNN_BACKEND_OPERATION_CONVOLUTION_FORWARD_DESCRIPTOR,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_X,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_W,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_Y,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_CONV_DESC,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_ALPHA,
                                  CUDNN_ATTR_OPERATION_CONVOLUTION_FORWARD_BETA};
constexpr OperationNames kBackwardData{CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_DATA_DESCRIPTOR,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DX,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_W,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_DY,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_CONV_DESC,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_ALPHA,
                                       CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_DATA_BETA};
constexpr OperationNames kBackwardFilter{
    CUDNN_BACKEND_OPERATION_CONVOLUTION_BACKWARD_FILTER_DESCRIPTOR,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_X,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DW,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_DY,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_CONV_DESC,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_ALPHA,
    CUDNN_ATTR_OPERATION_CONVOLUTION_BWD_FILTER_BETA};

cudnnDataType_t element_type(ScalarType dtype) {
  switch (dtype) {
    case kHalf:
      return CUDNN_DATA_HALF;
    case kBFloat16:
      return CUDNN_DATA_BFLOAT16;
    case kFloat:
      return CUDNN_DATA_FLOAT;
    case kDouble:
      return CUDNN_DATA_DOUBLE;
    case kChar:
      return CUDNN_DATA_INT8;
    default:
      fail_unsupported_dtype(dtype);
  }
}

cudnnDataType_t sum_type(ScalarType dtype) {
  if (dtype == kChar) return CUDNN_DATA_INT32;
  return dtype == kDouble ? CUDNN_DATA_DOUBLE : CUDNN_DATA_FLOAT;
}

// cuDNN has no convolution of one dimension, so that is an image of height 1.
int spatial_rank(const ConvolutionKey& key) { return std::max(key.shape.rank, 2); }

// cuDNN tells the layout from the strides, so those of dimensions of size 1 count too.
Descriptor describe_tensor(const ConvolutionKey& key, Role role, int alignment) {
  const DimVector sizes = key.shape.sizes_of(role, spatial_rank(key));
  return Descriptor(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
      .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE,
           element_type(role == Role::Y ? dtype_of_y(key.dtype) : key.dtype))
      .set(CUDNN_ATTR_TENSOR_DIMENSIONS, sizes)
      .set(CUDNN_ATTR_TENSOR_STRIDES, layout_strides(sizes, key.channels_last))
      .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, id_of(role))
      .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, int64_t{alignment})
      .finalize();
}

Descriptor describe_window(const ConvolutionKey& key) {
  const int rank = spatial_rank(key);
  const auto along_axes = [&](auto field) {
    DimVector values;
    for (int i = ConvolutionShape::kAxes - rank; i < ConvolutionShape::kAxes; ++i)
      values.push_back(key.shape.axes[i].*field);
    return values;
  };
  return Descriptor(CUDNN_BACKEND_CONVOLUTION_DESCRIPTOR)
      .set(CUDNN_ATTR_CONVOLUTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, sum_type(key.dtype))
      .set(CUDNN_ATTR_CONVOLUTION_CONV_MODE, CUDNN_TYPE_CONVOLUTION_MODE, CUDNN_CROSS_CORRELATION)
      .set(CUDNN_ATTR_CONVOLUTION_SPATIAL_DIMS, int64_t{rank})
      .set(CUDNN_ATTR_CONVOLUTION_PRE_PADDINGS, along_axes(&ConvolutionAxis::padding))
      .set(CUDNN_ATTR_CONVOLUTION_POST_PADDINGS, along_axes(&ConvolutionAxis::padding))
      .set(CUDNN_ATTR_CONVOLUTION_DILATIONS, along_axes(&ConvolutionAxis::dilation))
      .set(CUDNN_ATTR_CONVOLUTION_FILTER_STRIDES, along_axes(&ConvolutionAxis::stride))
      .finalize();
}

}  // namespace

// The number of groups follows from the sizes of x and w.
Descriptor describe_operation(const ConvolutionKey& key) {
  const OperationNames& names = key.result == Role::Y   ? kForward
                                : key.result == Role::X ? kBackwardData
                                                        : kBackwardFilter;
  Descriptor operation(names.kind);
  operation.set(names.x, describe_tensor(key, Role::X, key.x_alignment))
      .set(names.w, describe_tensor(key, Role::W, key.w_alignment))
      .set(names.y, describe_tensor(key, Role::Y, key.y_alignment))
      .set(names.window, describe_window(key));
  if (key.dtype == kDouble) {
    operation.set(names.alpha, CUDNN_TYPE_DOUBLE, 1.0).set(names.beta, CUDNN_TYPE_DOUBLE, 0.0);
  } else {
    operation.set(names.alpha, CUDNN_TYPE_FLOAT, 1.0F).set(names.beta, CUDNN_TYPE_FLOAT, 0.0F);
  }
  return operation.finalize();
}

}  // namespace rush::cuda_backend
