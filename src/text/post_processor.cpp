#include "text/post_processor.h"

#include <algorithm>

namespace rush::text {
namespace {

using Slot = PostProcessor::Slot;

Slot text_slot(size_t index, uint32_t type) { return {index, {}, type}; }

/// From a list of a token and its id.
Slot special_slot(const Json& token, uint32_t type) {
  const std::vector<Json> pair = token.elements();
  check<FileError>(pair.size() == 2, "the file is inconsistent: {} should be a token and its id",
                   quoted(token.key()));
  return {std::nullopt, {natural(pair[1])}, type};
}

PostProcessor::Template read_template(const Json& pieces, const Json& special_tokens,
                                      size_t text_count) {
  PostProcessor::Template slots;
  for (const Json& each : pieces.elements()) {
    const Json piece = each.only_member();
    const std::string_view name = piece["id"].string();
    Slot slot{std::nullopt, {}, natural(piece["type_id"])};
    if (piece.key() == "Sequence") {
      slot.text = name == "A" ? 0 : name == "B" ? 1 : text_count;
      check<FileError>(*slot.text < text_count,
                       "the file is inconsistent: the template {} has no text {}",
                       quoted(pieces.key()), quoted(name));
    } else {
      for (const Json& id : special_tokens[name]["ids"].elements())
        slot.special_ids.push_back(natural(id));
    }
    slots.push_back(std::move(slot));
  }
  return slots;
}

/// How many ids of each text fit into `room`, which is less than they have.
std::pair<size_t, size_t> lengths_within(size_t room, size_t first, size_t second,
                                         Truncation truncation) {
  if (room == 0) return {0, 0};
  if (truncation == Truncation::LongestFirst) {
    const size_t shorter = std::min({first, second, room / 2});
    return first > second ? std::pair(room - shorter, shorter) : std::pair(shorter, room - shorter);
  }
  const size_t kept_whole = truncation == Truncation::OnlyFirst ? second : first;
  check<ValueError>(kept_whole < room,
                    "the text that may not be truncated has {} tokens, but max_length leaves room "
                    "for {} in all. Raise it, or use Truncation::LongestFirst",
                    kept_whole, room);
  return truncation == Truncation::OnlyFirst ? std::pair(room - second, second)
                                             : std::pair(first, room - first);
}

void truncate(std::vector<TokenIds>& texts, size_t room, const EncodeOptions& options) {
  texts.resize(2);
  if (texts[0].size() + texts[1].size() <= room) return;
  const auto [first, second] =
      lengths_within(room, texts[0].size(), texts[1].size(), options.truncation);
  const auto keep = [&](TokenIds& ids, size_t length) {
    if (options.truncate_left) ids.erase(ids.begin(), ids.end() - static_cast<ptrdiff_t>(length));
    ids.resize(length);
  };
  keep(texts[0], first);
  keep(texts[1], second);
}

}  // namespace

PostProcessor::PostProcessor(const std::optional<Json>& settings)
    : single_{text_slot(0, 0)}, pair_{text_slot(0, 0), text_slot(1, 1)} {
  bool has_template = false;
  for (const Json& step : steps_of(settings, "processors")) {
    const std::string_view type = step["type"].string();
    if (type == "ByteLevel") continue;  // It only adjusts offsets.
    check<NotImplementedError>(!std::exchange(has_template, true),
                               "a second post-processor that adds tokens, {}, is not implemented",
                               quoted(type));
    if (type == "TemplateProcessing") {
      single_ = read_template(step["single"], step["special_tokens"], 1);
      pair_ = read_template(step["pair"], step["special_tokens"], 2);
    } else if (type == "BertProcessing" || type == "RobertaProcessing") {
      single_ =
          pair_ = {special_slot(step["cls"], 0), text_slot(0, 0), special_slot(step["sep"], 0)};
      const uint32_t second_type = type == "BertProcessing" ? 1 : 0;
      if (type == "RobertaProcessing") pair_.push_back(special_slot(step["sep"], 0));
      pair_.insert(pair_.end(),
                   {text_slot(1, second_type), special_slot(step["sep"], second_type)});
    } else {
      refuse("post-processor", type);
    }
  }
}

Encoding PostProcessor::operator()(std::vector<TokenIds> texts,
                                   const EncodeOptions& options) const {
  const Template& slots = texts.size() == 1 ? single_ : pair_;
  if (options.max_length) {
    int64_t added = 0;
    for (const Slot& slot : slots)
      added += options.add_special_tokens ? std::ssize(slot.special_ids) : 0;
    check<ValueError>(*options.max_length >= added,
                      "max_length is {}, but the special tokens alone take {}", *options.max_length,
                      added);
    truncate(texts, *options.max_length - added, options);
  }
  Encoding encoding;
  for (const Slot& slot : slots) {
    if (!slot.text && !options.add_special_tokens) continue;
    const TokenIds& ids = slot.text ? texts[*slot.text] : slot.special_ids;
    encoding.ids.insert(encoding.ids.end(), ids.begin(), ids.end());
    encoding.types.resize(encoding.ids.size(), slot.type);
  }
  return encoding;
}

}  // namespace rush::text
