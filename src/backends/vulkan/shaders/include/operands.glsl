// How a shader reaches its operands. runtime/arguments.h has the other side.
//
//   INPUT(0, x)
//   OUTPUT(1, y)
//   void main() { if (start()) write(y, part, 2 * read(x, part)); }
//
// A place is an int or an ivec of an operand's own dimensions, at this invocation's site. Dtypes
// and kinds of storage are constants of a pipeline, so no test of them is left when it runs.

#extension GL_EXT_shader_8bit_storage : require
#extension GL_EXT_shader_16bit_storage : require
#extension GL_EXT_samplerless_texture_functions : require
#if defined(ADDRESSED)
#extension GL_EXT_buffer_reference : require
#extension GL_EXT_buffer_reference_uvec2 : require
#endif

#include "numbers.glsl"

const int kGroupSize = 64;
layout(local_size_x = kGroupSize) in;

const int kMostOperands = 7;

struct Operand {
  ivec4 place;
  ivec4 sizes;
  ivec4 strides;
};

layout(binding = 0, std140) uniform Arguments {
  int invocations;
  int parts;
  int site_rank;
  Operand operands[kMostOperands];
  // Each has the operands' strides, and then its size.
  ivec4 site_dims[31][2];
};

#define PARAMETERS layout(binding = 1, std140) uniform Parameters
#define CHOICE(index) layout(constant_id = kMostOperands + index) const

// Which of its site's invocations this is.
int part;
// It only fills the last workgroup. It has the first site, and must not write.
bool is_idle;
int site_offsets[kMostOperands];

// Returns whether this invocation has work.
bool start() {
  const uint group = gl_WorkGroupID.y * gl_NumWorkGroups.x + gl_WorkGroupID.x;
  const uint invocation = group * kGroupSize + gl_LocalInvocationID.x;
  is_idle = invocation >= invocations;
  uint site = invocation / parts;
  part = int(invocation - site * parts);
  if (is_idle) site = 0;
  ivec4 offsets[2] = {ivec4(0), ivec4(0)};
  for (int dim = 0; dim < site_rank; ++dim) {
    const uint outer = site / site_dims[dim][1].w;
    const int index = int(site - outer * site_dims[dim][1].w);
    offsets[0] += index * site_dims[dim][0];
    offsets[1] += index * site_dims[dim][1];
    site = outer;
  }
  [[unroll]] for (int i = 0; i < kMostOperands; ++i) {
    site_offsets[i] = operands[i].place.x + offsets[i / 4][i % 4];
  }
  return !is_idle;
}

// Takes the next of several indices that `part` stands for, from the innermost on.
int take_part(int count) {
  const int outer = int(uint(part) / uint(count));
  const int index = part - outer * count;
  part = outer;
  return index;
}

// All that `part` stands for, if a site has an invocation for each element of these sizes.
ivec4 own_place(ivec4 sizes) {
  ivec4 place;
  place.w = take_part(sizes.w);
  place.z = take_part(sizes.z);
  place.y = take_part(sizes.y);
  place.x = part;
  return place;
}

// As a function it is no constant expression, which glslang miscompiles beside `||`.
int byte_of(int word, int index) { return word >> 8 * index & 0xff; }

#define sizes_of(name) operands[name].sizes
#define size_of(name, dim) operands[name].sizes[dim]
#define stride_of(name, dim) operands[name].strides[dim]
#define dtype_of(name) byte_of(name##_kind, 0)
#define access_of(name) byte_of(name##_kind, 1)
#define is_present(name) (access_of(name) != kAbsent)

const int kAbsent = 0, kStrided = 1, kDense = 2, kRepeated = 3, kPositions = 4;
const int kTexels = 5, kTexelParts = 6;

int offset_in(int operand, ivec4 place) {
  const ivec4 terms = place * operands[operand].strides;
  return site_offsets[operand] + terms.x + terms.y + terms.z + terms.w;
}
int offset_in(int operand, ivec3 place) { return offset_in(operand, ivec4(place, 0)); }
int offset_in(int operand, ivec2 place) { return offset_in(operand, ivec4(place, 0, 0)); }
int offset_in(int operand, int place) { return offset_in(operand, ivec4(place, 0, 0, 0)); }

// An absent input gives zeros, and an absent output takes nothing.
#define read_bits(name, place) name##_load(offset_in(name, place))
#define read(name, place) decode(read_bits(name, place), dtype_of(name))
#define read_integer(name, place) integer_from(read_bits(name, place), dtype_of(name))
#define write_bits(name, place, bits) name##_store(offset_in(name, place), Bits(bits))
#define write(name, place, value) write_bits(name, place, encode(value, dtype_of(name)))

// Four neighbours along the operand's `quad_dim`, from a multiple of four on. Only the first
// `count` exist, which may be any number, and the others read as zeros.
#define read_quad(name, place, count) read_quad_at(name, offset_in(name, place), count)
#define read_quad_at(name, offset, count) name##_load_quad(offset, count)
#define write_quad(name, place, count, quad) name##_store_quad(offset_in(name, place), count, quad)

#include "storage.glsl"

#define OPERAND(slot, name, qualifier)                                                     \
  const int name = slot;                                                                   \
  layout(constant_id = slot) const int name##_kind = 0;                                    \
  BUFFERS(slot, name, qualifier)                                                           \
  Bits name##_load(int offset) {                                                           \
    if (!is_present(name)) return Bits(0);                                                 \
    if (access_of(name) == kPositions) return Bits(uint(offset));                          \
    if (access_of(name) >= kTexels) return floatBitsToUint(name##_fetch(offset)[offset & 3]); \
    switch (bytes_of(dtype_of(name))) {                                                    \
      case 1: return Bits(uint(ELEMENTS(name, Bytes)[offset]));                            \
      case 2: return Bits(uint(ELEMENTS(name, Shorts)[offset]));                           \
      case 4: return Bits(ELEMENTS(name, Words)[offset]);                                  \
      default: return packUint2x32(ELEMENTS(name, Longs)[offset]);                         \
    }                                                                                      \
  }

#define INPUT(slot, name)                                                                  \
  INPUT_TEXTURE(slot, name)                                                                \
  OPERAND(slot, name, readonly)                                                            \
  Quad name##_load_quad(int offset, int count) {                                           \
    Quad quad = Quad(0);                                                                   \
    if (count <= 0 || !is_present(name)) return quad;                                      \
    if (access_of(name) == kDense) return Quad(ELEMENTS(name, Quads)[offset >> 2]);        \
    if (access_of(name) == kTexels) return Quad(name##_fetch(offset));                     \
    [[unroll]] for (int lane = 0; lane < 4; ++lane) {                                      \
      if (lane >= count) continue;                                                         \
      quad[lane] = lane > 0 && access_of(name) == kRepeated                                \
                       ? quad[0]                                                           \
                       : decode(name##_load(offset + lane * operands[name].place.y),       \
                                dtype_of(name));                                           \
    }                                                                                      \
    return quad;                                                                           \
  }

// A texture is only ever written in quads, and the lanes past its edge hold zeros.
#define OUTPUT(slot, name)                                                                 \
  OUTPUT_TEXTURE(slot, name)                                                               \
  OPERAND(slot, name, )                                                                    \
  void name##_store(int offset, Bits bits) {                                               \
    if (!is_present(name)) return;                                                         \
    switch (bytes_of(dtype_of(name))) {                                                    \
      case 1: ELEMENTS(name, Bytes)[offset] = uint8_t(uint(bits)); break;                  \
      case 2: ELEMENTS(name, Shorts)[offset] = uint16_t(uint(bits)); break;                \
      case 4: ELEMENTS(name, Words)[offset] = uint(bits); break;                           \
      default: ELEMENTS(name, Longs)[offset] = unpackUint2x32(bits);                       \
    }                                                                                      \
  }                                                                                        \
  void name##_store_quad(int offset, int count, Quad quad) {                               \
    if (count <= 0 || !is_present(name)) return;                                           \
    if (access_of(name) == kDense) {                                                       \
      ELEMENTS(name, Quads)[offset >> 2] = vec4(quad);                                     \
    } else if (access_of(name) == kTexels) {                                               \
      name##_put(offset, mix(vec4(0), vec4(quad), lessThan(ivec4(0, 1, 2, 3), ivec4(count)))); \
    } else {                                                                               \
      [[unroll]] for (int lane = 0; lane < 4; ++lane) {                                    \
        if (lane >= count) continue;                                                       \
        name##_store(offset + lane * operands[name].place.y, encode(quad[lane], dtype_of(name))); \
      }                                                                                    \
    }                                                                                      \
  }
