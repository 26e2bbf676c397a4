#pragma once

// All of Rushlight's C++ API.

#include <rushlight/error.h>
#include <rushlight/from_data.h>
#include <rushlight/functions.h>
#include <rushlight/indexing.h>
#include <rushlight/io.h>
#include <rushlight/library.h>
#include <rushlight/model.h>
#include <rushlight/parallel.h>
#include <rushlight/session.h>
#include <rushlight/tensor.h>
#include <rushlight/tensor_operators.h>
