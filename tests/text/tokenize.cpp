// Answers each line of JSON on its standard input with one on its standard output.

#include <rushlight/error.h>
#include <rushlight/tokenizer.h>

#include <iostream>

#include "io/json.h"
#include "io/json_text.h"

namespace {

using rush::io::Json;
using rush::io::json_string;

template <class Items, class Show>
std::string list_of(const Items& items, const Show& show) {
  std::string text;
  for (const auto& item : items) text.append(text.empty() ? "" : ",").append(show(item));
  return '[' + text + ']';
}

std::string numbers(rush::IntArrayRef values) {
  return list_of(values, [](int64_t value) { return std::to_string(value); });
}

std::string rows(const rush::Tensor& matrix) {
  return list_of(matrix.unbind(), [](const rush::Tensor& row) {
    return numbers({row.data_ptr<int64_t>(), static_cast<size_t>(row.numel())});
  });
}

// Texts travel in hexadecimal, as they need not be valid UTF-8.
std::string hexadecimal(const std::string& bytes) {
  std::string digits;
  for (const uint8_t byte : bytes)
    digits += {"0123456789abcdef"[byte / 16], "0123456789abcdef"[byte % 16]};
  return json_string(digits);
}

std::vector<std::string> texts_of(const Json& list) {
  std::vector<std::string> texts;
  for (const Json& text : list.elements()) {
    std::string& bytes = texts.emplace_back();
    const auto value = [](char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; };
    for (std::string_view rest = text.string(); !rest.empty(); rest.remove_prefix(2)) {
      bytes += static_cast<char>(16 * value(rest[0]) + value(rest[1]));
    }
  }
  return texts;
}

rush::EncodeOptions options_of(const Json& request) {
  rush::EncodeOptions options;
  for (const Json& option : request["options"].members()) {
    const std::string_view name = option.key();
    if (name == "add_special_tokens") options.add_special_tokens = option.boolean();
    if (name == "split_special_tokens") options.split_special_tokens = option.boolean();
    if (name == "max_length") options.max_length = option.integer();
    if (name == "truncation") options.truncation = static_cast<rush::Truncation>(option.integer());
    if (name == "truncate_left") options.truncate_left = option.boolean();
    if (name == "pad_to_multiple_of") options.pad_to_multiple_of = option.integer();
    if (name == "pad_left") options.pad_left = option.boolean();
    if (name == "pad_id") options.pad_id = option.integer();
  }
  return options;
}

std::string decoded(const rush::Tokenizer& tokenizer, const Json& request) {
  const rush::DecodeOptions options{request["skip_special_tokens"].boolean()};
  rush::TextStream stream(tokenizer, options);
  return list_of(request["decode"].elements(), [&](const Json& row) {
    std::vector<int64_t> ids;
    for (const Json& id : row.elements()) ids.push_back(id.integer());
    std::vector<std::string> texts{tokenizer.decode(ids, options)};
    for (const int64_t id : ids) texts.push_back(stream.push(id));
    texts.push_back(stream.finish());
    return list_of(texts, hexadecimal);
  });
}

std::string answer(std::optional<rush::Tokenizer>& tokenizer, const Json& request) {
  if (const auto path = request.find("load")) {
    tokenizer = rush::load_tokenizer(std::string(path->string()));
    return std::to_string(tokenizer->vocab_size());
  }
  if (const auto texts = request.find("encode")) {
    return list_of(texts_of(*texts), [&](const std::string& text) {
      return numbers(tokenizer->encode(text, options_of(request)));
    });
  }
  if (request.find("decode")) return decoded(*tokenizer, request);
  const std::vector<std::string> firsts = texts_of(request["firsts"]);
  const std::optional<Json> seconds = request.find("seconds");
  const rush::TokenBatch batch =
      seconds ? tokenizer->encode_pairs(firsts, texts_of(*seconds), options_of(request))
              : tokenizer->encode_batch(firsts, options_of(request));
  return list_of(std::vector{batch.input_ids, batch.attention_mask, batch.token_type_ids}, rows);
}

}  // namespace

int main() {
  std::ios::sync_with_stdio(false);
  std::optional<rush::Tokenizer> tokenizer;
  for (std::string line; std::getline(std::cin, line);) {
    try {
      std::cout << answer(tokenizer, rush::io::JsonDocument(line, "request").root()) << std::endl;
    } catch (const rush::Error& error) {
      std::cout << json_string(error.what()) << std::endl;
    }
  }
}
