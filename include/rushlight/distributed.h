#pragma once

// Training across processes and machines. A program that includes this links
// `rushlight::distributed`. See docs/distributed.md.

#include <rushlight/distributed/checkpoint.h>
#include <rushlight/distributed/collectives.h>
#include <rushlight/distributed/data_parallel.h>
#include <rushlight/distributed/fully_sharded.h>
#include <rushlight/distributed/process_group.h>
#include <rushlight/distributed/sharded_tensor.h>
#include <rushlight/distributed/symmetric_memory.h>
#include <rushlight/distributed/sync_batch_norm.h>
#include <rushlight/distributed/tensor_parallel.h>
#include <rushlight/distributed/usage.h>
