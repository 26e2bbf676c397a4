// Unigram: of all the ways to spell a word in tokens, the one whose scores have the highest sum.

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

#include "text/word_model.h"

namespace rush::text {
namespace {

// How far a character that no token spells scores below the worst token.
constexpr double kUnknownPenalty = 10;

/// The tokenizers package reads a number as its digits over a power of ten, which may miss the last
/// bit. That bit decides between spellings with the same tokens in another order.
double as_the_package_reads(double score) {
  std::array<char, 32> text{};
  const auto [end, error] =
      std::to_chars(text.begin(), text.end(), score, std::chars_format::fixed);
  char* point = std::find(text.begin(), end, '.');
  if (error != std::errc() || point == end) return score;
  int64_t digits = 0;
  std::from_chars(text.begin(), std::copy(point + 1, end, point), digits);
  return static_cast<double>(digits) / std::pow(10.0, end - point - 1);
}

class UnigramModel final : public WordModel {
 public:
  explicit UnigramModel(const Json& settings)
      : falls_back_to_bytes_(flag(settings, "byte_fallback", false)) {
    const std::vector<Json> rows = settings["vocab"].elements();
    vocabulary_ = Vocabulary(rows.size());
    std::vector<PrefixIndex::Entry> entries;
    for (TokenId id = 0; id < rows.size(); ++id) {
      const std::vector<Json> row = rows[id].elements();
      check<FileError>(row.size() == 2,
                       "the file is inconsistent: token {} should be a text and a score", id);
      vocabulary_.add(row[0].string(), id);
      entries.push_back({std::string(row[0].string()), id});
      scores_.push_back(as_the_package_reads(row[1].number()));
      unknown_score_ = std::min(unknown_score_, scores_.back() - kUnknownPenalty);
    }
    index_ = PrefixIndex(std::move(entries));
    if (const auto id = settings.find("unk_id")) unknown_ = natural(*id);
    check<FileError>(!unknown_ || *unknown_ < rows.size(),
                     "the file is inconsistent: \"unk_id\" is not in the vocabulary");
  }

  void append_ids(std::string_view word, TokenIds& ids) const override {
    const std::vector<Path> paths = best_paths(word);
    std::vector<std::string_view> pieces;
    for (size_t end = word.size(); end > 0; end -= pieces.back().size()) {
      size_t begin = paths[end].last_begin;
      // Unknown characters in a row are one piece.
      while (begin > 0 && paths[end].last_id == unknown_ && paths[begin].last_id == unknown_) {
        begin = paths[begin].last_begin;
      }
      pieces.push_back(Span{begin, end}.of(word));
    }
    std::for_each(pieces.rbegin(), pieces.rend(), [&](std::string_view piece) {
      if (const auto id = vocabulary_.id_of(piece)) {
        ids.push_back(*id);
      } else if (const auto bytes =
                     falls_back_to_bytes_ ? vocabulary_.ids_of_bytes(piece) : std::nullopt) {
        ids.insert(ids.end(), bytes->begin(), bytes->end());
      } else {
        ids.push_back(unknown());
      }
    });
  }

 private:
  /// The best spelling of the word up to some byte.
  struct Path {
    double score = 0;
    size_t last_begin = 0;
    TokenId last_id = 0;
    bool exists = false;
  };

  TokenId unknown() const {
    check<ValueError>(
        unknown_.has_value(),
        "the text has a character that the vocabulary lacks, and there is no \"unk_id\"");
    return *unknown_;
  }

  std::vector<Path> best_paths(std::string_view word) const {
    std::vector<Path> paths(word.size() + 1);
    for (size_t begin = 0, step = 0; begin < word.size(); begin += step) {
      step = utf8::first(word.substr(begin)).length;
      const auto is_better = [&](size_t length, double score) {
        const Path& rival = paths[begin + length];
        return !rival.exists || paths[begin].score + score > rival.score;
      };
      const auto extend = [&](size_t length, double score, TokenId id) {
        paths[begin + length] = {paths[begin].score + score, begin, id, true};
      };
      bool is_known = false;
      index_.for_each_prefix(word.substr(begin), [&](const PrefixIndex::Entry& token) {
        const size_t length = token.text.size();
        if (is_better(length, scores_[token.value]))
          extend(length, scores_[token.value], token.value);
        is_known |= length == step;
      });
      if (!is_known && is_better(step, unknown_score_)) extend(step, unknown_score_, unknown());
    }
    return paths;
  }

  bool falls_back_to_bytes_;
  std::vector<double> scores_;
  double unknown_score_ = std::numeric_limits<double>::infinity();
  std::optional<TokenId> unknown_;
  PrefixIndex index_;
};

}  // namespace

std::unique_ptr<WordModel> read_unigram_model(const Json& settings) {
  return std::make_unique<UnigramModel>(settings);
}

}  // namespace rush::text
