// How reductions and scans join elements. C++ and GLSL both read this file.

const int kSum = 0;
const int kProduct = 1;
/// The logarithm of the sum of exponentials.
const int kLogSum = 2;
/// A NaN beats every number.
const int kLargest = 3;
const int kSmallest = 4;
/// The exclusive or of integers.
const int kParity = 5;
