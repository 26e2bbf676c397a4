// Runs a few steps of `apply` on each element, four neighbours to an invocation.

INPUT(0, input0)
INPUT(1, input1)
INPUT(2, input2)
INPUT(3, input3)
INPUT(4, input4)
OUTPUT(5, output0)
OUTPUT(6, output1)

CHOICE(0) int kStepCount = 1;
// The last step gives `output1`, and this one `output0`.
CHOICE(1) int kStepOfOutput0 = 0;
// A byte for the formula, a byte for the result's dtype, and four bits for each argument.
CHOICE(2) int kStep0 = 0;
CHOICE(3) int kStep1 = 0;
CHOICE(4) int kStep2 = 0;
CHOICE(5) int kStep3 = 0;
CHOICE(6) int kStep4 = 0;
CHOICE(7) int kStep5 = 0;
CHOICE(8) int kStep6 = 0;
CHOICE(9) int kStep7 = 0;

PARAMETERS { u64vec4 constants[kMostSteps]; };

void main() {
  if (!start()) return;
  const int first = 4 * part;
  const int count = size_of(output1, 0) - first;
  const int steps[kMostSteps] = {kStep0, kStep1, kStep2, kStep3, kStep4, kStep5, kStep6, kStep7};
  // The inputs, and then the steps' results.
  Quad values[16];
  values[0] = read_quad(input0, first, count);
  values[1] = read_quad(input1, first, count);
  values[2] = read_quad(input2, first, count);
  values[3] = read_quad(input3, first, count);
  values[4] = read_quad(input4, first, count);
  [[unroll]] for (int lane = 0; lane < 4; ++lane) {
    [[unroll]] for (int i = 0; i < kStepCount; ++i) {
      Number taken[kMostArguments];
      [[unroll]] for (int j = 0; j < kMostArguments; ++j) {
        const int source = steps[i] >> 16 + 4 * j & 15;
        taken[j] = source == kConstantArgument ? number(constants[i][j]) : values[source][lane];
      }
      // `precise` keeps a driver from merging steps, which would change their rounding.
      precise const Number result = apply(steps[i] & 0xff, taken[0], taken[1], taken[2]);
      values[kMostInputs + i][lane] = rounded(result, steps[i] >> 8 & 0xff);
    }
  }
  write_quad(output0, first, count, values[kMostInputs + kStepOfOutput0]);
  write_quad(output1, first, count, values[kMostInputs + kStepCount - 1]);
}
