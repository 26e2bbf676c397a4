const int64_t kKeyOfNaN = 0x7fffffffffffffffL;

// An integer that sorts as an element of any dtype does. Both zeros are equal, and NaN is last.
int64_t key_from(Bits bits, int type) {
  if (type != kHalf && type != kBFloat16 && type != kFloat && type != kDouble) {
    return integer_from(bits, type);
  }
  const int width = 8 * bytes_of(type);
  const int fraction_bits = type == kHalf ? 10 : type == kBFloat16 ? 7 : type == kFloat ? 23 : 52;
  const Bits all_but_sign = ~0UL >> 65 - width;
  const Bits size = bits & all_but_sign;
  if (size > all_but_sign >> fraction_bits << fraction_bits) return kKeyOfNaN;
  return size == bits ? int64_t(size) : -int64_t(size);
}

#define read_key(name, place) key_from(read_bits(name, place), dtype_of(name))
