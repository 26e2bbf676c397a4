#include "text/pre_tokenizer.h"

#include "text/byte_alphabet.h"
#include "text/unicode.h"

namespace rush::text {
namespace {

using Step = PreTokenizer::Step;
using Finder = std::function<std::vector<Span>(std::string_view)>;

constexpr std::string_view kGpt2Words =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

/// What becomes of the delimiters.
enum class Behavior { Removed, Isolated, MergedWithPrevious, MergedWithNext, Contiguous };

Behavior behavior_named(std::string_view name) {
  if (name == "Removed") return Behavior::Removed;
  if (name == "Isolated") return Behavior::Isolated;
  if (name == "MergedWithPrevious") return Behavior::MergedWithPrevious;
  if (name == "MergedWithNext") return Behavior::MergedWithNext;
  if (name == "Contiguous") return Behavior::Contiguous;
  refuse("behavior", name);
}

bool are_joined(Behavior behavior, bool last_is_delimiter, bool next_is_delimiter) {
  if (last_is_delimiter == next_is_delimiter) return behavior == Behavior::Contiguous;
  return behavior == (next_is_delimiter ? Behavior::MergedWithPrevious : Behavior::MergedWithNext);
}

Finder matches_of(Pattern pattern) {
  return [pattern = std::move(pattern)](std::string_view text) { return pattern.find_all(text); };
}

Finder characters_where(bool (*is_wanted)(char32_t)) {
  return [is_wanted](std::string_view text) {
    std::vector<Span> found;
    for (std::string_view rest = text; !rest.empty();) {
      const size_t begin = text.size() - rest.size();
      if (is_wanted(utf8::take(rest))) found.push_back({begin, text.size() - rest.size()});
    }
    return found;
  };
}

/// With `inverts`, the delimiters are what lies between the matches.
Step splitting(Finder find, Behavior behavior, bool inverts = false) {
  return [find = std::move(find), behavior, inverts](const Word& word, std::vector<Word>& parts) {
    size_t done = 0;
    bool last_is_delimiter = false;
    const auto cut_at = [&](size_t end, bool is_delimiter) {
      if (end == done) return;
      const std::string_view part = Span{done, end}.of(word.text);
      if (done != 0 && are_joined(behavior, last_is_delimiter, is_delimiter)) {
        parts.back().text += part;
      } else if (!is_delimiter || behavior != Behavior::Removed) {
        parts.push_back({std::string(part), word.starts_the_input && done == 0});
      }
      done = end;
      last_is_delimiter = is_delimiter;
    };
    for (const Span match : find(word.text)) {
      cut_at(match.begin, inverts);
      cut_at(match.end, !inverts);
    }
    cut_at(word.text.size(), inverts);
  };
}

Step rewriting(std::function<void(Word&)> rewrite) {
  return [rewrite = std::move(rewrite)](Word word, std::vector<Word>& words) {
    rewrite(word);
    words.push_back(std::move(word));
  };
}

template <Trait kTrait>
Step splitting_at(Behavior behavior) {
  return splitting(characters_where([](char32_t code) { return has(kTrait, code); }), behavior);
}

Step splitting_at_spaces() { return splitting(characters_where(is_space), Behavior::Removed); }

/// The steps of those pre-tokenizers that only cut.
std::vector<Step> splitters_for(const Json& step) {
  const std::string_view type = step["type"].string();
  if (type == "WhitespaceSplit") return {splitting_at_spaces()};
  if (type == "Whitespace")
    return {splitting_at_spaces(), splitting_at<kWord>(Behavior::Contiguous)};
  if (type == "BertPreTokenizer")
    return {splitting_at_spaces(), splitting_at<kPunctuation>(Behavior::Isolated)};
  if (type == "Punctuation")
    return {splitting_at<kPunctuation>(behavior_named(string_or(step, "behavior", "Isolated")))};
  if (type == "Digits") {
    return {splitting_at<kNumeric>(step["individual_digits"].boolean() ? Behavior::Isolated
                                                                       : Behavior::Contiguous)};
  }
  if (type == "CharDelimiterSplit") {
    return {splitting(matches_of(Pattern::of_literal(one_character(step["delimiter"]))),
                      Behavior::Removed)};
  }
  if (type == "Split") {
    return {splitting(matches_of(pattern_of(step)), behavior_named(step["behavior"].string()),
                      step["invert"].boolean())};
  }
  refuse("pre-tokenizer", type);
}

}  // namespace

PreTokenizer::PreTokenizer(const std::optional<Json>& settings, bool follows_a_normalizer)
    : has_rewritten_(follows_a_normalizer) {
  for (const Json& step : steps_of(settings, "pretokenizers")) {
    const std::string_view type = step["type"].string();
    if (type == "ByteLevel") {
      add_byte_level(step);
    } else if (type == "Metaspace") {
      add_metaspace(step);
    } else {
      for (Step& splitter : splitters_for(step)) steps_.push_back(std::move(splitter));
    }
  }
}

void PreTokenizer::add_byte_level(const Json& step) {
  if (step["add_prefix_space"].boolean()) {
    steps_.push_back(rewriting([](Word& word) {
      if (!word.text.starts_with(' ')) word.text.insert(0, 1, ' ');
    }));
  }
  if (flag(step, "use_regex", true)) {
    steps_.push_back(splitting(matches_of(Pattern::of_expression(kGpt2Words)), Behavior::Isolated));
  }
  steps_.push_back(rewriting([](Word& word) { word.text = kByteAlphabet.spell(word.text); }));
  has_rewritten_ = true;
}

void PreTokenizer::add_metaspace(const Json& step) {
  const std::string mark = one_character(step["replacement"]);
  const Prepend scheme = prepend_scheme(step);
  // It would take a record of where each character of the normalised text came from.
  check<NotImplementedError>(
      scheme != Prepend::First || !has_rewritten_,
      "the prepend_scheme \"first\" is not implemented after a step that rewrites the text");
  steps_.push_back(rewriting([mark, scheme, space = Pattern::of_literal(" ")](Word& word) {
    word.text = space.replace_all(word.text, mark);
    const bool prepends =
        scheme == Prepend::Always || (scheme == Prepend::First && word.starts_the_input);
    if (prepends && !word.text.starts_with(mark)) word.text.insert(0, mark);
  }));
  if (flag(step, "split", true)) {
    steps_.push_back(splitting(matches_of(Pattern::of_literal(mark)), Behavior::MergedWithNext));
  }
  has_rewritten_ = true;
}

std::vector<Word> PreTokenizer::operator()(Word whole) const {
  std::vector<Word> words;
  words.push_back(std::move(whole));
  for (const Step& step : steps_) {
    std::vector<Word> parts;
    parts.reserve(words.size());
    for (Word& word : words) step(std::move(word), parts);
    words = std::move(parts);
  }
  return words;
}

}  // namespace rush::text
