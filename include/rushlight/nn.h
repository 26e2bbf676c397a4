#pragma once

// Modules, their functions and their initialisers. See docs/nn.md.

#include <rushlight/nn/activation.h>
#include <rushlight/nn/adaptive_softmax.h>
#include <rushlight/nn/any_module.h>
#include <rushlight/nn/attention.h>
#include <rushlight/nn/clip_grad.h>
#include <rushlight/nn/cloneable.h>
#include <rushlight/nn/containers.h>
#include <rushlight/nn/convolution.h>
#include <rushlight/nn/distance.h>
#include <rushlight/nn/dropout.h>
#include <rushlight/nn/embedding.h>
#include <rushlight/nn/init.h>
#include <rushlight/nn/linear.h>
#include <rushlight/nn/loss.h>
#include <rushlight/nn/module.h>
#include <rushlight/nn/module_holder.h>
#include <rushlight/nn/normalization.h>
#include <rushlight/nn/packed_sequence.h>
#include <rushlight/nn/padding.h>
#include <rushlight/nn/parameter_device.h>
#include <rushlight/nn/parameter_vector.h>
#include <rushlight/nn/pooling.h>
#include <rushlight/nn/recurrent.h>
#include <rushlight/nn/resampling.h>
#include <rushlight/nn/sequential.h>
#include <rushlight/nn/transformer.h>
#include <rushlight/nn/weight_norm.h>
