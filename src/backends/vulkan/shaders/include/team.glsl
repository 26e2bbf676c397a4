// Neighbouring invocations that share a line. They meet in shared memory, so the size of a subgroup
// does not matter. Every invocation of a workgroup must come to each meeting, idle or not.

// A power of two, up to a workgroup.
CHOICE(0) int kTeam = 1;

int member() { return int(gl_LocalInvocationID.x) & kTeam - 1; }
bool is_leader() { return !is_idle && member() == 0; }

// Defines `Type name(Type own)`, which gives every member the `join` of what all of them bring.
#define MEETING(name, Type, join)                                                         \
  shared Type name##_table[kTeam > 1 ? kGroupSize : 1];                                   \
  Type name(Type own) {                                                                   \
    if (kTeam == 1) return own;                                                           \
    const int seat = int(gl_LocalInvocationID.x);                                         \
    name##_table[seat] = own;                                                             \
    barrier();                                                                            \
    /* Two levels of eight take fewer barriers than six of two. */                        \
    if (kTeam > 8) {                                                                      \
      if (seat % 8 == 0) {                                                                \
        for (int i = 1; i < 8; ++i) own = join(own, name##_table[seat + i]);              \
        name##_table[seat] = own;                                                         \
      }                                                                                   \
      barrier();                                                                          \
    }                                                                                     \
    const int first = seat - member();                                                    \
    const int gap = kTeam > 8 ? 8 : 1;                                                    \
    own = name##_table[first];                                                            \
    for (int i = gap; i < kTeam; i += gap) own = join(own, name##_table[first + i]);      \
    barrier();                                                                            \
    return own;                                                                           \
  }

Number plus(Number a, Number b) { return a + b; }
Number sum_of(Quad quad) { return (quad.x + quad.y) + (quad.z + quad.w); }

// `quad` in its first `count` lanes, and `filler` in the others.
Quad padded(Quad quad, int count, Number filler) {
  return mix(Quad(filler), quad, lessThan(ivec4(0, 1, 2, 3), ivec4(count)));
}
