#pragma once

// What both decoders of bench/language share. Each line of standard input is a request, and is
// answered by one line of numbers:
//
//   generate COUNT TOKEN...   the seconds of the prompt and of the median step, and then COUNT
//                             greedy tokens
//   score TOKEN...            the mean negative log-likelihood of all tokens but the first, which
//                             are fed one at a time

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <iterator>
#include <span>
#include <sstream>
#include <string>
#include <vector>

using Token = int32_t;

class Decoder {
 public:
  virtual ~Decoder() = default;
  virtual void reset() = 0;
  // The logits of the token that follows these. They last until the next call.
  virtual std::span<const float> feed(std::span<const Token> tokens) = 0;
};

inline void generate(Decoder& decoder, std::span<const Token> prompt, int count) {
  using Clock = std::chrono::steady_clock;
  std::vector<Token> tokens;
  std::vector<double> seconds;
  for (int i = 0; i < count; ++i) {
    const auto start = Clock::now();
    const auto logits = decoder.feed(i == 0 ? prompt : std::span(tokens).last(1));
    seconds.push_back(std::chrono::duration<double>(Clock::now() - start).count());
    tokens.push_back(static_cast<Token>(std::ranges::max_element(logits) - logits.begin()));
  }
  std::sort(seconds.begin() + 1, seconds.end());
  std::cout << seconds.front() << ' ' << seconds.at((seconds.size() + 1) / 2);
  for (const Token token : tokens) std::cout << ' ' << token;
}

inline void score(Decoder& decoder, std::span<const Token> text) {
  double total = 0;
  for (size_t i = 0; i + 1 < text.size(); ++i) {
    const auto logits = decoder.feed(text.subspan(i, 1));
    const float largest = *std::ranges::max_element(logits);
    double sum = 0;
    for (const float logit : logits) sum += std::exp(logit - largest);
    total += std::log(sum) + largest - logits[text[i + 1]];
  }
  std::cout << total / static_cast<double>(text.size() - 1);
}

inline void serve(Decoder& decoder) {
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream fields(line);
    std::string request;
    fields >> request;
    const std::vector<Token> numbers{std::istream_iterator<Token>(fields), {}};
    decoder.reset();
    if (request == "generate") {
      generate(decoder, std::span(numbers).subspan(1), numbers.at(0));
    } else {
      score(decoder, numbers);
    }
    std::cout << std::endl;
  }
}
