// Prints how alike sentences are in meaning, by the cosines of their embeddings.

#include <cstdio>

#include <rushlight/model.h>
#include <rushlight/tensor_operators.h>
#include <rushlight/tokenizer.h>

#include "../common/printable.h"

namespace {

/// A row of unit length for each sentence: the mean of its tokens' states.
rush::Tensor embed(const rush::Model& model, const rush::TokenBatch& batch) {
  const rush::Tensor states =
      model.run({{"input_ids", batch.input_ids}, {"attention_mask", batch.attention_mask}})[0];
  const rush::Tensor sums = (states * batch.attention_mask.unsqueeze(2)).sum(1);
  return sums / sums.square().sum(1, /*keepdim=*/true).sqrt();
}

void print_table(const rush::Tensor& cosines, const std::vector<std::string>& sentences) {
  const int count = static_cast<int>(sentences.size());
  std::printf("   ");
  for (int column = 0; column < count; ++column) std::printf("%6d", column + 1);
  for (int row = 0; row < count; ++row) {
    std::printf("\n%3d", row + 1);
    for (int column = 0; column < count; ++column)
      std::printf("%6.2f", cosines[row][column].item<double>());
    std::printf("  %s", printable(sentences[row]).c_str());
  }
  std::printf("\n");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) {
    std::fputs(
        "usage: embed_sentences FOLDER SENTENCE...\nFOLDER has the model.pt2 and tokenizer.json "
        "that export.py writes.\n",
        stderr);
    return 2;
  }
  const std::string folder = argv[1];
  const std::vector<std::string> sentences(argv + 2, argv + argc);
  const rush::Tokenizer tokenizer = rush::load_tokenizer(folder + "/tokenizer.json");
  const rush::Model model = rush::load_model(folder + "/model.pt2");

  const auto longest = model.inputs()[model.input_index("input_ids")].dimensions.at(1).max;
  for (size_t i = 0; longest && i < sentences.size(); ++i) {
    if (std::ssize(tokenizer.encode(sentences[i])) <= *longest) continue;
    std::fprintf(stderr, "sentence %zu is cut to %s tokens\n", i + 1,
                 std::to_string(*longest).c_str());
  }
  const rush::Tensor embeddings =
      embed(model, tokenizer.encode_batch(sentences, {.max_length = longest}));
  print_table(embeddings.matmul(embeddings.t()), sentences);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
