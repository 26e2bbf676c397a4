// What random.comp draws. C++ and GLSL both read this file.

/// Between 0 and 1, and never either.
const int kFraction = 0;
const int kStandardNormal = 1;
const int kGamma = 2;
const int kPoisson = 3;
const int kBinomial = 4;
