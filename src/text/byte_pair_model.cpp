// Byte-pair encoding: a word starts as its characters, and neighbours merge in the order of a list.

#include <algorithm>
#include <queue>

#include "text/word_model.h"

namespace rush::text {
namespace {

class BytePairModel final : public WordModel {
 public:
  explicit BytePairModel(const Json& settings)
      : prefix_(string_or(settings, "continuing_subword_prefix", "")),
        suffix_(string_or(settings, "end_of_word_suffix", "")),
        fuses_unknown_(flag(settings, "fuse_unk", false)),
        falls_back_to_bytes_(flag(settings, "byte_fallback", false)),
        takes_whole_words_(flag(settings, "ignore_merges", false)) {
    if (const auto dropout = settings.find("dropout"); dropout && dropout->number() != 0)
      refuse("setting", "dropout");
    if (const auto unknown = settings.find("unk_token")) unknown_ = unknown->string();
    read_vocabulary(settings);
    const std::vector<Json> merges = settings["merges"].elements();
    merges_ = FlatTable<Merge>(merges.size());
    for (uint32_t rank = 0; rank < merges.size(); ++rank) read_merge(merges[rank], rank);
  }

  void append_ids(std::string_view word, TokenIds& ids) const override {
    if (const auto whole = takes_whole_words_ ? vocabulary_.id_of(word) : std::nullopt) {
      ids.push_back(*whole);
    } else {
      append_merged(ids_of_characters(word), ids);
    }
  }

 private:
  struct Merge {
    uint64_t pair = 0;
    uint32_t rank = 0;
    TokenId result = kNoToken;

    bool is_empty() const { return result == kNoToken; }
  };

  static uint64_t pair_of(TokenId left, TokenId right) { return uint64_t{left} << 32 | right; }
  static auto is_of(uint64_t pair) {
    return [pair](const Merge& merge) { return merge.pair == pair; };
  }

  /// It is "left right", or in newer files a list of the two.
  void read_merge(const Json& merge, uint32_t rank) {
    if (merge.is_array()) {
      const std::vector<Json> pair = merge.elements();
      check<FileError>(pair.size() == 2, "the file is inconsistent: merge {} is not a pair", rank);
      add_merge(pair[0].string(), pair[1].string(), rank);
    } else if (const std::string_view line = merge.string(); !line.starts_with("#version")) {
      check<FileError>(std::count(line.begin(), line.end(), ' ') == 1,
                       "the file is inconsistent: merge {} is not a pair", rank);
      add_merge(line.substr(0, line.find(' ')), line.substr(line.find(' ') + 1), rank);
    }
  }

  void add_merge(std::string_view left, std::string_view right, uint32_t rank) {
    const auto id_of = [&](std::string_view token) {
      const std::optional<TokenId> id = vocabulary_.id_of(token);
      if (!id)
        fail<FileError>("the file is inconsistent: merge {} needs {}, which the vocabulary lacks",
                        rank, quoted(token));
      return *id;
    };
    const std::string both =
        std::string(left).append(right.substr(std::min(prefix_.size(), right.size())));
    const uint64_t pair = pair_of(id_of(left), id_of(right));
    merges_.assign(pair, is_of(pair), {pair, rank, id_of(both)});
  }

  /// With no token for what is unknown, that is left out.
  TokenIds ids_of_characters(std::string_view word) const {
    TokenIds ids;
    ids.reserve(word.size());
    // As in the tokenizers package, an unknown token waits for the next known character, so bytes
    // that come between overtake it.
    bool owes_unknown = false;
    const auto settle = [&] {
      if (std::exchange(owes_unknown, false)) ids.push_back(unknown_id(*unknown_));
    };
    std::string token;
    for (size_t at = 0, length = 0; at < word.size(); at += length) {
      length = utf8::first(word.substr(at)).length;
      token.assign(at == 0 ? std::string_view() : prefix_).append(word.substr(at, length));
      if (at + length == word.size()) token += suffix_;
      if (const auto id = vocabulary_.id_of(token)) {
        settle();
        ids.push_back(*id);
      } else if (const auto bytes =
                     falls_back_to_bytes_ ? vocabulary_.ids_of_bytes(token) : std::nullopt) {
        ids.insert(ids.end(), bytes->begin(), bytes->end());
      } else if (unknown_) {
        if (!fuses_unknown_) settle();
        owes_unknown = true;
      }
    }
    settle();
    return ids;
  }

  /// A heap of candidates over a linked list of tokens, so that a long word takes n log n.
  void append_merged(const TokenIds& characters, TokenIds& ids) const {
    struct Link {
      TokenId id;
      size_t previous;
      size_t next;
    };
    struct Candidate {
      Merge merge;
      size_t left;

      bool operator<(const Candidate& other) const {
        return std::tie(other.merge.rank, other.left) < std::tie(merge.rank, left);
      }
    };
    const size_t count = characters.size();
    std::vector<Link> links(count);
    for (size_t i = 0; i < count; ++i) links[i] = {characters[i], i - 1, i + 1};

    const auto merge_at = [&](size_t left) -> const Merge* {
      if (left >= count || links[left].next >= count) return nullptr;
      const uint64_t pair = pair_of(links[left].id, links[links[left].next].id);
      const Merge& found = merges_.find(pair, is_of(pair));
      return found.is_empty() ? nullptr : &found;
    };
    std::priority_queue<Candidate> candidates;
    const auto offer = [&](size_t left) {
      if (const Merge* merge = merge_at(left)) candidates.push({*merge, left});
    };
    for (size_t i = 0; i < count; ++i) offer(i);
    while (!candidates.empty()) {
      const auto [merge, left] = candidates.top();
      candidates.pop();
      // Either token may have merged with another since.
      const Merge* present = merge_at(left);
      if (present == nullptr || present->result != merge.result) continue;
      Link& link = links[left];
      link.id = merge.result;
      link.next = std::exchange(links[link.next].next, count);
      if (link.next < count) links[link.next].previous = left;
      offer(link.previous);
      offer(left);
    }
    for (size_t i = 0; i < count; i = links[i].next) ids.push_back(links[i].id);
  }

  std::string prefix_;
  std::string suffix_;
  std::optional<std::string> unknown_;
  bool fuses_unknown_;
  bool falls_back_to_bytes_;
  bool takes_whole_words_;
  FlatTable<Merge> merges_;
};

}  // namespace

std::unique_ptr<WordModel> read_byte_pair_model(const Json& settings) {
  return std::make_unique<BytePairModel>(settings);
}

}  // namespace rush::text
