#pragma once

// The descriptors of cuDNN's stand-in: bags of attributes, each of which has its documented type.

#include <cudnn.h>

#include <cstring>
#include <map>
#include <vector>

#include "cuda/stand_ins/libraries/library_support.h"

namespace rush::simulator {

struct CudnnDescriptor {
  using Name = cudnnBackendAttributeName_t;

  static CudnnDescriptor& of(cudnnBackendDescriptor_t raw);

  /// The attribute must be set.
  template <class T>
  std::vector<T> all(Name name) const {
    require(values.contains(name), "a required attribute is set");
    const std::vector<char>& bytes = values.at(name);
    // NOLINTNEXTLINE(bugprone-sizeof-expression): an element may be a pointer.
    std::vector<T> elements(bytes.size() / sizeof(T));
    std::memcpy(elements.data(), bytes.data(), bytes.size());
    return elements;
  }
  template <class T>
  T one(Name name) const {
    require(all<T>(name).size() == 1, "an attribute has one element");
    return all<T>(name)[0];
  }
  const CudnnDescriptor& part(Name name, cudnnBackendDescriptorType_t wanted) const;
  const CudnnDescriptor& part(Name name) const;

  cudnnBackendDescriptorType_t kind;
  bool is_final = false;
  std::map<Name, std::vector<char>> values;
  std::map<Name, cudnnBackendAttributeType_t> types;
  /// For an engine or its configuration: which it is, and the operation that it does.
  int engine = -1;
  const CudnnDescriptor* operation = nullptr;
};

}  // namespace rush::simulator
