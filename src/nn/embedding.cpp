#include <rushlight/autograd/grad_mode.h>
#include <rushlight/nn/embedding.h>
#include <rushlight/nn/init.h>
#include <rushlight/ops/arange.h>
#include <rushlight/ops/embedding.h>
#include <rushlight/ops/embedding_bag.h>
#include <rushlight/ops/embedding_renorm.h>
#include <rushlight/ops/one_hot.h>

#include "core/check.h"
#include "nn/new_parameter.h"
#include "nn/printed_form.h"

namespace rush::nn {
namespace {

// A negative index counts from the end.
std::optional<int64_t> padding_row(std::optional<int64_t> index, int64_t rows) {
  if (!index) return index;
  check<IndexError>(*index >= -rows && *index < rows,
                    "padding_idx {} is not one of the {} embeddings", *index, rows);
  return *index < 0 ? *index + rows : *index;
}

template <class Options>
void limit_norms(const Tensor& input, const Tensor& weight, const Options& options) {
  if (!options.max_norm()) return;
  const NoGradGuard no_grad;
  embedding_renorm_(weight, input, *options.max_norm(), options.norm_type());
}

template <class Options>
Tensor look_up(const Tensor& input, const Tensor& weight, const Options& options) {
  const int64_t padding = padding_row(options.padding_idx(), weight.size(0)).value_or(-1);
  limit_norms(input, weight, options);
  return embedding(weight, input, padding, options.scale_grad_by_freq(), options.sparse());
}

struct Bags {
  Tensor indices;
  Tensor offsets;
  Tensor weights;
  bool has_last_offset;
};

// A matrix has a bag in each row.
Bags flattened(const Bags& given) {
  const auto& [indices, offsets, weights, has_last_offset] = given;
  check<ValueError>(indices.dim() == (offsets.defined() ? 1 : 2),
                    "embedding_bag needs a matrix with no offsets, or a vector with offsets, but "
                    "got sizes {} {} offsets",
                    indices.sizes(), offsets.defined() ? "with" : "without");
  if (weights.defined()) {
    check<ValueError>(weights.sizes() == indices.sizes(),
                      "per_sample_weights {} must have the input's sizes {}", weights.sizes(),
                      indices.sizes());
  }
  if (offsets.defined()) return given;
  return {.indices = indices.flatten(),
          .offsets = arange(indices.size(0), indices.options()).mul_(indices.size(1)),
          .weights = weights.defined() ? weights.flatten() : Tensor(),
          .has_last_offset = false};
}

template <class Options>
Tensor look_up_bags(const Bags& given, const Tensor& weight, const Options& options) {
  check<ValueError>(options.mode() != kMax || !options.scale_grad_by_freq(),
                    "scale_grad_by_freq needs the mode kSum or kMean");
  const Bags bags = flattened(given);
  const std::optional<int64_t> padding = padding_row(options.padding_idx(), weight.size(0));
  limit_norms(bags.indices, weight, options);
  return std::get<0>(embedding_bag(weight, bags.indices, bags.offsets, options.scale_grad_by_freq(),
                                   options.mode().index(), options.sparse(), bags.weights,
                                   bags.has_last_offset, padding));
}

void fill_table(const Tensor& weight, std::optional<int64_t> padding) {
  init::normal_(weight);
  if (padding) weight.detach()[*padding].zero_();
}

template <class Table>
void reset_table(Table& table) {
  auto& options = table.options;
  const DimVector sizes{options.num_embeddings(), options.embedding_dim()};
  options.padding_idx(padding_row(options.padding_idx(), sizes[0]));
  if (!options._weight().defined()) {
    table.weight = new_parameter(table, "weight", sizes);
    return table.reset_parameters();
  }
  check<ValueError>(sizes == options._weight().sizes(), "_weight must have sizes {}, but has {}",
                    sizes, options._weight().sizes());
  // Only a clone comes here with a weight already, and must not share it.
  if (table.weight.defined()) options._weight(table.weight.detach().clone());
  table.weight = table.register_parameter("weight", options._weight());
}

template <class Options, class Pretrained>
Options pretrained_options(const Tensor& embeddings, const Pretrained& given) {
  check<ValueError>(embeddings.dim() == 2, "the embeddings must be a matrix, but have sizes {}",
                    embeddings.sizes());
  return Options(embeddings.size(0), embeddings.size(1))
      ._weight(embeddings)
      .padding_idx(given.padding_idx())
      .max_norm(given.max_norm())
      .norm_type(given.norm_type())
      .scale_grad_by_freq(given.scale_grad_by_freq())
      .sparse(given.sparse());
}

template <class Options>
PrintedForm& with_gradient_options(PrintedForm& form, const Options& options) {
  return form.with_if(options.max_norm().has_value(), "max_norm", options.max_norm())
      .with_if(options.norm_type() != 2, "norm_type", options.norm_type())
      .flag("scale_grad_by_freq", options.scale_grad_by_freq())
      .flag("sparse", options.sparse());
}

}  // namespace

namespace functional {

Tensor embedding(const Tensor& input, const Tensor& weight, const EmbeddingFuncOptions& options) {
  return look_up(input, weight, options);
}

Tensor embedding_bag(const Tensor& input, const Tensor& weight,
                     const EmbeddingBagFuncOptions& options) {
  return look_up_bags(
      {input, options.offsets(), options.per_sample_weights(), options.include_last_offset()},
      weight, options);
}

Tensor one_hot(const Tensor& tensor, int64_t num_classes) {
  return rush::one_hot(tensor, num_classes);
}

}  // namespace functional

EmbeddingImpl::EmbeddingImpl(int64_t num_embeddings, int64_t embedding_dim)
    : EmbeddingImpl(EmbeddingOptions(num_embeddings, embedding_dim)) {}

EmbeddingImpl::EmbeddingImpl(EmbeddingOptions options) : options(std::move(options)) {
  reset_table(*this);
}

void EmbeddingImpl::reset() { reset_table(*this); }

void EmbeddingImpl::reset_parameters() { fill_table(weight, options.padding_idx()); }

Tensor EmbeddingImpl::forward(const Tensor& indices) { return look_up(indices, weight, options); }

void EmbeddingImpl::pretty_print(std::ostream& stream) const {
  PrintedForm form("Embedding");
  form.with("num_embeddings", options.num_embeddings())
      .with("embedding_dim", options.embedding_dim())
      .with_if(options.padding_idx().has_value(), "padding_idx", options.padding_idx());
  stream << with_gradient_options(form, options);
}

Embedding Embedding::from_pretrained(const Tensor& embeddings,
                                     const EmbeddingFromPretrainedOptions& options) {
  const Embedding table(pretrained_options<EmbeddingOptions>(embeddings, options));
  table->weight.requires_grad_(!options.freeze());
  return table;
}

EmbeddingBagImpl::EmbeddingBagImpl(int64_t num_embeddings, int64_t embedding_dim)
    : EmbeddingBagImpl(EmbeddingBagOptions(num_embeddings, embedding_dim)) {}

EmbeddingBagImpl::EmbeddingBagImpl(EmbeddingBagOptions options) : options(std::move(options)) {
  reset_table(*this);
}

void EmbeddingBagImpl::reset() { reset_table(*this); }

void EmbeddingBagImpl::reset_parameters() { fill_table(weight, options.padding_idx()); }

Tensor EmbeddingBagImpl::forward(const Tensor& input, const Tensor& offsets,
                                 const Tensor& per_sample_weights) {
  return look_up_bags({input, offsets, per_sample_weights, options.include_last_offset()}, weight,
                      options);
}

void EmbeddingBagImpl::pretty_print(std::ostream& stream) const {
  PrintedForm form("EmbeddingBag");
  form.with("num_embeddings", options.num_embeddings())
      .with("embedding_dim", options.embedding_dim());
  with_gradient_options(form, options);
  if (options.mode() != kMean) form.text("mode", options.mode().name());
  stream << form.flag("include_last_offset", options.include_last_offset())
                .with_if(options.padding_idx().has_value(), "padding_idx", options.padding_idx());
}

EmbeddingBag EmbeddingBag::from_pretrained(const Tensor& embeddings,
                                           const EmbeddingBagFromPretrainedOptions& options) {
  const EmbeddingBag table(pretrained_options<EmbeddingBagOptions>(embeddings, options)
                               .mode(options.mode())
                               .include_last_offset(options.include_last_offset()));
  table->weight.requires_grad_(!options.freeze());
  return table;
}

}  // namespace rush::nn
