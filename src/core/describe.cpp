#include <ostream>

#include <rushlight/tensor_base.h>

#include "core/check.h"

namespace rush {

std::string describe(IntArrayRef list) {
  std::string text = "[";
  for (size_t i = 0; i < list.size(); ++i) {
    if (i > 0) text += ", ";
    text += std::to_string(list[i]);
  }
  return text + "]";
}

std::string describe(ScalarType dtype) { return dtype_name(dtype); }

std::string describe(Device device) { return device.str(); }

std::string describe(MemoryFormat format) {
  switch (format) {
    case MemoryFormat::Contiguous:
      return "contiguous_format";
    case MemoryFormat::Preserve:
      return "preserve_format";
    case MemoryFormat::ChannelsLast:
      return "channels_last";
    case MemoryFormat::ChannelsLast3d:
      return "channels_last_3d";
  }
  return "an unknown format";
}

std::string describe(const Scalar& scalar) {
  if (scalar.isBoolean()) return scalar.toBool() ? "True" : "False";
  if (scalar.isFloatingPoint()) return format_message("{}", scalar.toDouble());
  if (scalar.isComplex()) {
    const Complex<double> value = scalar.toComplexDouble();
    return format_message("({}{:+}j)", value.real(), value.imag());
  }
  if (scalar.type() == kUInt64) return std::to_string(scalar.toUInt64());
  return std::to_string(scalar.toLong());
}

std::ostream& operator<<(std::ostream& stream, IntArrayRef list) {
  return stream << describe(list);
}
std::ostream& operator<<(std::ostream& stream, ScalarType dtype) {
  return stream << toString(dtype);
}
std::ostream& operator<<(std::ostream& stream, Device device) { return stream << device.str(); }
std::ostream& operator<<(std::ostream& stream, const Scalar& scalar) {
  if (scalar.isFloatingPoint()) return stream << scalar.toDouble();
  return scalar.isBoolean() ? stream << scalar.toLong() : stream << describe(scalar);
}

}  // namespace rush
