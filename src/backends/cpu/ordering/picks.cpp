#include "backends/cpu/ordering/picks.h"

#include <algorithm>

#include "backends/cpu/copy.h"
#include "backends/cpu/reduction/lines.h"

namespace rush::cpu {
namespace {

constexpr int64_t kGrain = 2048;
// Lines that lie side by side are transposed together, to use whole cache lines.
constexpr int64_t kTransposedLines = 16;

enum Operand : size_t { kInput, kValues, kIndices };

int64_t group_size_for(const Lines& lines) {
  const int64_t per_thread = std::max<int64_t>(lines.starts.steps() / get_num_threads(), 1);
  const int64_t least = lines.lie_side_by_side(kInput) ? std::min(kTransposedLines, per_thread) : 1;
  return std::min(std::max(kGrain / lines.along.size, least), lines.across().size);
}

// One thread's working memory, for a group of lines at a time.
class GroupPicker {
 public:
  GroupPicker(const Lines& lines, int64_t group_size, int64_t pick_count)
      : lines_(lines),
        dtype_(comparable_dtype(lines.operands[kInput].dtype)),
        pick_count_(pick_count),
        is_staged_(lines.operands[kInput].dtype != dtype_ || lines.along.strides[kInput] != 1),
        elements_(is_staged_ ? group_size * lines.along.size : 0),
        values_(group_size * pick_count),
        picks_(group_size * pick_count) {}

  void run(const Odometer& group, int64_t count, FunctionRef<void(const Line&)> pick) const {
    const TileSize size{count, lines_.along.size};
    Tile input = lines_.tile(kInput, group);
    if (is_staged_) {
      const Tile staged = Tile::packed(elements_.data(), dtype_, size);
      copy_tile(std::exchange(input, staged), staged, size);
    }
    visit_comparable(dtype_, [&]<class T>() {
      for (int64_t row = 0; row < count; ++row) {
        const T* elements = reinterpret_cast<const T*>(input.data) + row * input.row_stride;
        int64_t* picks = picks_.data() + row * pick_count_;
        pick({elements, dtype_, size.columns, picks, pick_count_});
        T* values = reinterpret_cast<T*>(values_.data()) + row * pick_count_;
        std::transform(picks, picks + pick_count_, values, [=](int64_t i) { return elements[i]; });
      }
    });
    const TileSize picked{count, pick_count_};
    copy_tile(Tile::packed(values_.data(), dtype_, picked), lines_.tile(kValues, group), picked);
    copy_tile(Tile::packed(picks_.data(), kLong, picked), lines_.tile(kIndices, group), picked);
  }

 private:
  const Lines& lines_;
  ScalarType dtype_;
  int64_t pick_count_;
  bool is_staged_;
  Scratch<int64_t> elements_;
  Scratch<int64_t> values_;
  Scratch<int64_t> picks_;
};

}  // namespace

void pick_from_lines(const TensorBase& self, int64_t dim, const TensorBase& values,
                     const TensorBase& indices, FunctionRef<void(const Line&)> pick) {
  if (values.numel() == 0) return;
  const Lines lines({&self, &values, &indices}, dim);
  const int64_t group_size = group_size_for(lines);
  const LoopNest groups = lines.in_groups(group_size);
  const int64_t grain = kGrain / group_size / lines.along.size + 1;
  parallel_for(0, groups.steps(), grain, [&](int64_t begin, int64_t end) {
    const GroupPicker picker(lines, group_size, values.numel() / lines.starts.steps());
    Odometer group(groups, begin);
    for (int64_t i = begin; i < end; ++i, group.advance()) {
      picker.run(group, lines.lines_in(group, group_size), pick);
    }
  });
}

Entries::Entries(const Line& line, bool descending) : Scratch(line.length) {
  const int64_t inversion = descending ? -1 : 0;
  line.visit([entries = data(), inversion, length = line.length](const auto* elements) {
    for (int64_t i = 0; i < length; ++i) entries[i] = {key_of(elements[i]) ^ inversion, i};
  });
}

}  // namespace rush::cpu
