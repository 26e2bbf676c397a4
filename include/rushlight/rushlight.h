#pragma once

// All of Rushlight's C++ API, apart from tokenizer.h and sampling.h.

#include <rushlight/autocast.h>
#include <rushlight/autograd.h>
#include <rushlight/compile.h>
#include <rushlight/context.h>
#include <rushlight/cuda.h>
#include <rushlight/data.h>
#include <rushlight/error.h>
#include <rushlight/exported.h>
#include <rushlight/from_data.h>
#include <rushlight/functions.h>
#include <rushlight/indexing.h>
#include <rushlight/io.h>
#include <rushlight/library.h>
#include <rushlight/limits.h>
#include <rushlight/model.h>
#include <rushlight/nn.h>
#include <rushlight/optim.h>
#include <rushlight/parallel.h>
#include <rushlight/serialize.h>
#include <rushlight/session.h>
#include <rushlight/tensor.h>
#include <rushlight/tensor_operators.h>
#include <rushlight/vulkan.h>
