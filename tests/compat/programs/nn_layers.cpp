// The layers that map one tensor to another, and their functions.

#include <torch/torch.h>

#include "digest.h"

using namespace torch::nn;
namespace F = torch::nn::functional;
using torch::Tensor;
using Sizes = std::vector<int64_t>;
using Scales = std::vector<double>;

struct Inputs {
  Tensor rows = sample({5, 4});
  Tensor sequences = sample({2, 4, 9});
  Tensor images = sample({2, 4, 7, 8});
  Tensor volumes = sample({2, 4, 5, 6, 5});
};

void linear_layers(const Inputs& in) {
  run(Linear(4, 3), in.rows);
  run(Linear(LinearOptions(9, 2).bias(false)), in.sequences);
  run(Bilinear(4, 4, 3), in.rows, in.rows.detach().cos());
  run(Identity(), in.rows);
  run(Flatten(), in.images);
  run(Flatten(FlattenOptions().start_dim(0).end_dim(1)), in.images);
  run(Unflatten(1, Sizes{2, 2}), in.rows);
  show("linear", in.rows, F::linear(in.rows, torch::randn({2, 4})));
}

void activations(const Inputs& in) {
  const Tensor& x = in.rows;
  run(CELU(CELUOptions().alpha(0.5)), x);
  run(ELU(), x);
  run(ELU(ELUOptions().alpha(2).inplace(true)), x * 2);
  run(GELU(), x);
  run(GELU(GELUOptions().approximate("tanh")), x);
  run(GLU(), x);
  run(Hardshrink(0.3), x);
  run(Hardtanh(HardtanhOptions().min_val(-0.5).max_val(0.7)), x);
  run(LeakyReLU(LeakyReLUOptions().negative_slope(0.2)), x);
  run(LogSigmoid(), x);
  run(LogSoftmax(1), x);
  run(Mish(), x);
  run(PReLU(), x);
  run(PReLU(PReLUOptions().num_parameters(4).init(0.1)), in.images);
  run(ReLU(), x);
  run(ReLU(true), x * 2);
  run(ReLU6(), x * 5);
  run(RReLU(RReLUOptions().lower(0.1).upper(0.4)), x);
  run(SELU(), x);
  run(Sigmoid(), x);
  run(SiLU(), x);
  run(Softmax(SoftmaxOptions(0)), x);
  run(Softmax2d(), in.images);
  run(Softmin(1), x);
  run(Softplus(SoftplusOptions().beta(2).threshold(1)), x);
  run(Softshrink(), x);
  run(Softsign(), x);
  run(Tanh(), x);
  run(Tanhshrink(), x);
  run(Threshold(0.1, -2.0), x);
  show("gumbel_softmax", x, F::gumbel_softmax(x, F::GumbelSoftmaxFuncOptions().tau(2)));
  show("hard", x, F::gumbel_softmax(x, F::GumbelSoftmaxFuncOptions().hard(true).dim(0)));
  show("log_softmax", x, F::log_softmax(x, F::LogSoftmaxFuncOptions(1).dtype(torch::kDouble)));
  show("softmax", x, F::softmax(x, 1));
  show("rrelu", x, F::rrelu(x));
}

void dropouts(const Inputs& in) {
  run(Dropout(), in.rows);
  run(Dropout(DropoutOptions(0.2).inplace(true)), in.rows * 2);
  run(Dropout2d(0.3), in.images);
  run(Dropout2d(0.3), in.sequences);
  run(Dropout3d(), in.volumes);
  run(AlphaDropout(0.2), in.rows);
  run(FeatureAlphaDropout(0.4), in.images);
  show("dropout", in.rows, F::dropout(in.rows, F::DropoutFuncOptions().training(false)));
  show("alpha_dropout", in.rows, F::alpha_dropout(in.rows));
}

void convolutions(const Inputs& in) {
  run(Conv1d(4, 3, 2), in.sequences);
  run(Conv1d(Conv1dOptions(4, 2, 3).padding(2).padding_mode(torch::kCircular)), in.sequences);
  run(Conv2d(Conv2dOptions(4, 6, {3, 2}).stride({2, 1}).padding({1, 2}).dilation(2).groups(2)),
      in.images);
  run(Conv2d(Conv2dOptions(4, 2, {2, 3}).padding(torch::kSame).bias(false)), in.images);
  run(Conv2d(Conv2dOptions(4, 2, 4).padding(torch::kSame).padding_mode(torch::kReplicate)),
      in.images);
  run(Conv2d(Conv2dOptions(4, 2, 3).padding({1, 2}).padding_mode(torch::kReflect)), in.images);
  run(Conv3d(Conv3dOptions(4, 2, 2).padding(torch::kValid)), in.volumes);
  run(ConvTranspose1d(4, 3, 2), in.sequences);
  run(ConvTranspose2d(
          ConvTranspose2dOptions(4, 6, 3).stride(2).padding(1).output_padding({1, 0}).groups(2)),
      in.images);
  const Sizes wanted{16, 17};
  run(ConvTranspose2d(ConvTranspose2dOptions(4, 1, 3).stride(2)), in.images,
      torch::IntArrayRef(wanted));
  run(ConvTranspose3d(ConvTranspose3dOptions(4, 1, 2).dilation(2).bias(false)), in.volumes);
  const Tensor weight = torch::randn({4, 4, 3, 3});
  show("conv2d", in.images,
       F::conv2d(in.images, weight, F::Conv2dFuncOptions().padding(1).bias(torch::ones({4}))));
  show("conv_transpose2d", in.images,
       F::conv_transpose2d(in.images, weight, F::ConvTranspose2dFuncOptions().stride(2)));
}

void norms(const Inputs& in) {
  run(BatchNorm1d(4), in.rows);
  run(BatchNorm1d(BatchNorm1dOptions(4).affine(false).track_running_stats(false)), in.sequences);
  BatchNorm2d averaging(BatchNorm2dOptions(4).momentum(std::nullopt).eps(0.01));
  run(averaging, in.images);
  run(averaging, in.images * 3);
  averaging->eval();
  run(averaging, in.images);
  run(BatchNorm3d(4), in.volumes);
  run(InstanceNorm1d(4), in.sequences);
  run(InstanceNorm1d(5), in.rows);
  run(InstanceNorm2d(InstanceNorm2dOptions(4).affine(true).track_running_stats(true)), in.images);
  run(InstanceNorm3d(4), in.volumes);
  run(LayerNorm(LayerNormOptions({7, 8})), in.images);
  run(LayerNorm(LayerNormOptions({4}).elementwise_affine(false).eps(0.1)), in.rows);
  run(GroupNorm(2, 4), in.images);
  run(LocalResponseNorm(LocalResponseNormOptions(2).alpha(0.5)), in.sequences);
  run(LocalResponseNorm(LocalResponseNormOptions(3).alpha(2).k(2)), in.volumes);
  // libtorch's gradient of this one is not that of its result.
  run(CrossMapLRN2d(CrossMapLRN2dOptions(3).alpha(0.5)), in.images.detach());
  run(CrossMapLRN2d(CrossMapLRN2dOptions(4).alpha(2).k(3)), in.images.detach().transpose(1, 3));
  show("normalize", in.rows, F::normalize(in.rows, F::NormalizeFuncOptions().p(1).dim(0)));
  show("layer_norm", in.rows, F::layer_norm(in.rows, F::LayerNormFuncOptions({4}).eps(0.5)));
  show("group_norm", in.images, F::group_norm(in.images, 2));
  show("instance_norm", in.images, F::instance_norm(in.images));
}

void pooling(const Inputs& in) {
  run(AvgPool1d(2), in.sequences);
  run(AvgPool2d(AvgPool2dOptions({3, 2}).stride(2).padding(1).count_include_pad(false)), in.images);
  run(AvgPool3d(AvgPool3dOptions(2).ceil_mode(true).divisor_override(3)), in.volumes);
  run(MaxPool1d(MaxPool1dOptions(2).dilation(2)), in.sequences);
  run(MaxPool2d(2), in.images);
  run(MaxPool3d(MaxPool3dOptions(3).stride(2).padding(1).ceil_mode(true)), in.volumes);
  run(LPPool1d(2, 3), in.sequences);
  run(LPPool2d(LPPool2dOptions(2, {2, 3}).stride(1)), in.images);
  run(LPPool3d(LPPool3dOptions(4, 2).ceil_mode(true)), in.volumes);
  run(AdaptiveAvgPool1d(4), in.sequences);
  run(AdaptiveAvgPool2d(AdaptiveAvgPool2dOptions({1, 1})), in.images);
  run(AdaptiveAvgPool3d(AdaptiveAvgPool3dOptions({2, std::nullopt, 3})), in.volumes);
  run(AdaptiveMaxPool1d(3), in.sequences);
  run(AdaptiveMaxPool2d(AdaptiveMaxPool2dOptions({std::nullopt, 3})), in.images);
  run(AdaptiveMaxPool3d(2), in.volumes);
  run(FractionalMaxPool2d(FractionalMaxPool2dOptions(2).output_size(3)), in.images);
  run(FractionalMaxPool3d(FractionalMaxPool3dOptions(2).output_ratio(0.5)), in.volumes);

  const auto [peaks1d, places1d] = MaxPool1d(2)->forward_with_indices(in.sequences);
  run(MaxUnpool1d(2), peaks1d.detach().requires_grad_(), places1d, Sizes{2, 4, 9});
  const auto [peaks2d, places2d] =
      F::max_pool2d_with_indices(in.images, F::MaxPool2dFuncOptions(2));
  run(MaxUnpool2d(2), peaks2d.detach().requires_grad_(), places2d, Sizes{2, 4, 7, 8});
  const auto [peaks3d, places3d] = MaxPool3d(1)->forward_with_indices(in.volumes);
  run(MaxUnpool3d(1), peaks3d.detach().requires_grad_(), places3d);
  show("adaptive_max_pool2d", in.images,
       F::adaptive_max_pool2d_with_indices(in.images, F::AdaptiveMaxPool2dFuncOptions(2)));
  const Tensor dead = torch::zeros({1, 1, 4}).requires_grad_();
  show("lp_pool1d of zeros", dead, F::lp_pool1d(dead, F::LPPool1dFuncOptions(2, 2)));
}

void padding(const Inputs& in) {
  run(ReflectionPad1d(2), in.sequences);
  run(ReflectionPad2d(ReflectionPad2dOptions({1, 2, 0, 3})), in.images);
  run(ReflectionPad3d(1), in.volumes);
  run(ReplicationPad1d(ReplicationPad1dOptions({3, 1})), in.sequences);
  run(ReplicationPad2d(1), in.images);
  run(ReplicationPad3d(1), in.volumes);
  run(ZeroPad1d(1), in.sequences);
  run(ZeroPad2d(ZeroPad2dOptions({1, -1, 2, 0})), in.images);
  run(ZeroPad3d(1), in.volumes);
  run(ConstantPad1d(2, 3.5), in.sequences);
  run(ConstantPad2d(ConstantPad2dOptions({1, 0, 0, 2}, -1)), in.images);
  run(ConstantPad3d(1, 2.0), in.volumes);
  show("pad", in.rows, F::pad(in.rows, F::PadFuncOptions({1, 2}).value(4)));
  show("circular", in.sequences,
       F::pad(in.sequences, F::PadFuncOptions({1, 2}).mode(torch::kCircular)));
}

void resampling(const Inputs& in) {
  const Tensor& x = in.images;
  run(Upsample(UpsampleOptions().scale_factor(Scales{2, 1.5})), x);
  run(Upsample(UpsampleOptions().size(Sizes{5}).mode(torch::kLinear).align_corners(true)),
      in.sequences);
  run(Upsample(UpsampleOptions().size(Sizes{3, 7, 4}).mode(torch::kTrilinear).align_corners(false)),
      in.volumes);
  const auto scaled = [] { return F::InterpolateFuncOptions().scale_factor(Scales{0.6, 1.7}); };
  show("bilinear", x, F::interpolate(x, scaled().mode(torch::kBilinear)));
  show("recomputed", x,
       F::interpolate(x, scaled().mode(torch::kBilinear).recompute_scale_factor(true)));
  show("bicubic", x, F::interpolate(x, scaled().mode(torch::kBicubic)));
  show("antialiased", x, F::interpolate(x, scaled().mode(torch::kBicubic).antialias(true)));
  show("area", x, F::interpolate(x, scaled().mode(torch::kArea)));
  show("exact", x, F::interpolate(x, scaled().mode(torch::kNearestExact)));
  run(PixelShuffle(2), x);
  run(PixelUnshuffle(2), sample({1, 2, 4, 6}));
  run(Unfold(UnfoldOptions({2, 3}).stride(2).padding(1)), x);
  run(Fold(FoldOptions({4, 4}, 2)), in.sequences);
  const Tensor grid = F::affine_grid(torch::randn({2, 2, 3}), {2, 4, 3, 5});
  show("grid_sample", x, F::grid_sample(x, grid));
  show("at the border", x,
       F::grid_sample(x, grid,
                      F::GridSampleFuncOptions()
                          .mode(torch::kNearest)
                          .padding_mode(torch::kBorder)
                          .align_corners(true)));
}

void embeddings() {
  const Tensor words = torch::tensor({{1, 5, 0}, {4, 1, 1}});
  run(Embedding(6, 3), words);
  run(Embedding(
          EmbeddingOptions(6, 3).padding_idx(-1).max_norm(1).norm_type(1).scale_grad_by_freq(true)),
      words);
  run(Embedding::from_pretrained(torch::randn({6, 2})), words);
  run(EmbeddingBag(6, 3), words);
  run(EmbeddingBag(EmbeddingBagOptions(6, 3).mode(torch::kSum).include_last_offset(true)),
      words.flatten(), torch::tensor({0, 2, 6}), torch::linspace(1, 2, 6));
  run(EmbeddingBag::from_pretrained(
          torch::randn({6, 2}),
          EmbeddingBagFromPretrainedOptions().mode(torch::kMax).freeze(false).padding_idx(1)),
      words);
  show("one_hot", words, F::one_hot(words));
}

int main() {
  torch::manual_seed(1);
  const Inputs inputs;
  for (const auto family :
       {linear_layers, activations, dropouts, convolutions, norms, pooling, padding, resampling}) {
    torch::manual_seed(2);
    family(inputs);
  }
  embeddings();
}
