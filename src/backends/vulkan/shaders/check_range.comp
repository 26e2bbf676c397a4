#version 460
// Forms: INT64
//
// Records a fault for a value outside a range. Invocations may race, and any of them is right.

#include "include/operands.glsl"

INPUT(0, values)
// A `Faults::Record`.
OUTPUT(1, record)

PARAMETERS {
  int64_t message;
  int64_t lowest;
  int64_t highest;
  int64_t first_detail;
  int64_t second_detail;
};

void main() {
  if (!start()) return;
  const Number value = read(values, 0);
  if (value >= lowest && value <= highest || read(record, 0) != 0) return;
  write(record, 0, message);
  write(record, 1, value);
  write(record, 2, first_detail);
  write(record, 3, second_detail);
}
