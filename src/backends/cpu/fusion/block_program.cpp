#include "backends/cpu/fusion/block_program.h"

#include <algorithm>

#include "core/backend.h"

namespace rush::cpu {
namespace {

using Instruction = BlockProgram::Instruction;
using Place = BlockProgram::Place;

// Six blocks of float32 fit the smallest L1 cache with room to spare, and each is long enough to
// hide the call of a loop.
constexpr int64_t kBlockElements = 1024;
// From this length, a call for each row costs less than packing rows that have gaps.
constexpr int64_t kLongRow = 256;
static_assert(kBlockElements / kShortestReducedRow <= kMaxReductionStates);

const BlockLoop& loop_of(const LoopRun::Member& member) {
  return static_cast<const BlockLoop&>(*member.loop);
}

int64_t stride_along(const TensorBase& tensor, int64_t dim) {
  return tensor.size(dim) == 1 ? 0 : tensor.stride(dim);
}

class Compiler {
 public:
  explicit Compiler(const LoopRun& run) : run_(run) {
    program_.sizes = run.sizes;
    for (const auto* tensors : {&run.inputs, &run.outputs}) {
      for (const TensorBase& tensor : *tensors) {
        program_.places.push_back(
            {tensor.dtype(), stride_along(tensor, -2), stride_along(tensor, -1)});
      }
    }
    program_.tensor_count = program_.places.size();
  }

  BlockProgram compile() && {
    choose_block();
    find_block_strides();
    for (uint32_t i = 0; i < run_.inputs.size(); ++i) values_.push_back(i);
    for (const LoopRun::Member& member : run_.members) values_.push_back(compile(member));
    assign_memory();
    return std::move(program_);
  }

 private:
  void choose_block() {
    const int64_t columns = run_.sizes.back();
    const auto is_per_row = [](const LoopRun::Member& member) { return member.is_per_row; };
    const auto has_gaps = [&](const Place& place) {
      return place.column_stride == 1 && place.row_stride != columns;
    };
    TileSize& block = program_.block;
    block = {std::clamp<int64_t>(kBlockElements / columns, 1, run_.sizes.end()[-2]), columns};
    if (std::none_of(run_.members.begin(), run_.members.end(), is_per_row)) {
      const std::vector<Place>& places = program_.places;
      if (columns >= kLongRow && std::any_of(places.begin(), places.end(), has_gaps)) {
        block.rows = 1;
      }
      // Not for a short rest.
      if (columns >= kBlockElements * 3 / 2) block.columns = kBlockElements;
    }

    double blocks_worth = 0;
    for (const LoopRun::Member& member : run_.members) {
      const bool is_light = member.is_per_row && !member.loop->reduced;
      blocks_worth += static_cast<double>(is_light ? block.rows : block.elements()) /
                      static_cast<double>(loop_of(member).grain);
    }
    program_.grain = static_cast<int64_t>(1 / blocks_worth) + 1;
  }

  void find_block_strides() {
    for (size_t dim = 0; dim < run_.sizes.size(); ++dim) {
      for (const auto* tensors : {&run_.inputs, &run_.outputs}) {
        for (const TensorBase& tensor : *tensors) {
          program_.block_strides.push_back(stride_along(tensor, static_cast<int64_t>(dim)) *
                                           program_.block_extent(dim) * tensor.element_size());
        }
      }
    }
  }

  // Returns the place where later members find the result.
  uint32_t compile(const LoopRun::Member& member) {
    const BlockLoop& loop = loop_of(member);
    const bool per_row = member.is_per_row;
    std::optional<uint32_t> target;
    if (member.output) target = static_cast<uint32_t>(run_.inputs.size() + *member.output);

    uint32_t result = values_[member.inputs[0]];
    if (loop.function.loop != nullptr || loop.reduced) {
      Instruction instruction{.function = loop.function, .input_count = 0, .is_per_row = per_row};
      for (const int64_t value : member.inputs) {
        const InputDtypes dtypes = loop.input_dtypes[instruction.input_count];
        instruction.inputs[instruction.input_count++] =
            staged(values_[value], dtypes, per_row && !loop.reduced);
      }
      const bool is_direct = target && is_packed(*target, loop.result_dtype, per_row);
      result = instruction.output = is_direct ? *target : add_place(loop.result_dtype, per_row);
      program_.instructions.push_back(std::move(instruction));
    }

    const ScalarType dtype = loop.output->dtype();
    const bool converts = program_.places[result].dtype != dtype;
    if (!target) return converts ? packed(result, dtype, per_row) : result;
    if (result != *target) {
      program_.instructions.push_back(
          {.inputs = {result}, .output = *target, .is_per_row = per_row});
    }
    return converts ? *target : result;
  }

  uint32_t staged(uint32_t place, InputDtypes dtypes, bool per_row) {
    if (program_.places[place].dtype != dtypes.promoted) {
      place = packed(place, dtypes.promoted, per_row);
    }
    return packed(place, dtypes.computed, per_row);
  }

  bool is_packed(uint32_t index, ScalarType dtype, bool per_row) const {
    const Place& place = program_.places[index];
    const TileSize size{program_.block.rows, per_row ? 1 : program_.block.columns};
    return place.dtype == dtype &&
           Tile{nullptr, dtype, place.row_stride, place.column_stride}.is_packed(size);
  }

  // A place where the elements of `source` are consecutive and of `dtype`.
  uint32_t packed(uint32_t source, ScalarType dtype, bool per_row) {
    if (is_packed(source, dtype, per_row)) return source;
    std::optional<uint32_t> repeats_with;
    for (const Instruction& earlier : program_.instructions) {
      if (earlier.output == source) repeats_with = earlier.repeats_with;
      const bool is_copy = earlier.function.loop == nullptr && earlier.function.reducer == nullptr;
      if (is_copy && earlier.inputs[0] == source && earlier.is_per_row == per_row &&
          is_packed(earlier.output, dtype, per_row)) {
        return earlier.output;
      }
    }
    if (source < run_.inputs.size() && repeats(source)) repeats_with = source;
    const uint32_t copy = add_place(dtype, per_row);
    program_.instructions.push_back(
        {.inputs = {source}, .output = copy, .is_per_row = per_row, .repeats_with = repeats_with});
    return copy;
  }

  // Whether an input stays where it is from most blocks to the next.
  bool repeats(uint32_t input) const {
    for (size_t dim = run_.sizes.size(); dim-- > 0;) {
      if (run_.sizes[dim] == program_.block_extent(dim)) continue;
      return program_.block_strides[dim * program_.tensor_count + input] == 0;
    }
    return false;
  }

  uint32_t add_place(ScalarType dtype, bool per_row) {
    program_.places.push_back({dtype, per_row ? 1 : program_.block.columns, per_row ? 0 : 1});
    return static_cast<uint32_t>(program_.places.size() - 1);
  }

  size_t bytes_of(uint32_t index) const {
    const Place& place = program_.places[index];
    const size_t bytes = program_.block.rows * place.row_stride * elementSize(place.dtype);
    return (bytes + kAlignment - 1) / kAlignment * kAlignment;
  }

  // A place takes the memory of one that is no longer needed, the most recently freed first.
  void assign_memory() {
    constexpr size_t kForever = SIZE_MAX;
    std::vector<Place>& places = program_.places;
    std::vector<size_t> last_use(places.size());
    std::fill_n(last_use.begin(), program_.tensor_count, kForever);
    for (size_t i = 0; i < program_.instructions.size(); ++i) {
      const Instruction& instruction = program_.instructions[i];
      if (instruction.repeats_with) last_use[instruction.output] = kForever;
      for (const uint32_t input : instruction.used_inputs()) {
        last_use[input] = std::max(last_use[input], i);
      }
    }

    std::vector<uint32_t> freed;
    for (size_t i = 0; i < program_.instructions.size(); ++i) {
      const Instruction& instruction = program_.instructions[i];
      const uint32_t output = instruction.output;
      const auto free_inputs = [&](bool only_of_output_dtype) {
        for (const uint32_t input : instruction.used_inputs()) {
          if (only_of_output_dtype && places[input].dtype != places[output].dtype) continue;
          if (last_use[input] != i) continue;
          last_use[input] = kForever;
          freed.push_back(input);
        }
      };
      // A pointwise loop may write over an input.
      if (instruction.function.loop != nullptr) free_inputs(true);
      if (output >= program_.tensor_count) {
        const auto fits = [&](uint32_t place) { return bytes_of(place) == bytes_of(output); };
        const auto reused = std::find_if(freed.rbegin(), freed.rend(), fits);
        if (reused == freed.rend() || instruction.repeats_with) {
          places[output].offset = program_.working_bytes;
          program_.working_bytes += bytes_of(output);
        } else {
          places[output].offset = places[*reused].offset;
          freed.erase(std::next(reused).base());
        }
      }
      free_inputs(false);
    }
  }

  const LoopRun& run_;
  BlockProgram program_;
  // The place of each of the run's numbers.
  std::vector<uint32_t> values_;
};

}  // namespace

BlockProgram compile_blocks(const LoopRun& run) { return Compiler(run).compile(); }

}  // namespace rush::cpu
