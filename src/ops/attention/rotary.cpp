#include <rushlight/ops/cat.h>
#include <rushlight/ops/stack.h>
#include <rushlight/tensor_operators.h>

namespace rush::composite {
namespace {

// The first (0) or second (1) members of all pairs.
Tensor members(const Tensor& features, int64_t which, int64_t width, bool are_neighbours) {
  return are_neighbours ? features.slice(-1, which, width, 2)
                        : features.narrow(-1, which * width / 2, width / 2);
}

}  // namespace

Tensor _rotate(const Tensor& self, const Tensor& cos, const Tensor& sin, int64_t width,
               bool reads_neighbours, bool writes_neighbours) {
  const auto entries = [&](const Tensor& table, int64_t which) {
    return table.size(-1) == width ? members(table, which, width, writes_neighbours) : table;
  };
  const Tensor a = members(self, 0, width, reads_neighbours);
  const Tensor b = members(self, 1, width, reads_neighbours);
  const Tensor first = a * entries(cos, 0) - b * entries(sin, 0);
  const Tensor second = b * entries(cos, 1) + a * entries(sin, 1);
  const Tensor turned =
      writes_neighbours ? stack({first, second}, -1).flatten(-2) : cat({first, second}, -1);
  return width == self.size(-1) ? turned : cat({turned, self.slice(-1, width)}, -1);
}

}  // namespace rush::composite
