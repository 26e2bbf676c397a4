#include "fuzz/json_mutator.h"

#include <algorithm>
#include <string_view>
#include <vector>

namespace rush::testing {
namespace {

struct Value {
  size_t begin;
  size_t end;
  /// Its own, or that of the list which it is in.
  std::string_view key;
  bool is_in_list;
};

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

size_t end_of_string(std::string_view text, size_t quote) {
  size_t at = quote + 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

// Forgiving, as the text may hold anything between its documents.
std::vector<Value> values_in(std::string_view text) {
  std::vector<Value> values;
  std::vector<Value> open;
  std::string_view key;
  for (size_t at = 0; at < text.size();) {
    const char letter = text[at];
    const bool is_in_list = !open.empty() && text[open.back().begin] == '[';
    Value value{at, at + 1, is_in_list ? open.back().key : key, is_in_list};
    if (letter == '\n') {
      open.clear();
    } else if (letter == '{' || (letter == '[' && !open.empty())) {
      open.push_back(value);
    } else if (!open.empty() && (letter == '}' || letter == ']')) {
      open.back().end = at + 1;
      values.push_back(open.back());
      open.pop_back();
    } else if (!open.empty() && letter != ',' && letter != ':' && letter != ' ') {
      value.end = letter == '"' ? end_of_string(text, at)
                                : std::min(text.find_first_of(",]}\n", at), text.size());
      if (text.substr(value.end).starts_with(':')) {
        key = text.substr(at, value.end - at);
      } else {
        values.push_back(value);
      }
    }
    at = value.end;
  }
  return values;
}

}  // namespace

void mutate_json(std::string& text, std::minstd_rand& random) {
  static constexpr std::string_view kNumbers[] = {"0",
                                                  "1",
                                                  "2",
                                                  "3",
                                                  "4",
                                                  "5",
                                                  "6",
                                                  "7",
                                                  "12",
                                                  "64",
                                                  "-1",
                                                  "-2",
                                                  "2147483648",
                                                  "-2147483649",
                                                  "65536",
                                                  "4611686018427387904",
                                                  "9223372036854775807",
                                                  "-9223372036854775808"};
  const std::vector<Value> values = values_in(text);
  if (values.empty()) return;
  const Value& chosen = values[random() % values.size()];
  const size_t length = chosen.end - chosen.begin;
  const char first = text[chosen.begin];
  if (chosen.is_in_list && random() % 4 == 0) {
    if (random() % 2 == 0) {
      text.insert(chosen.begin, text.substr(chosen.begin, length) + ',');
    } else if (text[chosen.end] == ',') {
      text.erase(chosen.begin, length + 1);
    } else {
      const size_t before = text.find_last_not_of(' ', chosen.begin - 1);
      const size_t start = text[before] == ',' ? before : chosen.begin;
      text.erase(start, chosen.end - start);
    }
  } else if (is_digit(first) || first == '-') {
    text.replace(chosen.begin, length, kNumbers[random() % std::size(kNumbers)]);
  } else if (first == 't' || first == 'f') {
    text.replace(chosen.begin, length, first == 't' ? "false" : "true");
  } else {
    std::vector<Value> alike;
    std::ranges::copy_if(values, std::back_inserter(alike),
                         [&](const Value& other) { return other.key == chosen.key; });
    const Value& other = alike[random() % alike.size()];
    text.replace(chosen.begin, length, text.substr(other.begin, other.end - other.begin));
  }
}

}  // namespace rush::testing
