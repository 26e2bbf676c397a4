#include "text/word_model.h"

namespace rush::text {
namespace {

/// A word is one token.
class WordLevel final : public WordModel {
 public:
  explicit WordLevel(const Json& settings) : unknown_(settings["unk_token"].string()) {
    read_vocabulary(settings);
  }

  void append_ids(std::string_view word, TokenIds& ids) const override {
    const std::optional<TokenId> id = vocabulary_.id_of(word);
    ids.push_back(id ? *id : unknown_id(unknown_));
  }

 private:
  std::string unknown_;
};

/// Takes the longest token again and again. A word that this does not use up is unknown.
class WordPiece final : public WordModel {
 public:
  explicit WordPiece(const Json& settings)
      : unknown_(settings["unk_token"].string()),
        most_characters_(natural(settings["max_input_chars_per_word"])) {
    read_vocabulary(settings);
    const std::string_view prefix = settings["continuing_subword_prefix"].string();
    std::vector<PrefixIndex::Entry> starts;
    std::vector<PrefixIndex::Entry> continuations;
    for (const Json& member : settings["vocab"].members()) {
      const std::string_view token = member.key();
      starts.push_back({std::string(token), natural(member)});
      if (token.starts_with(prefix))
        continuations.push_back({std::string(token.substr(prefix.size())), natural(member)});
    }
    starts_ = PrefixIndex(std::move(starts));
    continuations_ = PrefixIndex(std::move(continuations));
  }

  void append_ids(std::string_view word, TokenIds& ids) const override {
    const size_t before = ids.size();
    if (utf8::length(word) <= most_characters_) {
      const PrefixIndex* index = &starts_;
      for (; const PrefixIndex::Entry* token = index->longest_prefix(word);
           index = &continuations_) {
        ids.push_back(token->value);
        word.remove_prefix(token->text.size());
      }
    }
    if (word.empty()) return;
    ids.resize(before);
    ids.push_back(unknown_id(unknown_));
  }

 private:
  std::string unknown_;
  size_t most_characters_;
  PrefixIndex starts_;
  PrefixIndex continuations_;
};

/// Older files do not name it.
std::string type_of(const Json& settings) {
  return string_or(settings, "type",
                   settings.find("merges")                     ? "BPE"
                   : settings.find("max_input_chars_per_word") ? "WordPiece"
                   : settings["vocab"].is_array()              ? "Unigram"
                                                               : "WordLevel");
}

}  // namespace

std::unique_ptr<WordModel> WordModel::read(const Json& settings) {
  const std::string type = type_of(settings);
  if (type == "BPE") return read_byte_pair_model(settings);
  if (type == "Unigram") return read_unigram_model(settings);
  if (type == "WordPiece") return std::make_unique<WordPiece>(settings);
  if (type == "WordLevel") return std::make_unique<WordLevel>(settings);
  refuse("model", type);
}

void WordModel::read_vocabulary(const Json& settings) {
  const std::vector<Json> members = settings["vocab"].members();
  vocabulary_ = Vocabulary(members.size());
  for (const Json& member : members) vocabulary_.add(member.key(), natural(member));
}

TokenId WordModel::unknown_id(const std::string& token) const {
  const std::optional<TokenId> id = vocabulary_.id_of(token);
  if (!id)
    fail<ValueError>("the text needs the unknown token {}, which the vocabulary lacks",
                     rush::quoted(token));
  return *id;
}

}  // namespace rush::text
