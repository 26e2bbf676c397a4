// Times a tokenizer on a text, and sampling from 150,000 logits. Each figure is the fastest run.

#include <algorithm>
#include <chrono>
#include <cstdio>

#include <rushlight/ops/randn.h>
#include <rushlight/sampling.h>
#include <rushlight/tokenizer.h>

#include "io/bytes.h"

namespace {

template <class Call>
double milliseconds_of(int runs, const Call& call) {
  using Clock = std::chrono::steady_clock;
  std::chrono::duration<double, std::milli> fastest = std::chrono::hours(1);
  for (int run = 0; run < runs; ++run) {
    const Clock::time_point start = Clock::now();
    call();
    fastest = std::min<decltype(fastest)>(fastest, Clock::now() - start);
  }
  return fastest.count();
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 2) throw std::invalid_argument("usage: text_bench TEXT [TOKENIZER.json...]");
  const rush::io::Bytes text = rush::io::Bytes::of_file(argv[1]);
  for (int i = 2; i < argc; ++i) {
    std::optional<rush::Tokenizer> tokenizer;
    const double load = milliseconds_of(3, [&] { tokenizer = rush::load_tokenizer(argv[i]); });
    const double encode = milliseconds_of(3, [&] { tokenizer->encode(text.view()); });
    std::printf("%s: loads in %.0f ms, encodes %.1f MB/s\n", argv[i], load,
                static_cast<double>(text.size()) / encode / 1000);
  }

  const rush::Tensor logits = rush::randn({150'000}, rush::Generator(0)).mul(3);
  const std::pair<const char*, rush::SamplingOptions> cases[] = {{"greedy", {.temperature = 0}},
                                                                 {"all", {}},
                                                                 {"top-k 50", {.top_k = 50}},
                                                                 {"top-p 0.9", {.top_p = 0.9}}};
  for (const auto& each : cases) {
    std::printf("%s: %.2f ms\n", each.first,
                milliseconds_of(20, [&] { rush::sample_token(logits, each.second); }));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
