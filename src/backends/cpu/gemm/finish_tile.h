#pragma once

#include "backends/cpu/gemm/tile.h"

namespace rush::cpu {

/// out = finish(sums), for any activation and any number of columns up to a panel's.
template <class T>
using FinishTile = void (*)(const MicroTile<T>& tile, int64_t rows, int64_t columns);

template <class T>
FinishTile<T> finish_tile_for_this_cpu();
template <>
FinishTile<float> finish_tile_for_this_cpu();
template <>
FinishTile<double> finish_tile_for_this_cpu();

}  // namespace rush::cpu
