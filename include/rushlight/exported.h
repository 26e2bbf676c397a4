#pragma once

// `.pt2` files as modules that can be trained, and modules as `.pt2` files. See
// docs/fine-tuning.md.

#include <rushlight/exported/module.h>
#include <rushlight/exported/trace.h>
