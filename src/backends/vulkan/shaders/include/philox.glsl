// Philox 4x32-10, the counter-based generator of Salmon and others.

uvec4 philox(uint64_t seed, uint64_t position, uint subsequence) {
  uvec4 words = uvec4(unpackUint2x32(position), subsequence, 0);
  uvec2 key = unpackUint2x32(seed);
  [[unroll]] for (int i = 0; i < 10; ++i) {
    uvec2 high;
    uvec2 low;
    umulExtended(uvec2(0xD2511F53u, 0xCD9E8D57u), words.xz, high, low);
    words = uvec4(high.y ^ words.y ^ key.x, low.y, high.x ^ words.w ^ key.y, low.x);
    key += uvec2(0x9E3779B9u, 0xBB67AE85u);
  }
  return words;
}
