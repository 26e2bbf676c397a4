#pragma once

#include <rushlight/detail/module_forms.h>
#include <rushlight/enum.h>

namespace rush::nn {

/// In the order of the operator's codes.
using EmbeddingBagMode = enumtype::OneOf<enumtype::kSum, enumtype::kMean, enumtype::kMax>;

namespace detail {

/// The options of every look-up. The setters return `Self`, so that they chain with its own.
template <class Self>
struct LookupOptions {
  RUSH_INHERITED_ARG(std::optional<int64_t>, padding_idx);
  RUSH_INHERITED_ARG(std::optional<double>, max_norm);
  RUSH_INHERITED_ARG(double, norm_type) = 2;
  RUSH_INHERITED_ARG(bool, scale_grad_by_freq) = false;
  RUSH_INHERITED_ARG(bool, sparse) = false;
};

template <class Self>
struct BagOptions : LookupOptions<Self> {
  RUSH_INHERITED_ARG(EmbeddingBagMode, mode) = kMean;
  RUSH_INHERITED_ARG(bool, include_last_offset) = false;
};

}  // namespace detail

struct EmbeddingOptions : detail::LookupOptions<EmbeddingOptions> {
  EmbeddingOptions(int64_t num_embeddings, int64_t embedding_dim)
      : num_embeddings_(num_embeddings), embedding_dim_(embedding_dim) {}
  RUSH_ARG(int64_t, num_embeddings);
  RUSH_ARG(int64_t, embedding_dim);
  RUSH_ARG(Tensor, _weight);
};

struct EmbeddingFromPretrainedOptions : detail::LookupOptions<EmbeddingFromPretrainedOptions> {
  RUSH_ARG(bool, freeze) = true;
};

/// Looks up rows of `weight`.
class EmbeddingImpl : public Cloneable<EmbeddingImpl> {
 public:
  EmbeddingImpl(int64_t num_embeddings, int64_t embedding_dim);
  explicit EmbeddingImpl(EmbeddingOptions options);

  Tensor forward(const Tensor& indices);
  void reset() override;
  void reset_parameters();
  void pretty_print(std::ostream& stream) const override;

  EmbeddingOptions options;
  Tensor weight;
};

class Embedding : public ModuleHolder<EmbeddingImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  using Impl = EmbeddingImpl;

  static Embedding from_pretrained(const Tensor& embeddings,
                                   const EmbeddingFromPretrainedOptions& options = {});
};

struct EmbeddingBagOptions : detail::BagOptions<EmbeddingBagOptions> {
  EmbeddingBagOptions(int64_t num_embeddings, int64_t embedding_dim)
      : num_embeddings_(num_embeddings), embedding_dim_(embedding_dim) {}
  RUSH_ARG(int64_t, num_embeddings);
  RUSH_ARG(int64_t, embedding_dim);
  RUSH_ARG(Tensor, _weight);
};

struct EmbeddingBagFromPretrainedOptions : detail::BagOptions<EmbeddingBagFromPretrainedOptions> {
  RUSH_ARG(bool, freeze) = true;
};

/// Looks up rows of `weight`, and reduces each bag of them.
class EmbeddingBagImpl : public Cloneable<EmbeddingBagImpl> {
 public:
  EmbeddingBagImpl(int64_t num_embeddings, int64_t embedding_dim);
  explicit EmbeddingBagImpl(EmbeddingBagOptions options);

  /// `input` has a row for each bag, or is flat, with `offsets` to where the bags start.
  Tensor forward(const Tensor& input, const Tensor& offsets = {},
                 const Tensor& per_sample_weights = {});
  void reset() override;
  void reset_parameters();
  void pretty_print(std::ostream& stream) const override;

  EmbeddingBagOptions options;
  Tensor weight;
};

class EmbeddingBag : public ModuleHolder<EmbeddingBagImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  using Impl = EmbeddingBagImpl;

  static EmbeddingBag from_pretrained(const Tensor& embeddings,
                                      const EmbeddingBagFromPretrainedOptions& options = {});
};

namespace functional {

struct EmbeddingFuncOptions : detail::LookupOptions<EmbeddingFuncOptions> {};

struct EmbeddingBagFuncOptions : detail::BagOptions<EmbeddingBagFuncOptions> {
  RUSH_ARG(Tensor, offsets);
  RUSH_ARG(Tensor, per_sample_weights);
};

Tensor embedding(const Tensor& input, const Tensor& weight,
                 const EmbeddingFuncOptions& options = {});
Tensor embedding_bag(const Tensor& input, const Tensor& weight,
                     const EmbeddingBagFuncOptions& options = {});
Tensor one_hot(const Tensor& tensor, int64_t num_classes = -1);

}  // namespace functional
}  // namespace rush::nn
