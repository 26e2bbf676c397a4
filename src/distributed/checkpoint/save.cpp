#include <algorithm>
#include <filesystem>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/distributed/checkpoint.h>
#include <rushlight/io.h>
#include <rushlight/ops/full.h>

#include "core/os/folder.h"
#include "core/os/output_file.h"
#include "distributed/agreement.h"
#include "distributed/checkpoint/index.h"
#include "distributed/checkpoint/optimizer_state.h"
#include "distributed/world.h"
#include "io/crc32.h"
#include "io/stored_tensor.h"

namespace rush::distributed::checkpoint {

using namespace detail;

namespace {

ShardedTensors all_tensors(const State& state) {
  ShardedTensors all;
  const auto add = [&](std::string_view prefix, const ShardedTensors& tensors) {
    for (const auto& [name, tensor] : tensors) all.emplace_back(std::string(prefix) + name, tensor);
  };
  add(kOfModel, state.model);
  if (state.optimizer != nullptr) add(kOfOptimizer, tensors_of(*state.optimizer));
  add(kExtra, state.extra);
  return all;
}

// Past those of any save that was cut short too.
int64_t next_number(const std::string& folder) {
  std::error_code failure;
  std::filesystem::create_directories(folder, failure);
  check<FileError>(!failure, "the folder cannot be made: {}", failure.message());
  // An index.json that is someone else's must not be replaced.
  int64_t last = exists(folder) ? Index::read_from(folder).number : 0;
  for (const os::FolderEntry& entry : os::list_folder(folder)) {
    last = std::max(last, number_in(entry.name).value_or(0));
  }
  check<FileError>(last < INT32_MAX, "it has had too many saves. Use another folder.");
  return last + 1;
}

// Of ranks that hold the same piece, the first one writes it.
Index agree_on_index(const Index& own, const ProcessGroup& group) {
  Index all;
  for (const std::string& text : all_gather_text(own.text(), group)) {
    const Index offer = Index::parse(text);
    all.number = std::max(all.number, offer.number);
    for (const auto& offered : offer.tensors) {
      IndexEntry* const entry = all.tensors.find(offered.key());
      const Piece& piece = offered->pieces.front();
      if (entry == nullptr) {
        all.tensors.insert(offered.key(), offered.value());
      } else if (entry->sizes != offered->sizes) {
        fail<DistError>("{} has sizes {} on one rank, and {} on another",
                        rush::quoted(offered.key()), IntArrayRef(entry->sizes),
                        IntArrayRef(offered->sizes));
      } else if (piece.box.volume() > 0 &&
                 std::ranges::count(entry->pieces, piece.box, &Piece::box) == 0) {
        entry->pieces.push_back(piece);
      }
    }
  }
  return all;
}

void write_own_pieces(const std::string& folder, const ShardedTensors& tensors, const Index& index,
                      int rank) {
  NamedTensors own;
  for (const auto& [name, tensor] : tensors) {
    if (std::ranges::count(index.tensors[name].pieces, rank, &Piece::rank) == 0) continue;
    const Tensor values = tensor.to_local().cpu().resolve_conj().resolve_neg().contiguous();
    own.emplace_back(name, values);
    own.emplace_back(std::string(kChecksum) + name,
                     full({}, int64_t{io::extend_crc32(0, io::bytes_of(values))}, kLong));
  }
  if (!own.empty()) save_tensors(rank_path(folder, index.number, rank), own);
}

void commit(const std::string& folder, const Index& index) {
  std::vector<bool> is_seen;
  for (const auto& entry : index.tensors) {
    io::in_part("tensor", entry.key(), [&] {
      entry->pieces_in({std::vector<int64_t>(entry->sizes.size()), entry->sizes});
    });
    for (const Piece& piece : entry->pieces) {
      is_seen.resize(std::max<size_t>(is_seen.size(), piece.rank + 1));
      check<FileError>(
          is_seen[piece.rank] ||
              std::filesystem::exists(rank_path(folder, index.number, piece.rank)),
          "the first rank does not see the file of rank {}. Use a folder that all share.",
          piece.rank);
      is_seen[piece.rank] = true;
    }
  }
  os::OutputFile file(index_path(folder));
  file.write(index.text());
  file.commit();
  for (const os::FolderEntry& entry : os::list_folder(folder)) {
    // What cannot be removed only takes room.
    std::error_code ignored;
    if (number_in(entry.name).value_or(index.number) != index.number) {
      std::filesystem::remove(folder + '/' + entry.name, ignored);
    }
  }
}

}  // namespace

bool exists(const std::string& folder) {
  std::error_code ignored;
  return std::filesystem::exists(index_path(folder), ignored);
}

void save(const std::string& folder, const State& state, const OptionalGroup& group) {
  const ProcessGroup members = own_group(group);
  check<NotImplementedError>(!usable_group(members)->settings().is_fake,
                             "the fake group has only one rank's shards, and cannot save them");
  const NoGradGuard no_grad;
  io::in_file(folder, [&] {
    ShardedTensors tensors;
    Index own;
    on_every_rank(members, [&] {
      tensors = all_tensors(state);
      for (const auto& [name, tensor] : tensors) {
        check<ValueError>(!own.tensors.contains(name), "two tensors are named {}",
                          rush::quoted(name));
        own.tensors.insert(name, IndexEntry{tensor.sizes(), {{members.rank(), Box::of(tensor)}}});
      }
      if (members.rank() == 0) own.number = next_number(folder);
    });
    const Index index = agree_on_index(own, members);
    on_every_rank(members, [&] { write_own_pieces(folder, tensors, index, members.rank()); });
    on_every_rank(members, [&] {
      if (members.rank() == 0) commit(folder, index);
    });
  });
}

}  // namespace rush::distributed::checkpoint
