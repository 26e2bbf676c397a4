#pragma once

// Text to token ids and back, by a Hugging Face `tokenizer.json`. See docs/text.md.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <rushlight/tensor.h>

namespace rush {
namespace detail {
struct TokenizerImpl;
struct TextStreamImpl;
}  // namespace detail

/// Which text of a pair loses tokens.
enum class Truncation : int8_t { LongestFirst, OnlyFirst, OnlySecond };

/// As in `transformers`, lengths that the file holds for truncation and padding are not applied.
struct EncodeOptions {
  /// Adds what the model expects around a text, such as [CLS] and [SEP].
  bool add_special_tokens = true;
  /// Reads a special token that the text spells out as plain text. Set it for untrusted text.
  bool split_special_tokens = false;

  /// The most ids for a text or a pair, special tokens included. Without it, nothing is cut off.
  std::optional<int64_t> max_length{};
  Truncation truncation = Truncation::LongestFirst;
  bool truncate_left = false;

  /// The rows of a batch are as long as its longest, rounded up to a multiple of this.
  int64_t pad_to_multiple_of = 1;
  bool pad_left = false;
  /// By default that of the file's padding, or else of "[PAD]" or "<pad>", or else 0.
  std::optional<int64_t> pad_id{};
};

struct DecodeOptions {
  bool skip_special_tokens = true;
};

/// Each is int64, with a row for each text or pair.
struct TokenBatch {
  Tensor input_ids;
  Tensor attention_mask;
  Tensor token_type_ids;
};

/// Gives the ids and texts that the `tokenizers` package gives. Copies share one vocabulary, and
/// any number of threads may use it at once.
class Tokenizer {
 public:
  /// Text is UTF-8. Bytes that are not valid read as U+FFFD.
  std::vector<int64_t> encode(std::string_view text, const EncodeOptions& options = {}) const;
  TokenBatch encode_batch(const std::vector<std::string>& texts,
                          const EncodeOptions& options = {}) const;
  /// Row `i` joins `firsts[i]` and `seconds[i]`, such as a question and a passage.
  TokenBatch encode_pairs(const std::vector<std::string>& firsts,
                          const std::vector<std::string>& seconds,
                          const EncodeOptions& options = {}) const;

  /// The result is valid UTF-8. Ids that have no token are left out.
  std::string decode(IntArrayRef ids, const DecodeOptions& options = {}) const;

  std::optional<int64_t> token_to_id(std::string_view token) const;
  std::optional<std::string> id_to_token(int64_t id) const;
  bool is_special(int64_t id) const;
  /// One more than the highest id.
  int64_t vocab_size() const;

 private:
  friend Tokenizer load_tokenizer(const std::string& path);
  friend Tokenizer load_tokenizer_from_memory(std::string_view json);
  friend class TextStream;
  explicit Tokenizer(std::shared_ptr<const detail::TokenizerImpl> impl) : impl_(std::move(impl)) {}

  std::shared_ptr<const detail::TokenizerImpl> impl_;
};

/// Reads a `tokenizer.json`. A step or a setting that is not implemented is refused by name.
Tokenizer load_tokenizer(const std::string& path);
Tokenizer load_tokenizer_from_memory(std::string_view json);

/// Decodes ids as they come. Its pieces hold whole characters, and add up to what `decode` gives.
class TextStream {
 public:
  explicit TextStream(const Tokenizer& tokenizer, const DecodeOptions& options = {});
  TextStream(TextStream&& other) noexcept;
  TextStream& operator=(TextStream&& other) noexcept;
  ~TextStream();

  /// The text that no later id can change. It may be empty.
  std::string push(IntArrayRef ids);
  /// The rest. The stream then starts afresh.
  std::string finish();

 private:
  std::unique_ptr<detail::TextStreamImpl> impl_;
};

}  // namespace rush
