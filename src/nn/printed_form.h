#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <string_view>

#include <rushlight/expanding_array.h>

namespace rush::nn {

/// Builds a line such as "torch::nn::Linear(in_features=3, bias=true)", spelled as libtorch does.
/// A null name leaves the bare value.
class PrintedForm {
 public:
  /// With a `rank`, as in "Conv2d".
  explicit PrintedForm(const char* module, size_t rank = 0);
  ~PrintedForm();

  PrintedForm& text(const char* name, std::string_view value);
  PrintedForm& with(const char* name, bool value);
  PrintedForm& with(const char* name, int64_t value);
  PrintedForm& with(const char* name, double value);
  PrintedForm& with(const char* name, IntArrayRef values);
  template <class T>
  PrintedForm& with(const char* name, const std::optional<T>& value) {
    return value ? with(name, *value) : text(name, "None");
  }
  template <size_t D>
  PrintedForm& with(const char* name, const ExpandingArray<D>& values) {
    return D == 1 ? with(name, (*values)[0]) : with(name, IntArrayRef(*values));
  }
  template <class T>
  PrintedForm& with_if(bool shown, const char* name, const T& value) {
    return shown ? with(name, value) : *this;
  }
  /// Shown only if it is set.
  PrintedForm& flag(const char* name, bool value) { return with_if(value, name, true); }

  friend std::ostream& operator<<(std::ostream& stream, const PrintedForm& form);

 private:
  std::string text_;
};

std::string printed_list(ArrayRef<double> values);
std::string printed_list(ArrayRef<std::optional<int64_t>> values);

}  // namespace rush::nn
