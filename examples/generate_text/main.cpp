// Streams the text that a language model writes after a prompt. export.py writes the model.

#include <chrono>
#include <cstdio>
#include <map>
#include <random>

#include <rushlight/from_data.h>
#include <rushlight/ops/arange.h>
#include <rushlight/sampling.h>
#include <rushlight/session.h>
#include <rushlight/tokenizer.h>

#include "../common/flags.h"
#include "../common/printable.h"

namespace {

using Clock = std::chrono::steady_clock;
using Ids = std::vector<int64_t>;

constexpr const char* kUsage =
    "usage: generate_text FOLDER PROMPT [--chat] [--tokens N] [--seed N] [--temperature X]\n"
    "         [--top-k N] [--top-p X] [--repetition-penalty X] [--precision NAME]\n"
    "FOLDER has the model.pt2 and tokenizer.json that export.py writes.";

rush::Precision precision_named(const std::string& name) {
  using enum rush::Precision;
  const std::map<std::string, rush::Precision> known{{"", AsExported},   {"fp32", Float32},
                                                     {"bf16", BFloat16}, {"fp16", Float16},
                                                     {"int8", Int8},     {"int4", Int4}};
  if (!known.contains(name))
    throw std::invalid_argument("--precision takes fp32, bf16, fp16, int8 or int4");
  return known.at(name);
}

/// In ChatML, which SmolLM2 and Qwen speak.
std::string as_question(const std::string& text, const rush::Tokenizer& tokenizer) {
  if (!tokenizer.token_to_id("<|im_start|>"))
    throw std::invalid_argument("--chat needs a model that knows <|im_start|>");
  return "<|im_start|>user\n" + text + "<|im_end|>\n<|im_start|>assistant\n";
}

void show(const std::string& text) {
  std::fputs(printable(text).c_str(), stdout);
  std::fflush(stdout);
}

double seconds(Clock::duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace

int main(int argc, char** argv) try {
  Flags flags(argc, argv);
  const bool chats = flags.has("--chat");
  const int64_t most_tokens = flags.count("--tokens", 200);
  const auto seed = flags.number<int64_t>("--seed", std::random_device()());
  const rush::SamplingOptions sampling{
      .repetition_penalty = flags.number("--repetition-penalty", 1.1),
      .temperature = flags.number("--temperature", 0.7),
      .top_k = flags.number<int64_t>("--top-k", 50),
      .top_p = flags.number("--top-p", 0.9)};
  const rush::Precision precision = precision_named(flags.text("--precision", ""));
  const std::vector<std::string> words = flags.words(2, kUsage);

  const rush::Tokenizer tokenizer = rush::load_tokenizer(words[0] + "/tokenizer.json");
  const rush::Model model = rush::load_model(words[0] + "/model.pt2", {.precision = precision});
  const int64_t capacity =
      model.inputs()[model.input_index("cache_position")].dimensions.at(0).max.value_or(INT64_MAX);

  Ids ids = tokenizer.encode(chats ? as_question(words[1], tokenizer) : words[1]);
  const int64_t prompt_length = std::ssize(ids);
  if (ids.empty() || prompt_length > capacity) {
    throw std::invalid_argument("the prompt has " + std::to_string(prompt_length) +
                                " tokens, but the model takes 1 to " + std::to_string(capacity));
  }
  rush::TextStream stream(tokenizer);
  if (!chats) show(stream.push(ids));

  // The session keeps the KV cache, so each run is given only the tokens that it has not seen.
  rush::Session session(model);
  int64_t seen = 0;
  const rush::Generator generator(seed);
  const auto next_token = [&] {
    const rush::Tensor fresh = rush::tensor(Ids(ids.begin() + seen, ids.end())).unsqueeze(0);
    const rush::Tensor positions = rush::arange(seen, std::ssize(ids));
    seen = std::ssize(ids);
    const rush::Tensor logits =
        session.run({{"input_ids", fresh}, {"cache_position", positions}})[0];
    return rush::sample_token(logits[0][-1], sampling, ids, generator);
  };

  const Clock::time_point start = Clock::now();
  int64_t token = next_token();
  const Clock::time_point first = Clock::now();
  const char* ending = "end of text";
  for (; !tokenizer.is_special(token); token = next_token()) {
    ids.push_back(token);
    show(stream.push(token));
    const bool has_enough = std::ssize(ids) - prompt_length == most_tokens;
    if (has_enough || seen == capacity) {
      ending = has_enough ? "--tokens reached" : "the cache is full";
      break;
    }
  }
  show(stream.finish() + "\n");
  std::fprintf(stderr, "[%s; first token after %.2f s, then %.1f a second; --seed %s]\n", ending,
               seconds(first - start),
               static_cast<double>(seen - prompt_length) / seconds(Clock::now() - first),
               std::to_string(seed).c_str());
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
