#pragma once

// Operators of your own, and kernels of your own for any operator. See docs/custom-operators.md.
//
//   RUSH_LIBRARY(mine, m) {
//     m.def("scale(Tensor x, float factor=2.0) -> Tensor");
//     m.impl("scale", rush::kCPU, [](const rush::Tensor& x, double factor) { return x * factor; });
//   }

#include <rushlight/detail/boxing.h>

namespace rush {

class Registrations;
class Tensor;

/// Definitions and kernels in one namespace, which last as long as this object. A function may be
/// called from several threads at once. Its signature is checked against the operator's schema.
class Library {
 public:
  /// Several libraries may share a namespace. That of the built-in operators is "aten".
  explicit Library(std::string_view name_space);
  Library(Library&&) noexcept;
  Library& operator=(Library&&) noexcept;
  ~Library();

  /// Defines an operator: "scale(Tensor x, float factor=2.0) -> Tensor".
  Library& def(std::string_view schema);
  /// Also gives it a kernel for all devices.
  template <class Function>
  Library& def(std::string_view schema, Function function) {
    return def(schema).impl(schema.substr(0, schema.find('(')), std::move(function));
  }

  /// Gives an operator ("scale", or "add.Tensor") its kernel for one device, ahead of any that it
  /// had. A kernel for `kMeta` only makes results of the right sizes and dtypes.
  template <class Function>
  Library& impl(std::string_view name, DeviceType device, Function function) {
    return add_kernel(name, device, detail::box_function(std::function(std::move(function))));
  }
  /// Gives it a kernel for each device, other than meta, that has none of its own.
  template <class Function>
  Library& impl(std::string_view name, Function function) {
    return add_kernel(name, std::nullopt, detail::box_function(std::function(std::move(function))));
  }

  /// Implements it for all devices with a function that only calls operators, and never touches
  /// data. A model then plans those calls as part of itself.
  template <class Function>
  Library& composite(std::string_view name, Function function) {
    return add_composite(name, detail::box_function(std::function(std::move(function))));
  }

  /// Gives an operator of your own the function that takes its calls while gradients are recorded.
  /// That usually applies an `autograd::Function`, whose `forward` calls the operator again.
  template <class Function>
  Library& autograd(std::string_view name, Function function) {
    return add_autograd(name, detail::box_function(std::function(std::move(function))));
  }

 private:
  Library& add_autograd(std::string_view name, detail::BoxedFunction function);
  Library& add_kernel(std::string_view name, std::optional<DeviceType> device,
                      detail::BoxedFunction function);
  Library& add_composite(std::string_view name, detail::BoxedFunction function);
  Registrations& registrations();

  std::unique_ptr<Registrations> registrations_;
};

/// Calls any operator by its name: "mine::scale", or "aten::add.Tensor". Trailing arguments that
/// have defaults may be left out. `Result` is a tuple for several results, and `void` for none.
template <class Result = Tensor, class... Arguments>
Result call_operator(std::string_view name, const Arguments&... arguments) {
  detail::BoxedValues values;
  (detail::box(values, arguments), ...);
  detail::call_boxed(name, detail::ResultList<Result>::names(), values);
  if constexpr (detail::kIsTuple<Result>) {
    return detail::ResultList<Result>::unbox_all(values);
  } else if constexpr (!std::is_void_v<Result>) {
    return detail::unbox<Result>(values, 0);
  }
}

/// Loads a shared library for good, and so runs its `RUSH_LIBRARY` blocks. It throws what they do.
void load_library(const std::string& path);

namespace detail {
/// Fills a library that lasts until the process ends.
bool register_static_library(const char* name_space, void (*fill)(Library&));
}  // namespace detail

}  // namespace rush

/// Starts a block that fills the `Library` named `library` when the program or plug-in is loaded.
#define RUSH_LIBRARY(name_space, library)                                           \
  static void rush_fill_##name_space(::rush::Library&);                             \
  [[maybe_unused]] static const bool rush_registered_##name_space =                 \
      ::rush::detail::register_static_library(#name_space, rush_fill_##name_space); \
  static void rush_fill_##name_space(::rush::Library& library)
