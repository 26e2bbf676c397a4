// Singular values, and the eigenvalues of symmetric matrices, by Jacobi's one-sided method.

#include <algorithm>
#include <cmath>

#include "backends/vulkan/linalg/householder.h"
#include "backends/vulkan/primitives/indexed.h"
#include "backends/vulkan/primitives/order.h"
#include "core/check.h"
#include "kernels/_linalg_eigh.h"
#include "kernels/_linalg_svd.h"

namespace rush::vulkan_backend {
namespace {

// Brings each matrix's largest element to 1, and returns what it was. It waits.
View normalize(const View& matrices) {
  const View largest = reduced(reduced(stored(abs(matrices)), -1, {kLargest}), -2, {kLargest});
  const std::vector<int64_t> is_finite = integers_on_host(stored(Term(largest) < kInfinity));
  const auto bad = std::ranges::find(is_finite, 0);
  check<LinAlgError>(bad == is_finite.end(),
                     "the input must be finite, but matrix {} holds an infinity or a NaN",
                     bad - is_finite.begin());
  assign(matrices, Term(matrices) / where(equal(largest, 0), 1, largest));
  return largest;
}

// Neighbours meet and swap, so after as many rounds as rows, each has met all the others.
bool sweep(const View& rows, int64_t length) {
  const Arithmetic arithmetic = arithmetic_of(rows.dtype);
  const double epsilon = rows.dtype == kDouble ? 0x1p-52 : 0x1p-23;
  const struct {
    NumberBits tolerance;
    NumberBits noise;
    int32_t length;
  } parameters{{epsilon * std::sqrt(static_cast<double>(length) + 2), arithmetic},
               {epsilon * epsilon / 16, arithmetic},
               to_int(length)};
  const View has_turned = stored(Term(0).to(kInt));
  for (int64_t round = 0; round < rows.size(-2); ++round) {
    const int64_t count = (rows.size(-2) - round % 2) / 2;
    if (count == 0) continue;
    const View pairs = rows.narrowed(-2, round % 2, 2 * count).split(-2, count);
    const int32_t team = team_size(pairs.numel() / (2 * rows.size(-1)), rows.size(-1));
    Dispatch("rotate_pairs", arithmetic)
        .writes(has_turned)
        .writes(pairs, 2)
        .chooses({team})
        .with(parameters)
        .loops(2 * rows.size(-1) / team)
        .run(team);
  }
  return integers_on_host(has_turned)[0] != 0;
}

// `orthogonal` is A V, and its columns are orthogonal.
struct Rotated {
  View orthogonal;
  View v;
};

// Without `keeps_v`, V has no rows.
Rotated rotate_columns(const View& matrices, bool keeps_v) {
  // It converges quadratically, and takes about ten.
  constexpr int kMostSweeps = 60;
  const int64_t length = matrices.size(-2);
  const int64_t count = matrices.size(-1);
  const View rows = room_for(matrices, count, keeps_v ? length + count : length);
  const Rotated result{transposed(rows.narrowed(-1, 0, length)),
                       transposed(columns_from(rows, length))};
  assign({{result.orthogonal, matrices}, {result.v, identity_like(result.v)}});
  for (int sweeps = 1; sweep(rows, length); ++sweeps) {
    check<LinAlgError>(sweeps < kMostSweeps, "the iteration did not converge");
  }
  return result;
}

// Each value is a matrix of one row. This returns where the sorted ones came from.
View store_sorted(const View& values, const View& scales, bool descending, const View& out) {
  const View origins = order_of(values, descending).origins;
  assign(out.inserted(-2), Term(gathered(values, origins)) * scales);
  return origins;
}

// A shift by its norm leaves a matrix no negative eigenvalue, so its singular vectors are the
// eigenvectors.
void eigh(const TensorBase& input, std::string_view uplo, bool compute_v, const TensorBase& values,
          const TensorBase& vectors) {
  if (input.numel() == 0) return;
  const bool is_upper = uplo == "U" || uplo == "u";
  const View matrices = working_copy(input, mirrored(is_upper ? transposed(input) : input));
  const View scales = normalize(matrices);
  const Term shifted = Term(matrices) + identity_like(matrices) * row_sum_norms(matrices);
  const View v = rotate_columns(stored(shifted), /*keeps_v=*/true).v;
  const View quotients = reduced(stored(Term(v) * product_of(matrices, v)), -2);
  const View origins = store_sorted(quotients, scales, /*descending=*/false, values);
  if (compute_v) assign(vectors, gathered(v, origins));
}

struct SingularVectors {
  View u;
  View v;
};

// `vectors` may be absent.
void svd_of_tall(const View& input, const View& values, const SingularVectors& vectors) {
  const View matrices = working_copy(input);
  const View scales = normalize(matrices);
  const auto [orthogonal, v] = rotate_columns(matrices, !vectors.v.is_absent());
  const View lengths = stored(sqrt(reduced(orthogonal, -2, {.squares = true})));
  const View origins = store_sorted(lengths, scales, /*descending=*/true, values);
  if (vectors.v.is_absent()) return;
  assign(vectors.v, gathered(v, origins));
  // R is diagonal, and Q has the columns that a lower rank, or a full U, leaves open.
  const Reflectors q = Reflectors::factor(gathered(orthogonal, origins));
  assign(vectors.u, q.columns(vectors.u.size(-1)));
  const View used = vectors.u.narrowed(-1, 0, values.size(-1));
  assign(used, where(Term(diagonals_of(q.vectors).inserted(-2)) < 0, -Term(used), used));
}

void svd(const TensorBase& input, bool /*full_matrices*/, bool compute_uv,
         std::optional<std::string_view> /*driver*/, const TensorBase& u, const TensorBase& values,
         const TensorBase& vh) {
  if (input.numel() == 0) {
    if (compute_uv) assign({{u, identity_like(u)}, {vh, identity_like(vh)}});
    return;
  }
  const SingularVectors vectors =
      compute_uv ? SingularVectors{u, transposed(vh)} : SingularVectors{};
  if (input.size(-2) >= input.size(-1)) return svd_of_tall(input, values, vectors);
  svd_of_tall(transposed(input), values, {vectors.v, vectors.u});
}

}  // namespace

void register_spectral_kernels() {
  kernels::_linalg_eigh.set(kVulkan, eigh);
  kernels::_linalg_svd.set(kVulkan, svd);
}

}  // namespace rush::vulkan_backend
