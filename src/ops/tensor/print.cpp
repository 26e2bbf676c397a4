// A tensor as text, laid out as PyTorch does in Python.

#include <algorithm>
#include <cmath>
#include <ostream>

#include <rushlight/autograd/grad_mode.h>
#include <rushlight/autograd/node.h>
#include <rushlight/ops/dequantize.h>
#include <rushlight/tensor.h>

#include "core/check.h"

namespace rush {
namespace {

// A larger tensor shows only `kEdgeItems` at each end of each dimension.
constexpr int64_t kMostShownInFull = 1000;
constexpr int64_t kEdgeItems = 3;
constexpr size_t kLineWidth = 80;
constexpr std::string_view kPrefix = "tensor(";
constexpr int64_t kGap = -1;

// The positions to show, with `kGap` for those that are left out.
DimVector shown_positions(int64_t size, bool summarise) {
  DimVector positions;
  for (int64_t i = 0; i < size; ++i) {
    if (summarise && i == kEdgeItems && size > 2 * kEdgeItems) {
      positions.push_back(kGap);
      i = size - kEdgeItems;
    }
    positions.push_back(i);
  }
  return positions;
}

void collect(const Tensor& tensor, bool summarise, std::vector<Scalar>& shown) {
  if (tensor.dim() == 0) return shown.push_back(tensor.item());
  for (const int64_t i : shown_positions(tensor.size(0), summarise)) {
    if (i != kGap) collect(tensor[i], summarise, shown);
  }
}

// One notation and width for all the real numbers of a tensor, so that they line up.
class NumberFormat {
 public:
  explicit NumberFormat(const std::vector<Scalar>& numbers) {
    double smallest = INFINITY;
    double largest = 0;
    bool whole = true;
    for (const Scalar& number : numbers) {
      if (!sets_format(number)) continue;
      const double magnitude = std::abs(number.toDouble());
      smallest = std::min(smallest, magnitude);
      largest = std::max(largest, magnitude);
      whole &= magnitude == std::ceil(magnitude);
    }
    const bool scientific = largest > 1000 * smallest || largest > 1e8 || smallest < 1e-4;
    real_pattern_ = scientific ? "{:.4e}" : whole ? "{:.0f}." : "{:.4f}";
    for (const Scalar& number : numbers) {
      if (sets_format(number)) width_ = std::max(width_, unpadded(number).size());
    }
  }

  size_t width() const { return width_; }

  std::string operator()(const Scalar& number) const {
    return format_message("{:>{}}", unpadded(number), width_);
  }

  std::string unpadded(const Scalar& number) const {
    const bool is_real = number.isFloatingPoint() && std::isfinite(number.toDouble());
    const std::string text =
        is_real ? format_message(real_pattern_, number.toDouble()) : describe(number);
    return text == "-nan" ? "nan" : text;
  }

 private:
  static bool sets_format(const Scalar& number) {
    return !number.isFloatingPoint() || (std::isfinite(number.toDouble()) && !number.equal(0));
  }

  std::string_view real_pattern_;
  size_t width_ = 1;
};

std::vector<Scalar> parts_of(const std::vector<Scalar>& numbers, bool imaginary) {
  std::vector<Scalar> parts;
  for (const Scalar& number : numbers) {
    if (number.isComplex()) {
      const auto value = number.toComplexDouble();
      parts.emplace_back(imaginary ? value.imag() : value.real());
    } else if (!imaginary) {
      parts.push_back(number);
    }
  }
  return parts;
}

// The two parts of complex numbers each have a format of their own.
class ElementFormat {
 public:
  explicit ElementFormat(const std::vector<Scalar>& numbers)
      : real_(parts_of(numbers, /*imaginary=*/false)),
        imag_(parts_of(numbers, /*imaginary=*/true)),
        is_complex_(numbers.front().isComplex()) {}

  size_t width() const { return real_.width() + (is_complex_ ? imag_.width() + 1 : 0); }

  std::string operator()(const Scalar& number) const {
    if (!is_complex_) return real_(number);
    const auto value = number.toComplexDouble();
    const std::string imag = imag_.unpadded(value.imag());
    return real_(value.real()) + (imag.starts_with('-') ? "" : "+") + imag + "j";
  }

 private:
  NumberFormat real_;
  NumberFormat imag_;
  bool is_complex_;
};

std::string nested_lists(const Tensor& tensor, bool summarise, const ElementFormat& format,
                         size_t indent) {
  if (tensor.dim() == 0) return format(tensor.item());
  const bool is_row = tensor.dim() == 1;
  const size_t room = kLineWidth - std::min(indent, kLineWidth);
  const size_t per_line = is_row ? std::max<size_t>(room / (format.width() + 2), 1) : 1;
  const std::string line_break =
      std::string(is_row ? 1 : tensor.dim() - 1, '\n') + std::string(indent + 1, ' ');
  std::string text = "[";
  size_t written = 0;
  for (const int64_t i : shown_positions(tensor.size(0), summarise)) {
    if (written > 0) text += written % per_line == 0 ? "," + line_break : ", ";
    ++written;
    if (i == kGap) {
      text += is_row ? " ..." : "...";
    } else {
      text += nested_lists(tensor[i], summarise, format, indent + 1);
    }
  }
  return text + "]";
}

std::string elements_of(const Tensor& tensor) {
  if (tensor.is_meta()) return "...";
  if (tensor.numel() == 0) return "[]";
  const NoGradGuard no_grad;
  const bool summarise = tensor.numel() > kMostShownInFull;
  // Each element that is read from a GPU is a wait, but a large tensor shows only a few.
  const Tensor source = summarise ? tensor : tensor.cpu();
  std::vector<Scalar> shown;
  collect(source, summarise, shown);
  return nested_lists(source, summarise, ElementFormat(shown), kPrefix.size());
}

}  // namespace

std::ostream& operator<<(std::ostream& stream, const Tensor& tensor) {
  if (!tensor.defined()) return stream << "None";
  if (tensor.is_nested()) {
    stream << "nested_tensor([\n";
    for (const Tensor& part : tensor.unbind()) stream << part << ",\n";
    return stream << "])";
  }
  std::string text =
      std::string(kPrefix) + elements_of(tensor.is_quantized() ? dequantize(tensor) : tensor);
  const bool has_values = !tensor.is_meta() && tensor.numel() > 0;
  const ScalarType dtype = tensor.dtype();
  if (!tensor.is_cpu()) text += format_message(", device={}", tensor.device());
  if (!has_values || tensor.numel() > kMostShownInFull) {
    text += format_message(", sizes={}", tensor.sizes());
  }
  const bool evident = dtype == kFloat ||
                       (has_values && (dtype == kLong || dtype == kBool || dtype == kComplexFloat));
  if (!evident) text += format_message(", dtype={}", dtype);
  if (const auto step = tensor.grad_fn()) {
    text += format_message(", grad_fn=<{}>", step->name());
  } else if (tensor.requires_grad()) {
    text += ", requires_grad=True";
  }
  return stream << text << ')';
}

}  // namespace rush
