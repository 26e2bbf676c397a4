#pragma once

// libtorch lets a stream print these, so programs do, as in `std::cout << model.parameters()`.

#include <ostream>

#include <c10/core/Types.h>

// In the global namespace, since no other is searched for containers of plain numbers. Their
// parameters are packs, so that a program's own operators are more specialised, and win.
template <class... Types>
std::ostream& operator<<(std::ostream& stream, const std::pair<Types...>& pair) {
  return stream << '(' << pair.first << ", " << pair.second << ')';
}

template <class... Types>
std::ostream& operator<<(std::ostream& stream, const std::vector<Types...>& items) {
  for (size_t i = 0; i < items.size(); ++i) stream << (i > 0 ? " " : "") << items[i];
  return stream;
}

namespace rush {

inline std::ostream& operator<<(std::ostream& stream, Layout /*layout*/) {
  return stream << "Strided";
}

inline std::ostream& operator<<(std::ostream& stream, MemoryFormat format) {
  constexpr std::array kNames = {"Contiguous", "Preserve", "ChannelsLast", "ChannelsLast3d"};
  return stream << kNames.at(static_cast<size_t>(format));
}

// A template, so that nothing is converted to options in order to be printed.
template <std::same_as<TensorOptions> Options>
std::ostream& operator<<(std::ostream& stream, const Options& options) {
  return stream << "TensorOptions(dtype=" << options.dtype() << ", device=" << options.device()
                << ", requires_grad=" << (options.requires_grad() ? "true" : "false") << ')';
}

}  // namespace rush
