#include "cuda/stand_ins/libraries/reference_convolution.h"

namespace rush::simulator {
namespace {

// Where a place in y and a tap meet x: an offset into each of the three.
struct Meeting {
  int64_t offsets[3];
};

std::vector<Meeting> meetings_of(const ReferenceConvolution& convolution) {
  const auto& [x, w, y] = convolution.tensors;
  std::vector<Meeting> meetings(1);
  for (size_t axis = 0, dim = 2; dim < x.sizes.size(); ++axis, ++dim) {
    std::vector<Meeting> longer;
    for (int64_t place = 0; place < y.sizes[dim]; ++place) {
      for (int64_t tap = 0; tap < w.sizes[dim]; ++tap) {
        const int64_t source = place * convolution.strides[axis] +
                               tap * convolution.dilations[axis] - convolution.front_paddings[axis];
        if (source < 0 || source >= x.sizes[dim]) continue;
        for (const auto& [offsets] : meetings) {
          longer.push_back(
              {{offsets[0] + source * x.strides[dim], offsets[1] + tap * w.strides[dim],
                offsets[2] + place * y.strides[dim]}});
        }
      }
    }
    meetings = std::move(longer);
  }
  return meetings;
}

}  // namespace

int64_t StridedTensor::span() const {
  int64_t span = 1;
  for (size_t dim = 0; dim < sizes.size(); ++dim) span += (sizes[dim] - 1) * strides[dim];
  return span;
}

void ReferenceConvolution::require_consistent() const {
  const auto& [x, w, y] = tensors;
  const size_t rank = strides.size() + 2;
  require(rank == 4 || rank == 5, "a convolution has two or three dimensions");
  require(x.sizes.size() == rank && w.sizes.size() == rank && y.sizes.size() == rank,
          "the tensors have the convolution's dimensions");
  require(x.sizes[0] == y.sizes[0] && w.sizes[0] == y.sizes[1] && x.sizes[1] % w.sizes[1] == 0 &&
              w.sizes[0] % (x.sizes[1] / w.sizes[1]) == 0,
          "the batches and the channels fit");
  for (size_t axis = 0, dim = 2; dim < rank; ++axis, ++dim) {
    const int64_t room = x.sizes[dim] + front_paddings[axis] + back_paddings[axis] -
                         (w.sizes[dim] - 1) * dilations[axis];
    require(room > 0 && y.sizes[dim] == 1 + (room - 1) / strides[axis],
            "y has the sizes that the window gives");
  }
}

void ReferenceConvolution::run(double (*round)(double)) const {
  const auto& [x, w, y] = tensors;
  std::vector<double> values[3];
  for (const Operand operand : {kX, kW, kY}) {
    const StridedTensor& tensor = tensors[operand];
    values[operand].resize(tensor.span());
    for (int64_t i = 0; operand != result && i < tensor.span(); ++i)
      values[operand][i] = round(read_element(tensor.data, tensor.type, i).real());
  }
  const int one = (result + 1) % 3;
  const int other = (result + 2) % 3;
  const int64_t group_outputs = w.sizes[0] / (x.sizes[1] / w.sizes[1]);
  const std::vector<Meeting> meetings = meetings_of(*this);
  for (int64_t image = 0; image < x.sizes[0]; ++image) {
    for (int64_t output = 0; output < w.sizes[0]; ++output) {
      for (int64_t input = 0; input < w.sizes[1]; ++input) {
        const int64_t channel = output / group_outputs * w.sizes[1] + input;
        double* const starts[] = {&values[kX][image * x.strides[0] + channel * x.strides[1]],
                                  &values[kW][output * w.strides[0] + input * w.strides[1]],
                                  &values[kY][image * y.strides[0] + output * y.strides[1]]};
        for (const auto& [at] : meetings)
          starts[result][at[result]] += starts[one][at[one]] * starts[other][at[other]];
      }
    }
  }
  const StridedTensor& out = tensors[result];
  for (int64_t i = 0; i < out.span(); ++i) write_element(out.data, out.type, i, values[result][i]);
}

}  // namespace rush::simulator
