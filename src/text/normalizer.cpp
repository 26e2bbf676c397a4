#include "text/normalizer.h"

#include "text/byte_alphabet.h"
#include "text/character_map.h"
#include "text/unicode.h"

namespace rush::text {
namespace {

using Step = Normalizer::Step;

Step normal_form(NormalForm form) {
  return [form](std::string_view text) { return in_normal_form(form, text); };
}

Step dropping(Trait trait) {
  return [trait](std::string_view text) {
    std::string result;
    while (!text.empty()) {
      if (const char32_t code = utf8::take(text); !has(trait, code)) utf8::append(result, code);
    }
    return result;
  };
}

std::string with_plain_spaces(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t code = utf8::take(text);
    utf8::append(result, is_space(code) ? ' ' : code);
  }
  return result;
}

std::string with_ideographs_apart(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const char32_t code = utf8::take(text);
    const bool is_ideograph = has(kIdeograph, code);
    if (is_ideograph) result += ' ';
    utf8::append(result, code);
    if (is_ideograph) result += ' ';
  }
  return result;
}

Step stripping(bool left, bool right) {
  return [=](std::string_view text) {
    if (left) text = without_leading_space(text);
    return std::string(right ? without_trailing_space(text) : text);
  };
}

Step step_for(const Json& step) {
  const std::string_view type = step["type"].string();
  if (type == "NFC") return normal_form(NormalForm::C);
  if (type == "NFD") return normal_form(NormalForm::D);
  if (type == "NFKC") return normal_form(NormalForm::KC);
  if (type == "NFKD") return normal_form(NormalForm::KD);
  if (type == "Lowercase") return lower_case;
  if (type == "StripAccents") return dropping(kMark);
  if (type == "Strip")
    return stripping(step["strip_left"].boolean(), step["strip_right"].boolean());
  if (type == "ByteLevel") return [](std::string_view text) { return kByteAlphabet.spell(text); };
  if (type == "Precompiled") return CharacterMap(step["precompiled_charsmap"].string());
  if (type == "Prepend") {
    return [prefix = std::string(step["prepend"].string())](std::string_view text) {
      return text.empty() ? std::string() : std::string(prefix).append(text);
    };
  }
  if (type == "Replace") {
    return [pattern = pattern_of(step), content = std::string(step["content"].string())](
               std::string_view text) { return pattern.replace_all(text, content); };
  }
  refuse("normalizer", type);
}

void add_bert_steps(const Json& step, std::vector<Step>& steps) {
  const bool lowers = step["lowercase"].boolean();
  if (step["clean_text"].boolean())
    steps.insert(steps.end(), {dropping(kUnprintable), with_plain_spaces});
  if (step["handle_chinese_chars"].boolean()) steps.emplace_back(with_ideographs_apart);
  if (flag(step, "strip_accents", lowers)) {
    steps.insert(steps.end(), {normal_form(NormalForm::D), dropping(kNonspacingMark)});
  }
  if (lowers) steps.emplace_back(lower_case);
}

}  // namespace

Normalizer::Normalizer(const std::optional<Json>& settings) {
  for (const Json& step : steps_of(settings, "normalizers")) {
    if (step["type"].string() == "BertNormalizer") {
      add_bert_steps(step, steps_);
    } else {
      steps_.push_back(step_for(step));
    }
  }
}

std::string Normalizer::operator()(std::string_view text) const {
  std::string result(text);
  for (const Step& step : steps_) result = step(result);
  return result;
}

}  // namespace rush::text
