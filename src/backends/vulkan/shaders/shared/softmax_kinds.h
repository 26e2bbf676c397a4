// C++ and GLSL both read this file.

const int kPlainSoftmax = 0;
const int kLogSoftmax = 1;
/// A row of -inf gives zeros.
const int kSafeSoftmax = 2;

const int kMaskAdds = 0;
const int kMaskShows = 1;
const int kMaskHides = 2;
