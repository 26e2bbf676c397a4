# Programs include libtorch's parts by many paths. Each of these only includes an umbrella header.

set(rush_generated_compat "${rush_generated}/compat")

function(rush_forward_headers umbrella folder)
  foreach(name ${ARGN})
    file(CONFIGURE OUTPUT "${rush_generated_compat}/${folder}/${name}.h"
         CONTENT "#pragma once\n\n#include <${umbrella}>\n")
  endforeach()
endfunction()

rush_forward_headers(ATen/ATen.h ATen
  Context Functions NativeFunctions OpMathType Tensor TensorIndexing TensorOperators
  core/Generator core/Tensor core/grad_mode core/ivalue)
rush_forward_headers(ATen/ATen.h c10/core
  Device DeviceType GradMode InferenceMode MemoryFormat Scalar ScalarType TensorOptions)
rush_forward_headers(ATen/ATen.h c10/util
  ArrayRef BFloat16 Half Optional SmallVector StringUtil accumulate complex)
rush_forward_headers(torch/cuda.h ATen/cuda
  CUDAContext CUDAEvent CUDAGeneratorImpl CUDAGreenContext)
rush_forward_headers(torch/cuda.h c10/cuda CUDACachingAllocator CUDAFunctions CUDAGuard CUDAStream)
rush_forward_headers(torch/library.h ATen/core/dispatch Dispatcher)

rush_forward_headers(torch/torch.h torch arg enum expanding_array mps ordered_dict script)
rush_forward_headers(torch/torch.h torch/csrc/autograd
  anomaly_mode autograd custom_function function grad_mode variable)
rush_forward_headers(torch/torch.h torch/nn
  cloneable functional init module modules options pimpl utils
  utils/clip_grad utils/convert_parameters utils/rnn)
foreach(folder functional modules options)
  rush_forward_headers(torch/torch.h torch/nn/${folder}
    activation batchnorm conv distance dropout embedding fold instancenorm linear loss
    normalization padding pixelshuffle pooling upsampling)
endforeach()
rush_forward_headers(torch/torch.h torch/nn/modules
  rnn transformer transformercoder transformerlayer container/any container/functional
  container/moduledict container/modulelist container/parameterdict container/parameterlist
  container/sequential)
rush_forward_headers(torch/torch.h torch/optim
  adagrad adam adamw lbfgs optimizer rmsprop serialize sgd schedulers/lr_scheduler
  schedulers/reduce_on_plateau_scheduler schedulers/step_lr)
rush_forward_headers(torch/torch.h torch/data
  dataloader dataloader_options datasets example samplers transforms datasets/base datasets/mnist
  datasets/tensor transforms/stack transforms/tensor)
rush_forward_headers(torch/torch.h torch/serialize archive input-archive output-archive tensor)
