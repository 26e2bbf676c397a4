#include "ops/autocast/policy.h"

#include <algorithm>

#include "dispatch/operator.h"

namespace rush {
namespace {

// By name, for all overloads that write to no argument. tests/models/test_autocast.py holds these
// lists to what PyTorch does.
constexpr std::string_view kLowerPrecision =
    " _addmm_activation _convolution _native_multi_head_attention addbmm addmm baddbmm bmm conv1d"
    " conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d conv_transpose3d linalg_vecdot"
    " linear matmul mkldnn_rnn_layer mm prelu scaled_dot_product_attention ";

constexpr std::string_view kWidest = " cat index_copy stack ";

constexpr std::string_view kFullPrecision =
    // Pooling, padding and sampling.
    " _grid_sampler_2d_cpu_fallback adaptive_avg_pool3d adaptive_max_pool3d avg_pool3d"
    " fractional_max_pool2d fractional_max_pool3d grid_sampler grid_sampler_2d grid_sampler_3d"
    " max_pool3d max_unpool2d max_unpool3d reflection_pad1d reflection_pad2d replication_pad1d"
    " replication_pad2d replication_pad3d"
    // Losses.
    " binary_cross_entropy binary_cross_entropy_with_logits cosine_embedding_loss"
    " cross_entropy_loss ctc_loss hinge_embedding_loss huber_loss kl_div l1_loss"
    " margin_ranking_loss mse_loss multi_margin_loss multilabel_margin_loss"
    " multilabel_margin_loss_forward nll_loss nll_loss2d poisson_nll_loss smooth_l1_loss"
    " soft_margin_loss triplet_margin_loss"
    // Fourier transforms and complex numbers.
    " fft_fft fft_fft2 fft_fftn fft_hfft fft_ifft fft_ifft2 fft_ifftn fft_ihfft fft_irfft"
    " fft_irfft2 fft_irfftn fft_rfft fft_rfft2 fft_rfftn polar stft view_as_complex"
    // Linear algebra.
    " _lu_with_info cholesky_inverse cholesky_solve geqrf inverse linalg_cholesky"
    " linalg_cholesky_ex linalg_cond linalg_eig linalg_eigh linalg_eigvals linalg_eigvalsh"
    " linalg_householder_product linalg_inv linalg_inv_ex linalg_lstsq linalg_matrix_rank"
    " linalg_matrix_sqrth linalg_qr linalg_solve linalg_svd linalg_svdvals linalg_tensorinv"
    " linalg_tensorsolve lu_solve orgqr ormqr pinverse svd triangular_solve"
    // Reductions and the rest.
    " cdist fake_quantize_per_tensor_affine nanquantile prod quantile trace ";

constexpr std::string_view kMadeOfOthers =
    " chain_matmul column_stack concat concatenate corrcoef cosine_similarity cov dstack einsum"
    " hstack inner linalg_matmul linalg_matrix_power linalg_multi_dot matrix_power nll_loss_nd pad"
    " row_stack tensordot vstack ";

constexpr std::string_view kRecurrent =
    " gru gru_cell lstm lstm_cell rnn_relu rnn_relu_cell rnn_tanh rnn_tanh_cell ";

bool is_listed(const Operator& op, std::string_view list) {
  if (!op.full_name().starts_with("aten::") || op.schema().writes_arguments()) return false;
  return list.find(' ' + std::string(op.short_name()) + ' ') != list.npos;
}

}  // namespace

AutocastPolicy cpu_autocast_policy(const Operator& op) {
  if (is_listed(op, kLowerPrecision)) return AutocastPolicy::LowerPrecision;
  if (is_listed(op, kFullPrecision)) return AutocastPolicy::Float32;
  return is_listed(op, kWidest) ? AutocastPolicy::Widest : AutocastPolicy::None;
}

bool autocast_sees_parts_of(const Operator& op) { return is_listed(op, kMadeOfOthers); }
bool is_recurrent_layer(const Operator& op) { return is_listed(op, kRecurrent); }

ScalarType autocast_dtype(AutocastPolicy policy, ScalarType lower, ArrayRef<ScalarType> given) {
  const bool is_wide = policy == AutocastPolicy::Float32 ||
                       (policy == AutocastPolicy::Widest &&
                        std::find(given.begin(), given.end(), kFloat) != given.end());
  return is_wide ? kFloat : lower;
}

}  // namespace rush
