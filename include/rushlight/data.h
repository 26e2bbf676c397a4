#pragma once

// Datasets, transforms, samplers and the loader that turns them into batches.

#include <rushlight/data/chunk_dataset.h>
#include <rushlight/data/dataset.h>
#include <rushlight/data/image_folder.h>
#include <rushlight/data/loader.h>
#include <rushlight/data/mnist.h>
#include <rushlight/data/samplers.h>
#include <rushlight/data/transforms.h>
