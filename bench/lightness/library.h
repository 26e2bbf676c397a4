// Lets one program be built on Rushlight or, with -DUSE_LIBTORCH, on libtorch.
#pragma once

#ifdef USE_LIBTORCH
#include <torch/torch.h>
namespace lib = torch;
#else
#include <rushlight/rushlight.h>
namespace lib = rush;
#endif
