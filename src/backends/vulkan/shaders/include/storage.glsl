// The declarations of an operand's buffer and texture, for operands.glsl.

#if defined(ADDRESSED)

layout(buffer_reference, buffer_reference_align = 1) buffer Bytes { uint8_t all[]; };
layout(buffer_reference, buffer_reference_align = 2) buffer Shorts { uint16_t all[]; };
layout(buffer_reference, buffer_reference_align = 4) buffer Words { uint all[]; };
layout(buffer_reference, buffer_reference_align = 8) buffer Longs { uvec2 all[]; };
layout(buffer_reference, buffer_reference_align = 16) buffer Quads { vec4 all[]; };

#define BUFFERS(slot, name, qualifier)
#define ELEMENTS(name, Kind) Kind(uvec2(operands[name].place.zw)).all

#else

#define BUFFERS(slot, name, qualifier)                                                      \
  layout(binding = 2 + slot) qualifier buffer name##_1 { uint8_t name##Bytes[]; };          \
  layout(binding = 2 + slot) qualifier buffer name##_2 { uint16_t name##Shorts[]; };        \
  layout(binding = 2 + slot) qualifier buffer name##_4 { uint name##Words[]; };             \
  layout(binding = 2 + slot) qualifier buffer name##_8 { uvec2 name##Longs[]; };            \
  layout(binding = 2 + slot) qualifier buffer name##_16 { vec4 name##Quads[]; };
#define ELEMENTS(name, Kind) name##Kind

#endif

#if defined(TEXTURES)

// The offset of an element in a texture is made of bit fields.
ivec3 texel_at(int operand, int offset) {
  const ivec2 shifts = operands[operand].place.zw;
  return ivec3((offset & (1 << shifts.x) - 1) >> 2, (offset & (1 << shifts.y) - 1) >> shifts.x,
               offset >> shifts.y);
}

#define INPUT_TEXTURE(slot, name)                                                           \
  layout(binding = 2 + kMostOperands + slot) uniform texture3D name##_texture;              \
  vec4 name##_fetch(int offset) { return texelFetch(name##_texture, texel_at(slot, offset), 0); }

#define OUTPUT_TEXTURE(slot, name)                                                          \
  layout(binding = 2 + kMostOperands + slot, rgba32f) writeonly uniform image3D name##_texture; \
  vec4 name##_fetch(int offset) { return vec4(0); }                                         \
  void name##_put(int offset, vec4 texel) {                                                 \
    imageStore(name##_texture, texel_at(slot, offset), texel);                              \
  }

#else

#define INPUT_TEXTURE(slot, name) \
  vec4 name##_fetch(int offset) { return vec4(0); }
#define OUTPUT_TEXTURE(slot, name) \
  INPUT_TEXTURE(slot, name)        \
  void name##_put(int offset, vec4 texel) {}

#endif
