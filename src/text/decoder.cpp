#include "text/decoder.h"

#include "text/byte_alphabet.h"

namespace rush::text {
namespace {

using Step = Decoder::Step;
using Memory = Decoder::Memory;
using Tokens = Decoder::Tokens;

// What "cleanup" replaces in each token, in this order.
constexpr std::pair<std::string_view, std::string_view> kCleanups[] = {
    {" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
    {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
    {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};

Step for_each_token(std::function<void(std::string& token, bool is_first)> rewrite) {
  return [rewrite = std::move(rewrite)](Tokens& tokens, Memory& memory, bool) {
    for (std::string& token : tokens) rewrite(token, memory.count++ == 0);
  };
}

/// The mark stands for a space, or in the first token for `in_first`.
Step replacing(Pattern mark, std::string in_first, std::string in_others) {
  return for_each_token([=](std::string& token, bool is_first) {
    token = mark.replace_all(token, is_first ? in_first : in_others);
  });
}

/// Puts a space before each token that lacks the prefix of a continuation.
Step spacing(std::optional<std::string> prefix) {
  return for_each_token([prefix = std::move(prefix)](std::string& token, bool is_first) {
    if (is_first) return;
    token = prefix && token.starts_with(*prefix) ? token.substr(prefix->size()) : ' ' + token;
  });
}

Step cleaning_up() {
  return for_each_token([](std::string& token, bool) {
    for (const auto& [from, to] : kCleanups)
      token = Pattern::of_literal(from).replace_all(token, to);
  });
}

Step stripping(std::string mark, size_t from_start, size_t from_end) {
  return for_each_token([=](std::string& token, bool) {
    std::string_view rest = token;
    for (size_t i = 0; i < from_start && rest.starts_with(mark); ++i)
      rest.remove_prefix(mark.size());
    for (size_t i = 0; i < from_end && rest.ends_with(mark); ++i) rest.remove_suffix(mark.size());
    token = std::string(rest);
  });
}

/// The same for the start of the whole text, once the tokens are only pieces of that.
Step stripping_the_start(std::string mark, size_t most) {
  return [=](Tokens& pieces, Memory& memory, bool) {
    for (std::string& piece : pieces) {
      std::string_view rest = piece;
      for (; memory.count < most && rest.starts_with(mark); ++memory.count)
        rest.remove_prefix(mark.size());
      if (!rest.empty()) memory.count = most;
      piece = std::string(rest);
    }
  };
}

/// The suffix stands for a space, but not in the last token, so each waits for the next.
Step ending_words(Pattern suffix) {
  return [suffix = std::move(suffix)](Tokens& tokens, Memory& memory, bool is_last) {
    if (memory.held) tokens.insert(tokens.begin(), *memory.held);
    if (tokens.empty()) return;
    memory.held = std::move(tokens.back());
    tokens.pop_back();
    for (std::string& token : tokens) token = suffix.replace_all(token, " ");
    if (is_last) tokens.push_back(suffix.replace_all(*memory.held, ""));
  };
}

/// How much of `bytes` no further byte can change the reading of.
size_t settled_length(std::string_view bytes) {
  for (size_t back = 1; back <= std::min<size_t>(3, bytes.size()); ++back) {
    const std::string_view end = bytes.substr(bytes.size() - back);
    if (!utf8::starts_a_character(end.front())) continue;
    const utf8::Character last = utf8::first(end);
    return bytes.size() - (!last.is_valid && last.length == back ? back : 0);
  }
  return bytes.size();
}

void read_byte_alphabet(Tokens& tokens, Memory& memory, bool is_last) {
  std::string bytes = memory.held.value_or("");
  for (const std::string& token : tokens) bytes += kByteAlphabet.read(token).value_or(token);
  const size_t length = is_last ? bytes.size() : settled_length(bytes);
  memory.held = bytes.substr(length);
  bytes.resize(length);
  tokens = {utf8::repaired(bytes)};
}

/// One wrong byte turns each of its run into U+FFFD, so a run waits for its end.
void read_byte_tokens(Tokens& tokens, Memory& memory, bool is_last) {
  Tokens result;
  const auto end_run = [&] {
    if (!memory.held) return;
    if (utf8::is_valid(*memory.held)) {
      result.push_back(*memory.held);
    } else {
      result.insert(result.end(), memory.held->size(), "\uFFFD");
    }
    memory.held.reset();
  };
  for (std::string& token : tokens) {
    if (const std::optional<char> byte = byte_of_token(token)) {
      (memory.held ? *memory.held : memory.held.emplace()) += *byte;
    } else {
      end_run();
      result.push_back(std::move(token));
    }
  }
  if (is_last) end_run();
  tokens = std::move(result);
}

std::vector<Step> steps_for(const Json& step) {
  const std::string_view type = step["type"].string();
  if (type == "Fuse") return {};
  if (type == "ByteLevel") return {read_byte_alphabet};
  if (type == "ByteFallback") return {read_byte_tokens};
  if (type == "BPEDecoder") return {ending_words(Pattern::of_literal(step["suffix"].string()))};
  if (type == "Strip")
    return {
        stripping(one_character(step["content"]), natural(step["start"]), natural(step["stop"]))};
  if (type == "Replace") {
    const std::string content(step["content"].string());
    return {replacing(pattern_of(step), content, content)};
  }
  if (type == "Metaspace") {
    const char* in_first = prepend_scheme(step) == Prepend::Never ? " " : "";
    return {replacing(Pattern::of_literal(one_character(step["replacement"])), in_first, " ")};
  }
  if (type == "WordPiece") {
    std::vector<Step> steps{spacing(std::string(step["prefix"].string()))};
    if (step["cleanup"].boolean()) steps.push_back(cleaning_up());
    return steps;
  }
  refuse("decoder", type);
}

/// Once the tokens are one text, only steps that need not see all of it at once can follow.
std::vector<Step> steps_after_fusing(const Json& step) {
  const std::string_view type = step["type"].string();
  if (type == "Strip" && natural(step["stop"]) == 0) {
    return {stripping_the_start(one_character(step["content"]), natural(step["start"]))};
  }
  const std::optional<Json> literal =
      type == "Replace" ? step["pattern"].find("String") : std::nullopt;
  if (type == "Fuse" || (literal && utf8::length(literal->string()) == 1)) return steps_for(step);
  fail<NotImplementedError>("the decoder {} is not implemented after \"Fuse\" or \"ByteLevel\"",
                            quoted(type));
}

}  // namespace

Decoder::Decoder(const std::optional<Json>& settings) {
  if (!settings) steps_.push_back(spacing(std::nullopt));
  bool is_fused = false;
  for (const Json& step : steps_of(settings, "decoders")) {
    for (Step& each : is_fused ? steps_after_fusing(step) : steps_for(step))
      steps_.push_back(std::move(each));
    is_fused |= step["type"].string() == "Fuse" || step["type"].string() == "ByteLevel";
  }
}

std::string Decoder::operator()(Tokens tokens, std::vector<Memory>& memories, bool is_last) const {
  memories.resize(steps_.size());
  for (size_t i = 0; i < steps_.size(); ++i) steps_[i](tokens, memories[i], is_last);
  if (is_last) memories.clear();
  std::string text;
  for (const std::string& token : tokens) text += token;
  return text;
}

}  // namespace rush::text
