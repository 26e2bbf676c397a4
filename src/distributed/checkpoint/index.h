#pragma once

// A checkpoint's folder has a file of tensors for each rank that holds any of its own, and an index
// that says where each lies in its whole. The index is written last.

#include <string>
#include <string_view>
#include <vector>

#include <rushlight/distributed/sharded_tensor.h>
#include <rushlight/ordered_dict.h>

namespace rush::distributed::detail {

// The start of a name tells what the tensor belongs to.
inline constexpr std::string_view kOfModel = "model/";
inline constexpr std::string_view kOfOptimizer = "optimizer/";
inline constexpr std::string_view kExtra = "extra/";
/// In a rank's file, that of a tensor's CRC-32.
inline constexpr std::string_view kChecksum = "crc32/";

struct Box {
  std::vector<int64_t> offsets;
  std::vector<int64_t> sizes;

  static Box of(const ShardedTensor& tensor);
  int64_t volume() const;
  Box meet(const Box& other) const;
  /// What this box is of `tensor`, which fills `outer`.
  Tensor within(const Box& outer, Tensor tensor) const;

  bool operator==(const Box&) const = default;
};

struct Piece {
  int64_t rank;
  Box box;
};

struct IndexEntry {
  std::vector<int64_t> sizes;
  std::vector<Piece> pieces;

  /// The pieces that `box` needs. Throws unless they fill it exactly.
  std::vector<Piece> pieces_in(const Box& box) const;
};

struct Index {
  /// Each save to a folder has a higher one than all before, and so files of its own.
  int64_t number = 0;
  OrderedDict<std::string, IndexEntry> tensors;

  /// Throws a `FileError` for any fault.
  static Index parse(std::string_view text);
  static Index read_from(const std::string& folder);
  std::string text() const;
};

std::string index_path(const std::string& folder);
std::string rank_path(const std::string& folder, int64_t number, int64_t rank);
/// The number of the save that wrote a rank's file of that name; none for any other name.
std::optional<int64_t> number_in(std::string_view file_name);

}  // namespace rush::distributed::detail
