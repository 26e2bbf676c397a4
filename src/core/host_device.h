#pragma once

// Marks a function that several back ends share, so that a GPU's compiler builds it for both sides.
#if defined(__CUDACC__)
#define RUSH_HOST_DEVICE __host__ __device__
#else
#define RUSH_HOST_DEVICE
#endif
