#include "text/added_tokens.h"

#include <algorithm>

#include "text/unicode.h"

namespace rush::text {
namespace {

bool touches_a_word(std::string_view text, Span span) {
  const auto is_word_at = [&](size_t at) { return has(kWord, utf8::first(text.substr(at)).code); };
  return (span.begin > 0 && is_word_at(utf8::previous(text, span.begin))) ||
         (span.end < text.size() && is_word_at(span.end));
}

}  // namespace

AddedTokens::AddedTokens(const std::optional<Json>& settings, const Vocabulary& model,
                         const Normalizer& normalizer) {
  const std::vector<Json> entries = settings ? settings->elements() : std::vector<Json>();
  vocabulary_ = Vocabulary(entries.size());
  std::vector<PrefixIndex::Entry> raw;
  std::vector<PrefixIndex::Entry> normalized;
  // The tokenizers package numbers new tokens itself, whatever ids the file gives them.
  auto next_id = static_cast<TokenId>(model.size());
  for (const Json& entry : entries) {
    const std::string_view content = entry["content"].string();
    if (content.empty()) continue;
    const TokenId id = vocabulary_.id_of(content).value_or(model.id_of(content).value_or(next_id));
    if (id == next_id) ++next_id;
    vocabulary_.add(content, id);
    if (entry["special"].boolean()) special_.insert(id);

    const auto index = static_cast<uint32_t>(tokens_.size());
    tokens_.push_back(
        {id, entry["single_word"].boolean(), entry["lstrip"].boolean(), entry["rstrip"].boolean()});
    if (entry["normalized"].boolean()) {
      normalized.push_back({normalizer(content), index});
      normalized_spellings_[id] = normalized.back().text;
    } else {
      raw.push_back({std::string(content), index});
    }
  }
  raw_ = PrefixIndex(std::move(raw));
  normalized_ = PrefixIndex(std::move(normalized));
}

std::optional<std::string_view> AddedTokens::spelling_of(TokenId id) const {
  const auto found = normalized_spellings_.find(id);
  return found != normalized_spellings_.end() ? found->second : vocabulary_.token_of(id);
}

std::vector<AddedTokens::Part> AddedTokens::split(std::string_view text, Stage stage,
                                                  bool skips_special) const {
  const PrefixIndex& index = stage == Stage::Raw ? raw_ : normalized_;
  std::vector<Part> parts;
  size_t done = 0;
  for (size_t at = 0; at < text.size();) {
    const PrefixIndex::Entry* found = index.longest_prefix(text.substr(at));
    Span span{at, at + (found != nullptr ? found->text.size() : 1)};
    // The search goes on from here, even through spaces that the token takes.
    at = span.end;
    if (found == nullptr) continue;
    const Token& token = tokens_[found->value];
    if (skips_special && is_special(token.id)) continue;
    if (token.is_a_whole_word && touches_a_word(text, span)) continue;

    if (token.takes_space_before) {
      span.begin =
          done + without_trailing_space(Span{done, std::max(done, span.begin)}.of(text)).size();
    }
    if (token.takes_space_after) {
      span.end = text.size() - without_leading_space(text.substr(std::max(done, span.end))).size();
    }
    if (span.begin > done) parts.push_back({{done, span.begin}, std::nullopt});
    if (span.begin < span.end) parts.push_back({span, token.id});
    done = span.end;
  }
  if (done < text.size()) parts.push_back({{done, text.size()}, std::nullopt});
  return parts;
}

}  // namespace rush::text
