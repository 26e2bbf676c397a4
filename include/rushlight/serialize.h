#pragma once

// Checkpoints. See docs/checkpoints.md.

#include <rushlight/io.h>
#include <rushlight/serialize/archive.h>
#include <rushlight/serialize/save.h>
#include <rushlight/serialize/state_dict.h>
