#version 460
// Forms: FLOAT32 FLOAT64
//
// Non-maximum suppression, by one block of boxes that are in the order of their scores. First one
// invocation settles the block itself, and then each later box meets those of it that were kept.

#include "include/operands.glsl"

// Each is left, top, right and bottom. The block comes first.
INPUT(0, boxes)
OUTPUT(1, is_kept)

CHOICE(0) bool kSettlesBlock = false;

PARAMETERS {
  Bits threshold;
  int block_size;
};

Quad box_at(int index) { return read_quad(boxes, ivec2(index, 0), 4); }
Number area_of(Quad box) { return (box.z - box.x) * (box.w - box.y); }

void meet_better_boxes(int index) {
  if (read_bits(is_kept, index) == 0) return;
  const Quad own = box_at(index);
  for (int i = 0; i < min(index, block_size); ++i) {
    if (read_bits(is_kept, i) == 0) continue;
    const Quad other = box_at(i);
    const Number width = min(own.z, other.z) - max(own.x, other.x);
    const Number height = min(own.w, other.w) - max(own.y, other.y);
    precise const Number common_area = max(width, 0) * max(height, 0);
    precise const Number overlap = common_area / (area_of(own) + area_of(other) - common_area);
    if (overlap > number(threshold)) write_bits(is_kept, index, 0);
  }
}

void main() {
  if (!start()) return;
  if (!kSettlesBlock) meet_better_boxes(block_size + part);
  for (int index = 1; kSettlesBlock && index < block_size; ++index) meet_better_boxes(index);
}
