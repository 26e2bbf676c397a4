#pragma once

#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

/// A command line of `--name value` pairs and plain words. Ask for the flags, and then the words.
class Flags {
 public:
  Flags(int argc, char** argv) : words_(argv + 1, argv + argc) {}

  std::string text(const std::string& name, std::string fallback) {
    for (auto word = words_.begin(); word != words_.end(); ++word) {
      if (*word != name) continue;
      if (word + 1 == words_.end()) throw std::invalid_argument(name + " needs a value");
      fallback = word[1];
      words_.erase(word, word + 2);
      break;
    }
    return fallback;
  }

  /// For a flag that takes no value.
  bool has(const std::string& name) { return std::erase(words_, name) > 0; }

  template <class Number>
  Number number(const std::string& name, Number fallback) {
    const std::string digits = text(name, std::to_string(fallback));
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, fallback);
    if (error != std::errc() || stop != end) throw std::invalid_argument(name + " needs a number");
    return fallback;
  }

  int64_t count(const std::string& name, int64_t fallback) {
    const int64_t value = number(name, fallback);
    if (value <= 0) throw std::invalid_argument(name + " needs a number above 0");
    return value;
  }

  /// Throws `usage` unless there are `expected` of them, and no flag is left.
  const std::vector<std::string>& words(size_t expected, const char* usage) const {
    bool is_right = words_.size() == expected;
    for (const std::string& word : words_) is_right &= !word.starts_with("--");
    if (!is_right) throw std::invalid_argument(usage);
    return words_;
  }

 private:
  std::vector<std::string> words_;
};
