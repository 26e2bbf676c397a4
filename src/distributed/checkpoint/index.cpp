#include "distributed/checkpoint/index.h"

#include <algorithm>
#include <charconv>

#include <rushlight/distributed/checkpoint.h>

#include "core/shape.h"
#include "io/bytes.h"
#include "io/error_context.h"
#include "io/json.h"
#include "io/json_text.h"

namespace rush::distributed::detail {
namespace {

constexpr const char* kVersionKey = "rushlight_distributed_checkpoint";
constexpr int64_t kVersion = 1;

std::vector<int64_t> read_sizes(const io::Json& list) {
  std::vector<int64_t> numbers;
  for (const io::Json& each : list.elements()) {
    numbers.push_back(each.integer());
    check<FileError>(numbers.back() >= 0, "{} has a negative number", quoted(list.key()));
  }
  return numbers;
}

Piece read_piece(const io::Json& saved, IntArrayRef whole) {
  Piece piece{saved["rank"].integer(), {read_sizes(saved["offsets"]), read_sizes(saved["sizes"])}};
  const auto& [offsets, sizes] = piece.box;
  bool fits = piece.rank >= 0 && offsets.size() == whole.size() && sizes.size() == whole.size();
  for (size_t dim = 0; fits && dim < whole.size(); ++dim) {
    fits = sizes[dim] <= whole[dim] - offsets[dim];
  }
  check<FileError>(fits, "rank {} has a piece of sizes {} at {}, which lies outside {}", piece.rank,
                   IntArrayRef(sizes), IntArrayRef(offsets), whole);
  return piece;
}

IndexEntry read_entry(const io::Json& saved) {
  IndexEntry entry{read_sizes(saved["sizes"])};
  checked_numel(entry.sizes);
  for (const io::Json& piece : saved["pieces"].elements()) {
    entry.pieces.push_back(read_piece(piece, entry.sizes));
  }
  check<FileError>(!entry.pieces.empty(), "it has no pieces");
  return entry;
}

}  // namespace

Box Box::of(const ShardedTensor& tensor) {
  return {tensor.offsets(), tensor.to_local().sizes().vec()};
}

int64_t Box::volume() const { return checked_numel(sizes); }

Box Box::meet(const Box& other) const {
  Box common = *this;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    const int64_t end = std::min(offsets[dim] + sizes[dim], other.offsets[dim] + other.sizes[dim]);
    common.offsets[dim] = std::max(offsets[dim], other.offsets[dim]);
    common.sizes[dim] = std::max<int64_t>(end - common.offsets[dim], 0);
  }
  return common;
}

Tensor Box::within(const Box& outer, Tensor tensor) const {
  for (int64_t dim = 0; dim < std::ssize(sizes); ++dim) {
    tensor = tensor.narrow(dim, offsets[dim] - outer.offsets[dim], sizes[dim]);
  }
  return tensor;
}

std::vector<Piece> IndexEntry::pieces_in(const Box& box) const {
  std::vector<Piece> needed;
  int64_t missing = box.volume();
  for (const Piece& piece : pieces) {
    const int64_t volume = piece.box.meet(box).volume();
    if (volume == 0) continue;
    const auto overlaps = [&](const Piece& other) {
      return other.box.meet(piece.box).volume() > 0;
    };
    check<FileError>(std::none_of(needed.begin(), needed.end(), overlaps),
                     "its pieces overlap. Ranks that hold the same part must split it alike.");
    needed.push_back(piece);
    missing -= volume;
  }
  check<FileError>(missing == 0,
                   "no rank has {} of its elements. Save with all ranks that split it.", missing);
  return needed;
}

Index Index::parse(std::string_view text) {
  const io::JsonDocument document(text, "the index");
  const io::Json root = document.root();
  const int64_t version = root[kVersionKey].integer();
  check<FileError>(version <= kVersion,
                   "it was saved in format {}, but this Rushlight reads up to {}. Use a newer one.",
                   version, kVersion);
  Index index{.number = root["number"].integer()};
  for (const io::Json& saved : root["tensors"].members()) {
    io::in_part("tensor", saved.key(),
                [&] { index.tensors.insert(std::string(saved.key()), read_entry(saved)); });
  }
  return index;
}

Index Index::read_from(const std::string& folder) {
  check<FileError>(checkpoint::exists(folder), "no save to this folder has been completed");
  return io::in_file("index.json",
                     [&] { return parse(io::Bytes::of_file(index_path(folder)).view()); });
}

std::string Index::text() const {
  std::string text =
      format_message(R"({{"{}": {}, "number": {}, "tensors": {{)", kVersionKey, kVersion, number);
  for (const char* comma = ""; const auto& entry : tensors) {
    text += format_message("{}\n{}: {{\"sizes\": {}, \"pieces\": [", std::exchange(comma, ","),
                           io::json_string(entry.key()), IntArrayRef(entry->sizes));
    for (const char* separator = ""; const auto& [rank, box] : entry->pieces) {
      text += format_message(R"({}{{"rank": {}, "offsets": {}, "sizes": {}}})",
                             std::exchange(separator, ", "), rank, IntArrayRef(box.offsets),
                             IntArrayRef(box.sizes));
    }
    text += "]}";
  }
  return text + "\n}}\n";
}

std::string index_path(const std::string& folder) { return folder + "/index.json"; }

std::string rank_path(const std::string& folder, int64_t number, int64_t rank) {
  return format_message("{}/save-{}-rank-{}.safetensors", folder, number, rank);
}

std::optional<int64_t> number_in(std::string_view file_name) {
  const auto number_after = [&](std::string_view word) {
    int32_t number = -1;
    const size_t at = file_name.find(word);
    if (at == std::string_view::npos) return number;
    std::from_chars(file_name.data() + at + word.size(), file_name.data() + file_name.size(),
                    number);
    return number;
  };
  const int64_t number = number_after("save-");
  const int64_t rank = number_after("-rank-");
  if (number < 0 || rank < 0 || rank_path("", number, rank).substr(1) != file_name)
    return std::nullopt;
  return number;
}

}  // namespace rush::distributed::detail
