// For shaders in which each pixel of `result` covers a box of `image`. Both are channels, depth,
// rows and columns. `spans` has a row for each plane, then each row and then each column of the
// result: the first source, and how many there are.

int channel;
int channels_left;
ivec3 pixel;
// Of `spans`.
ivec3 rows;
ivec3 firsts;
ivec3 counts;

void find_box() {
  const ivec4 extents = sizes_of(result);
  channel = 4 * take_part(divided_up(extents.x, 4));
  channels_left = extents.x - channel;
  pixel.z = take_part(extents.w);
  pixel.y = take_part(extents.z);
  pixel.x = part;
  rows = pixel + ivec3(0, extents.y, extents.y + extents.z);
  [[unroll]] for (int axis = 0; axis < 3; ++axis) {
    firsts[axis] = int(read_integer(spans, ivec2(rows[axis], 0)));
    counts[axis] = int(read_integer(spans, ivec2(rows[axis], 1)));
  }
}

int number_of(ivec3 place, ivec4 extents) {
  return (place.x * extents.z + place.y) * extents.w + place.z;
}
