#version 460
// Forms: FLOAT32 FLOAT64 INT64 TEXTURES
//
// An invocation keeps a tile of a matrix product in registers, for one slice of the depth.

#include "include/operands.glsl"
#include "include/epilogue.glsl"

INPUT(0, left)
INPUT(1, right)
INPUT(2, bias)
INPUT(3, residual)
// Slices, rows, columns.
OUTPUT(4, result)

// A multiple of four, if the left quads run down.
CHOICE(1) int kRows = 4;
CHOICE(2) int kQuads = 1;
// Each factor is read along its consecutive elements.
CHOICE(3) bool kLeftQuadsRunDown = false;
CHOICE(4) bool kRightQuadsRunDown = false;

PARAMETERS {
  Epilogue epilogue;
  int slice_depth;
};

void transpose(inout Quad block[4]) {
  const Quad old[4] = block;
  [[unroll]] for (int i = 0; i < 4; ++i)
    block[i] = Quad(old[0][i], old[1][i], old[2][i], old[3][i]);
}

// Defines a function that reads four rows of four columns. It gives zeros past `ends`.
#define BLOCK_READER(name, matrix, quads_run_down)                                              \
  void name(ivec2 corner, ivec2 ends, out Quad block[4]) {                                      \
    const ivec2 left_over = ends - corner;                                                      \
    [[unroll]] for (int i = 0; i < 4; ++i) {                                                    \
      const ivec2 place = corner + (quads_run_down ? ivec2(0, i) : ivec2(i, 0));                \
      const ivec2 room = quads_run_down ? left_over.yx : left_over;                             \
      block[i] = read_quad(matrix, place, i < room.x ? room.y : 0);                             \
    }                                                                                           \
    if (quads_run_down) transpose(block);                                                       \
  }

BLOCK_READER(read_left, left, kLeftQuadsRunDown)
BLOCK_READER(read_right, right, kRightQuadsRunDown)

void main() {
  if (!start()) return;
  const int rows = size_of(result, 1);
  const int columns = size_of(result, 2);
  const int first_column = 4 * kQuads * take_part(divided_up(columns, 4 * kQuads));
  const int first_row = kRows * take_part(divided_up(rows, kRows));
  const int end = min(size_of(left, 1), (part + 1) * slice_depth);

  Quad sums[kRows * kQuads];
  [[unroll]] for (int i = 0; i < kRows * kQuads; ++i) sums[i] = Quad(0);
  for (int k = part * slice_depth; k < end; k += 4) {
    Quad rights[kQuads][4];
    [[unroll]] for (int j = 0; j < kQuads; ++j) {
      read_right(ivec2(k, first_column + 4 * j), ivec2(end, columns), rights[j]);
    }
    Quad lefts[4];
    [[unroll]] for (int i = 0; i < kRows; ++i) {
      if (i % 4 == 0) read_left(ivec2(first_row + i, k), ivec2(rows, end), lefts);
      const Quad factors = lefts[i % 4];
      [[unroll]] for (int j = 0; j < kQuads; ++j) {
        [[unroll]] for (int d = 0; d < 4; ++d) sums[i * kQuads + j] += factors[d] * rights[j][d];
      }
    }
  }

  [[unroll]] for (int j = 0; j < kQuads; ++j) {
    const int column = first_column + 4 * j;
    const Quad biases = read_quad(bias, column, columns - column);
    [[unroll]] for (int i = 0; i < kRows; ++i) {
      const int row = first_row + i;
      const int count = row < rows ? columns - column : 0;
      const Quad residuals = read_quad(residual, ivec2(row, column), count);
      write_quad(result, ivec3(part, row, column), count,
                 finished(epilogue, sums[i * kQuads + j], biases, residuals));
    }
  }
}
