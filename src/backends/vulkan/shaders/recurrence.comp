#version 460
// Forms: FLOAT32 FLOAT64 INT64
//
// result[i] = result[i - 1] factors[i - 1] + terms[i], for a piece of each line.

#include "include/operands.glsl"

INPUT(0, terms)
INPUT(1, factors)
OUTPUT(2, result)

PARAMETERS {
  int first;
  int end;
};

void main() {
  if (!start()) return;
  Number total = first > 0 ? read(result, first - 1) : 0;
  for (int i = first; i < end; ++i) {
    total = (i > 0 ? total * read(factors, i - 1) : 0) + read(terms, i);
    write(result, i, total);
  }
}
