#include <rushlight/ops/full.h>
#include <rushlight/tokenizer.h>

#include <algorithm>

#include "io/bytes.h"
#include "io/error_context.h"
#include "text/added_tokens.h"
#include "text/decoder.h"
#include "text/post_processor.h"
#include "text/pre_tokenizer.h"
#include "text/word_model.h"

namespace rush {
namespace detail {

struct TokenizerImpl {
  explicit TokenizerImpl(const io::Json& file)
      : model(text::WordModel::read(file["model"])),
        normalizer(file.find("normalizer")),
        added_tokens(file.find("added_tokens"), model->vocabulary(), normalizer),
        pre_tokenizer(file.find("pre_tokenizer"), !normalizer.does_nothing()),
        post_processor(file.find("post_processor")),
        decoder(file.find("decoder")) {
    if (const auto padding = file.find("padding")) {
      pad_id = text::natural((*padding)["pad_id"]);
      pad_type = text::natural((*padding)["pad_type_id"]);
    } else {
      pad_id = id_of("[PAD]").value_or(id_of("<pad>").value_or(0));
    }
  }

  std::optional<text::TokenId> id_of(std::string_view token) const {
    const std::optional<text::TokenId> added = added_tokens.vocabulary().id_of(token);
    return added ? added : model->vocabulary().id_of(token);
  }

  std::optional<std::string_view> token_of(int64_t id) const {
    if (!std::in_range<text::TokenId>(id)) return std::nullopt;
    const std::optional<std::string_view> added = added_tokens.spelling_of(id);
    return added ? added : model->vocabulary().token_of(id);
  }

  bool spells_a_special_token(std::string_view token) const {
    const std::optional<text::TokenId> id = added_tokens.vocabulary().id_of(token);
    return id && added_tokens.is_special(*id);
  }

  /// With no special tokens around it.
  text::TokenIds ids_of(std::string_view bytes, const EncodeOptions& options) const {
    using Stage = text::AddedTokens::Stage;
    text::TokenIds ids;
    const auto for_text_between_tokens = [&](std::string_view whole, Stage stage,
                                             const auto& visit) {
      for (const auto& [span, id] :
           added_tokens.split(whole, stage, options.split_special_tokens)) {
        id ? ids.push_back(*id) : visit(span.of(whole), span.begin == 0);
      }
    };
    for_text_between_tokens(
        utf8::repaired(bytes), Stage::Raw, [&](std::string_view raw, bool is_first) {
          for_text_between_tokens(
              normalizer(raw), Stage::Normalized, [&](std::string_view part, bool is_first_part) {
                for (const text::Word& word :
                     pre_tokenizer({std::string(part), is_first && is_first_part})) {
                  model->append_ids(word.text, ids);
                }
              });
        });
    return ids;
  }

  TokenBatch padded(const std::vector<text::Encoding>& rows, const EncodeOptions& options) const {
    const int64_t multiple = options.pad_to_multiple_of;
    check<ValueError>(multiple > 0, "pad_to_multiple_of must be above 0, but is {}", multiple);
    int64_t longest = 0;
    for (const text::Encoding& row : rows) longest = std::max(longest, std::ssize(row.ids));
    const int64_t width = longest == 0 ? 0 : ((longest - 1) / multiple + 1) * multiple;
    const auto filled = [&](int64_t value) {
      return full({std::ssize(rows), width}, value, kLong);
    };
    TokenBatch batch{filled(options.pad_id.value_or(pad_id)), filled(0), filled(pad_type)};
    for (int64_t i = 0; i < std::ssize(rows); ++i) {
      const text::Encoding& row = rows[i];
      const int64_t start = i * width + (options.pad_left ? width - std::ssize(row.ids) : 0);
      std::copy(row.ids.begin(), row.ids.end(), batch.input_ids.data_ptr<int64_t>() + start);
      std::copy(row.types.begin(), row.types.end(),
                batch.token_type_ids.data_ptr<int64_t>() + start);
      std::fill_n(batch.attention_mask.data_ptr<int64_t>() + start, row.ids.size(), 1);
    }
    return batch;
  }

  std::unique_ptr<const text::WordModel> model;
  text::Normalizer normalizer;
  text::AddedTokens added_tokens;
  text::PreTokenizer pre_tokenizer;
  text::PostProcessor post_processor;
  text::Decoder decoder;
  int64_t pad_id = 0;
  int64_t pad_type = 0;
};

struct TextStreamImpl {
  std::string decode(IntArrayRef ids, bool is_last) {
    text::Decoder::Tokens tokens;
    for (const int64_t id : ids) {
      const std::optional<std::string_view> token = tokenizer->token_of(id);
      if (!token || (options.skip_special_tokens && tokenizer->spells_a_special_token(*token)))
        continue;
      tokens.emplace_back(*token);
    }
    return tokenizer->decoder(std::move(tokens), memories, is_last);
  }

  std::shared_ptr<const TokenizerImpl> tokenizer;
  DecodeOptions options;
  std::vector<text::Decoder::Memory> memories{};
};

}  // namespace detail

namespace {

/// Names the files that lie beside a tokenizer.json, and what a failed download leaves.
void refuse_other_files(std::string_view content) {
  check<FileError>(!content.starts_with("version https://git-lfs"),
                   "this is a Git LFS pointer, not the tokenizer. Run \"git lfs pull\"");
  check<FileError>(!content.starts_with("\xFF\xFE") && !content.starts_with("\xFE\xFF"),
                   "this is UTF-16 text. Save it as UTF-8");
}

std::shared_ptr<const detail::TokenizerImpl> read_tokenizer(std::string_view json) {
  constexpr const char* kRemedy =
      "this is not a tokenizer.json. In Python, "
      "AutoTokenizer.from_pretrained(name).save_pretrained(folder) writes one";
  refuse_other_files(json);
  check<FileError>(json.substr(0, json.find('{')).find_first_not_of(" \t\r\n\xEF\xBB\xBF") ==
                       std::string_view::npos,
                   kRemedy);
  const io::JsonDocument document(json, "tokenizer");
  const io::Json file = document.root();
  // A vocab.json has an id for the word "model".
  const std::optional<io::Json> model = file.find("model");
  check<FileError>(model && !model->is_integer(), kRemedy);
  if (const std::string version = text::string_or(file, "version", "1.0"); version != "1.0")
    text::refuse("version", version);
  return std::make_shared<const detail::TokenizerImpl>(file);
}

}  // namespace

Tokenizer load_tokenizer(const std::string& path) {
  return Tokenizer(
      io::in_file(path, [&] { return read_tokenizer(io::Bytes::of_file(path).view()); }));
}

Tokenizer load_tokenizer_from_memory(std::string_view json) {
  return Tokenizer(read_tokenizer(json));
}

std::vector<int64_t> Tokenizer::encode(std::string_view text, const EncodeOptions& options) const {
  const text::TokenIds ids = impl_->post_processor({impl_->ids_of(text, options)}, options).ids;
  return {ids.begin(), ids.end()};
}

TokenBatch Tokenizer::encode_batch(const std::vector<std::string>& texts,
                                   const EncodeOptions& options) const {
  std::vector<text::Encoding> rows;
  for (const std::string& text : texts)
    rows.push_back(impl_->post_processor({impl_->ids_of(text, options)}, options));
  return impl_->padded(rows, options);
}

TokenBatch Tokenizer::encode_pairs(const std::vector<std::string>& firsts,
                                   const std::vector<std::string>& seconds,
                                   const EncodeOptions& options) const {
  check<ValueError>(firsts.size() == seconds.size(),
                    "pairs need as many second texts as first ones, but there are {} and {}",
                    seconds.size(), firsts.size());
  std::vector<text::Encoding> rows;
  for (size_t i = 0; i < firsts.size(); ++i) {
    rows.push_back(impl_->post_processor(
        {impl_->ids_of(firsts[i], options), impl_->ids_of(seconds[i], options)}, options));
  }
  return impl_->padded(rows, options);
}

std::string Tokenizer::decode(IntArrayRef ids, const DecodeOptions& options) const {
  return detail::TextStreamImpl{impl_, options}.decode(ids, true);
}

std::optional<int64_t> Tokenizer::token_to_id(std::string_view token) const {
  return impl_->id_of(token);
}

std::optional<std::string> Tokenizer::id_to_token(int64_t id) const {
  return std::optional<std::string>(impl_->token_of(id));
}

bool Tokenizer::is_special(int64_t id) const {
  return std::in_range<text::TokenId>(id) && impl_->added_tokens.is_special(id);
}

int64_t Tokenizer::vocab_size() const {
  return std::max(impl_->model->vocabulary().end_id(), impl_->added_tokens.vocabulary().end_id());
}

TextStream::TextStream(const Tokenizer& tokenizer, const DecodeOptions& options)
    : impl_(new detail::TextStreamImpl{tokenizer.impl_, options}) {}
TextStream::TextStream(TextStream&& other) noexcept = default;
TextStream& TextStream::operator=(TextStream&& other) noexcept = default;
TextStream::~TextStream() = default;

std::string TextStream::push(IntArrayRef ids) { return impl_->decode(ids, false); }
std::string TextStream::finish() { return impl_->decode({}, true); }

}  // namespace rush
