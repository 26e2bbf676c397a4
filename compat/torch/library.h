#pragma once

// libtorch's way to define and call operators, over <rushlight/library.h>.

#include <c10/util/Exception.h>
#include <rushlight/library.h>

namespace c10 {

enum class DispatchKey {
  CPU,
  CUDA,
  Meta,
  Autograd,
  AutogradCPU = Autograd,
  CompositeImplicitAutograd,
  CompositeExplicitAutograd = CompositeImplicitAutograd,
};

template <class Signature>
struct TypedOperatorHandle;

template <class Result, class... Arguments>
struct TypedOperatorHandle<Result(Arguments...)> {
  Result call(Arguments... arguments) const { return call_operator<Result>(name, arguments...); }

  std::string name;
};

struct OperatorHandle {
  template <class Signature>
  TypedOperatorHandle<Signature> typed() const {
    return {name};
  }

  std::string name;
};

struct Dispatcher {
  static Dispatcher singleton() { return {}; }

  /// An unknown name is reported by the first call.
  static OperatorHandle findSchemaOrThrow(std::string_view name, std::string_view overload) {
    return {str(name, overload.empty() ? "" : ".", overload)};
  }
};

/// What a `TORCH_LIBRARY` block fills: a `rush::Library`, and the key of the block's kernels.
class LibraryBlock {
 public:
  LibraryBlock(rush::Library& library, DispatchKey key) : library_(library), key_(key) {}

  LibraryBlock& def(std::string_view schema) {
    library_.def(schema);
    return *this;
  }

  /// With a bare name, the schema comes from the function's signature.
  template <class Function>
  LibraryBlock& def(std::string_view schema, Function function) {
    const auto boxed = rush::detail::box_function(std::function(function));
    const bool is_bare = schema.find('(') == std::string_view::npos;
    def(is_bare
            ? str(schema, list(boxed.argument_types, true), " -> ", list(boxed.result_types, false))
            : str(schema));
    return impl(schema.substr(0, schema.find('(')), std::move(function));
  }

  template <class Function>
  LibraryBlock& impl(std::string_view name, Function function) {
    return impl(name, key_, std::move(function));
  }

  template <class Function>
  LibraryBlock& impl(std::string_view name, DispatchKey key, Function function) {
    if (key == DispatchKey::Autograd) {
      library_.autograd(name, std::move(function));
    } else if (key == DispatchKey::CompositeImplicitAutograd) {
      library_.impl(name, std::move(function));
    } else {
      const DeviceType other = key == DispatchKey::CUDA ? kCUDA : kMeta;
      impl(name, key == DispatchKey::CPU ? kCPU : other, std::move(function));
    }
    return *this;
  }

  template <class Function>
  LibraryBlock& impl(std::string_view name, DeviceType device, Function function) {
    library_.impl(name, device, std::move(function));
    return *this;
  }

 private:
  static std::string list(const std::vector<std::string>& types, bool with_names) {
    std::string text;
    for (size_t i = 0; i < types.size(); ++i) {
      text += str(i > 0 ? ", " : "", types[i], with_names ? str(" _", i) : "");
    }
    return '(' + text + ')';
  }

  rush::Library& library_;
  DispatchKey key_;
};

}  // namespace c10

namespace torch {
using Library = c10::LibraryBlock;
}

#define RUSH_COMPAT_PASTE(a, b) a##b
#define RUSH_COMPAT_LIBRARY(name_space, key, block, number)                               \
  static void RUSH_COMPAT_PASTE(rush_fill_, number)(::torch::Library&);                   \
  [[maybe_unused]] static const bool RUSH_COMPAT_PASTE(rush_registered_, number) =        \
      ::rush::detail::register_static_library(#name_space, [](::rush::Library& library) { \
        ::torch::Library keyed(library, ::c10::DispatchKey::key);                         \
        RUSH_COMPAT_PASTE(rush_fill_, number)(keyed);                                     \
      });                                                                                 \
  static void RUSH_COMPAT_PASTE(rush_fill_, number)(::torch::Library & block)

#define TORCH_LIBRARY_IMPL(name_space, key, block) \
  RUSH_COMPAT_LIBRARY(name_space, key, block, __COUNTER__)
#define TORCH_LIBRARY(name_space, block) \
  TORCH_LIBRARY_IMPL(name_space, CompositeImplicitAutograd, block)
#define TORCH_LIBRARY_FRAGMENT TORCH_LIBRARY
#define TORCH_FN(function) (function)
#define TORCH_SELECTIVE_NAME(name) (name)
#define TORCH_SELECTIVE_SCHEMA(schema) (schema)
