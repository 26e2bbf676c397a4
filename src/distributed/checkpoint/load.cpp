#include <map>
#include <set>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/distributed/checkpoint.h>
#include <rushlight/io.h>
#include <rushlight/ops/empty.h>

#include "distributed/agreement.h"
#include "distributed/checkpoint/index.h"
#include "distributed/checkpoint/optimizer_state.h"
#include "distributed/world.h"
#include "io/crc32.h"
#include "io/safetensors.h"
#include "runtime/input_checks.h"

namespace rush::distributed::checkpoint {

using namespace detail;

namespace {

// It opens only the files, and reads only the pieces, that it is asked for.
class Reader {
 public:
  explicit Reader(std::string folder)
      : folder_(std::move(folder)), index_(Index::read_from(folder_)) {}

  bool has(const std::string& name) const { return index_.tensors.contains(name); }

  /// Without the prefix.
  std::vector<std::string> names_under(std::string_view prefix) const {
    std::vector<std::string> names;
    for (const auto& entry : index_.tensors) {
      if (entry.key().starts_with(prefix)) names.push_back(entry.key().substr(prefix.size()));
    }
    return names;
  }

  /// The part that `like` is of its whole.
  Tensor read(const std::string& name, const ShardedTensor& like) {
    return io::in_part("tensor", name, [&] {
      const IndexEntry& entry = index_.tensors[name];
      check<FileError>(entry.sizes == like.sizes(), "it was saved with sizes {}, but has {} here",
                       IntArrayRef(entry.sizes), IntArrayRef(like.sizes()));
      return assemble(name, entry, Box::of(like));
    });
  }

  Tensor read_whole(const std::string& name) {
    return io::in_part("tensor", name, [&] {
      const IndexEntry& entry = index_.tensors[name];
      return assemble(name, entry, {std::vector<int64_t>(entry.sizes.size()), entry.sizes});
    });
  }

 private:
  struct RankFile {
    io::Bytes bytes;
    std::map<std::string, Tensor> tensors;
  };

  const RankFile& file_of(int64_t rank) {
    const auto [file, is_new] = files_.try_emplace(rank);
    if (!is_new) return file->second;
    file->second.bytes = io::Bytes::of_file(rank_path(folder_, index_.number, rank));
    for (const auto& [name, tensor] : io::read_safetensors(file->second.bytes)) {
      file->second.tensors[name] = Tensor(tensor);
    }
    return file->second;
  }

  Tensor values_of(const std::string& name, const Piece& piece) {
    return io::in_file(rank_path("", index_.number, piece.rank).substr(1), [&] {
      const std::map<std::string, Tensor>& tensors = file_of(piece.rank).tensors;
      const auto values = tensors.find(name);
      const auto checksum = tensors.find(std::string(kChecksum) + name);
      const bool is_sound =
          values != tensors.end() && values->second.sizes() == IntArrayRef(piece.box.sizes) &&
          checksum != tensors.end() &&
          checksum->second.item<int64_t>() == io::extend_crc32(0, io::bytes_of(values->second));
      check<FileError>(is_sound,
                       "its piece is damaged. Restore the file, or use another checkpoint.");
      return values->second;
    });
  }

  // Nothing is allocated until the files have borne the index out.
  Tensor assemble(const std::string& name, const IndexEntry& entry, const Box& box) {
    const std::vector<Piece> pieces = entry.pieces_in(box);
    std::vector<Tensor> values;
    for (const Piece& piece : pieces) values.push_back(values_of(name, piece));
    const Tensor any = pieces.empty() ? values_of(name, entry.pieces.front()) : values.front();
    Tensor part = empty(box.sizes, any.options());
    for (size_t i = 0; i < pieces.size(); ++i) {
      const Box common = pieces[i].box.meet(box);
      common.within(box, part).copy_(common.within(pieces[i].box, values[i]));
    }
    return part;
  }

  std::string folder_;
  Index index_;
  std::map<int64_t, RankFile> files_;
};

// What is to be copied where, once every rank has read all of its own.
using Copies = std::vector<std::pair<Tensor, Tensor>>;

void read_into(Copies& copies, Reader& reader, std::string_view prefix,
               const ShardedTensors& wanted) {
  std::vector<std::string> missing;
  for (const auto& [name, tensor] : wanted) {
    if (!reader.has(std::string(prefix) + name)) missing.push_back(name);
  }
  check<FileError>(missing.empty(), "the checkpoint lacks {}", list_names(missing));
  for (const auto& [name, tensor] : wanted) {
    copies.emplace_back(tensor.to_local(), reader.read(std::string(prefix) + name, tensor));
  }
}

void check_nothing_is_left(const Reader& reader, const ShardedTensors& model) {
  std::set<std::string> known;
  for (const auto& [name, tensor] : model) known.insert(name);
  std::vector<std::string> left = reader.names_under(kOfModel);
  std::erase_if(left, [&](const std::string& name) { return known.contains(name); });
  check<FileError>(model.empty() || left.empty(), "the model has no place for {}",
                   list_names(left));
}

serialize::InputArchive read_optimizer(Reader& reader, const optim::Optimizer& optimizer) {
  const std::string prefix(kOfOptimizer);
  check<FileError>(reader.has(prefix + kOutlineName), "it was saved without an optimizer");
  return archive_for(optimizer, reader.read_whole(prefix + kOutlineName),
                     [&](const std::string& name, const ShardedTensor& parameter) {
                       return reader.has(prefix + name) ? reader.read(prefix + name, parameter)
                                                        : Tensor();
                     });
}

}  // namespace

void load(const std::string& folder, const State& state, const OptionalGroup& group) {
  const ProcessGroup members = own_group(group);
  const NoGradGuard no_grad;
  io::in_file(folder, [&] {
    Copies copies;
    serialize::InputArchive of_optimizer;
    on_every_rank(members, [&] {
      Reader reader(folder);
      check_nothing_is_left(reader, state.model);
      read_into(copies, reader, kOfModel, state.model);
      read_into(copies, reader, kExtra, state.extra);
      if (state.optimizer != nullptr) of_optimizer = read_optimizer(reader, *state.optimizer);
    });
    // An optimizer that refuses its archive does so on every rank, and stays as it was.
    on_every_rank(members, [&] {
      if (state.optimizer != nullptr) state.optimizer->load(of_optimizer);
      for (const auto& [target, values] : copies) target.copy_(values);
    });
  });
}

void merge(const std::string& folder, const std::string& path) {
  NamedTensors wholes;
  io::in_file(folder, [&] {
    Reader reader(folder);
    for (const std::string& name : reader.names_under(kOfModel)) {
      wholes.emplace_back(name, reader.read_whole(std::string(kOfModel) + name));
    }
  });
  save_tensors(path, wholes);
}

}  // namespace rush::distributed::checkpoint
