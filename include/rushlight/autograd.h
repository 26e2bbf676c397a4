#pragma once

// Automatic differentiation. See docs/autograd.md.

#include <rushlight/autograd/backward.h>
#include <rushlight/autograd/checkpoint.h>
#include <rushlight/autograd/function.h>
#include <rushlight/autograd/grad_mode.h>
#include <rushlight/autograd/node.h>
#include <rushlight/autograd/saved_tensor_hooks.h>
