#pragma once

#include <optional>

#include "core/tensor_spec.h"

namespace rush {

/// Tells where the views of a storage lie once its elements are in another place.
class Relocation {
 public:
  /// `whole` has each element of its storage once, and `place` has the same sizes and dtype.
  Relocation(const TensorBase& whole, const ViewSpec& place);

  /// How many elements stay side by side, in rows that all have this length.
  int64_t row_length() const { return new_strides_[0] == 1 ? sizes_[0] : 1; }
  /// Whether all of them do, so that every view keeps its strides.
  bool is_shift() const { return sizes_.size() == 1 && new_strides_[0] == 1; }

  /// Nothing if the view's elements are no longer evenly spaced.
  std::optional<ViewSpec> of(const TensorBase& view) const;

 private:
  // The fewest axes that describe both places, the innermost of the old one first.
  DimVector sizes_;
  DimVector old_strides_;
  DimVector new_strides_;
  int64_t offset_;
  ScalarType dtype_;
};

}  // namespace rush
