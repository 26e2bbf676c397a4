#include "text/pattern.h"

#include <algorithm>

#include "core/check.h"
#include "core/text.h"
#include "core/utf8.h"
#include "text/unicode.h"

namespace rush::text {
namespace {

constexpr size_t kNoMatch = std::string_view::npos;

// The patterns of published models take under two steps for each byte and instruction.
constexpr int64_t kStepsPerByteAndInstruction = 16;
constexpr int64_t kFreeSteps = 10'000'000;

/// Backtracks. Instructions only lead forwards, so it recurses no deeper than the program is long.
struct Matcher {
  std::string_view text;
  int64_t steps_left;

  /// Where the match ends.
  size_t match(const Instruction* at, size_t position) {
    using enum Instruction::Kind;
    for (; --steps_left > 0; at += at->distance) {
      switch (at->kind) {
        case Repeat:
          return repeat(at, position);
        case Either:
          if (const size_t end = match(at + 1, position); end != kNoMatch) return end;
          break;
        case Jump:
          break;
        case IfAhead:
        case UnlessAhead:
          if ((match(at + 1, position) != kNoMatch) != (at->kind == IfAhead)) return kNoMatch;
          break;
        case EndOfLine:
          return position == text.size() || text[position] == '\n' ? match(at + 1, position)
                                                                   : kNoMatch;
        case Accept:
          return position;
      }
    }
    return kNoMatch;
  }

  size_t repeat(const Instruction* at, size_t position) {
    size_t count = 0;
    for (; count < at->most && position < text.size(); ++count, --steps_left) {
      const utf8::Character next = utf8::first(text.substr(position));
      if (!(next.code < at->ascii.size() ? at->ascii[next.code] : at->set.holds(next.code))) break;
      position += next.length;
    }
    if (count < at->fewest) return kNoMatch;
    for (; count > at->fewest && !at->is_possessive; --count) {
      if (const size_t end = match(at + 1, position); end != kNoMatch) return end;
      position = utf8::previous(text, position);
    }
    return match(at + 1, position);
  }
};

}  // namespace

bool CharacterSet::holds(char32_t code) const {
  const auto covers = [&](const auto& range) {
    return code >= range.first && code <= range.second;
  };
  const bool is_listed = (categories >> static_cast<int>(properties_of(code).category) & 1) != 0 ||
                         std::any_of(ranges.begin(), ranges.end(), covers);
  return is_listed != is_negated;
}

Pattern Pattern::of_expression(std::string_view expression) {
  Pattern pattern;
  pattern.source_ = expression;
  pattern.program_ = parse_pattern(expression);
  return pattern;
}

Pattern Pattern::of_literal(std::string_view literal) {
  check<NotImplementedError>(!literal.empty(), "an empty pattern is not implemented");
  Pattern pattern;
  pattern.source_ = literal;
  return pattern;
}

std::vector<Span> Pattern::find_all(std::string_view text) const {
  std::vector<Span> found;
  if (program_.empty()) {
    for (size_t at = text.find(source_); at != kNoMatch;
         at = text.find(source_, found.back().end)) {
      found.push_back({at, at + source_.size()});
    }
    return found;
  }
  const auto work = static_cast<int64_t>(text.size() * program_.size());
  Matcher matcher{text, kFreeSteps + kStepsPerByteAndInstruction * work};
  for (size_t at = 0; at < text.size();) {
    const size_t end = matcher.match(program_.data(), at);
    if (matcher.steps_left <= 0) {
      fail<ValueError>(
          "the tokenizer's pattern {} backtracks too much on this text. Encode it in shorter parts",
          rush::quoted(source_));
    }
    if (end != kNoMatch) found.push_back({at, end});
    at = end != kNoMatch ? end : at + utf8::first(text.substr(at)).length;
  }
  return found;
}

std::string Pattern::replace_all(std::string_view text, std::string_view replacement) const {
  std::string result;
  size_t done = 0;
  for (const Span match : find_all(text)) {
    result.append(Span{done, match.begin}.of(text)).append(replacement);
    done = match.end;
  }
  return result.append(text.substr(done));
}

}  // namespace rush::text
