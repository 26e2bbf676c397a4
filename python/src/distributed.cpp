#include "distributed.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <rushlight/distributed/symmetric_memory.h>
#include <rushlight/distributed/usage.h>

#include "core/check.h"
#include "lock.h"
#include "values.h"

namespace rush::python {
namespace {

using namespace distributed;
using WithoutLock = nb::call_guard<Unlocked>;

// How Python passes what C++ takes as a `T`.
template <class T>
struct Passed {
  using Type = T;
  static T convert(T value) { return value; }
};

template <>
struct Passed<Tensor> {
  using Type = nb::handle;
  static Tensor convert(nb::handle object) {
    if (object.is_none()) return {};
    check<TypeError>(is_tensor(object), "expected a tensor, but got this {}", type_name_of(object));
    // PyTorch exports no tensor that requires gradients.
    const bool must_detach = !is_our_tensor(object) && nb::hasattr(object, "detach");
    return Tensor(to_tensor(must_detach ? object.attr("detach")() : nb::borrow(object)));
  }
};

template <>
struct Passed<TensorList> {
  using Type = nb::handle;
  static std::vector<Tensor> convert(nb::handle list) {
    check<TypeError>(is_list_or_tuple(list), "expected a list of tensors, but got this {}",
                     type_name_of(list));
    std::vector<Tensor> tensors;
    for (const nb::handle item : list) tensors.push_back(Passed<Tensor>::convert(item));
    return tensors;
  }
};

template <>
struct Passed<IntArrayRef> : Passed<std::vector<int64_t>> {};

template <class Result>
nb::object returned(Result result) {
  if constexpr (std::is_same_v<Result, Tensor>) {
    return to_python(TensorBase(result));
  } else {
    return nb::cast(std::move(result));
  }
}

// The function takes its arguments by position, and runs without the interpreter's lock.
template <class Result, class... Parameters>
void bind(nb::module_& module, const char* name, Result (*function)(Parameters...)) {
  const auto call = [function](typename Passed<std::decay_t<Parameters>>::Type... given) {
    const std::tuple arguments{Passed<std::decay_t<Parameters>>::convert(std::move(given))...};
    if constexpr (std::is_void_v<Result>) {
      run_unlocked([&] { return std::apply(function, arguments), true; });
    } else {
      return returned(run_unlocked([&] { return std::apply(function, arguments); }));
    }
  };
  module.def(name, call, (static_cast<void>(sizeof(Parameters)), nb::arg().none())...);
}

void init(const std::string& backend, std::optional<int> rank, std::optional<int> world_size,
          int64_t timeout_ms) {
  init_process_group(backend, {rank, world_size, std::chrono::milliseconds(timeout_ms)});
}

Tensor symmetric_empty(IntArrayRef sizes, const Tensor& model, const OptionalGroup& group) {
  return symmetric_memory::empty(sizes, model.options(), group);
}

void bind_classes(nb::module_& module) {
  using enum ReduceOp;
  nb::enum_<ReduceOp> ops(module, "ReduceOp");
  ops.value("SUM", SUM).value("AVG", AVG).value("PRODUCT", PRODUCT).value("MIN", MIN);
  ops.value("MAX", MAX).value("BAND", BAND).value("BOR", BOR).value("BXOR", BXOR);
  nb::class_<ProcessGroup>(module, "ProcessGroup", "Some ranks. `new_group` makes one that works.")
      .def(nb::init<int, int>(), nb::arg("rank") = 0, nb::arg("world_size") = 1)
      .def("rank", &ProcessGroup::rank)
      .def("size", &ProcessGroup::size)
      .def("__eq__", &ProcessGroup::operator==, nb::is_operator())
      .def("__hash__", &ProcessGroup::size);
  nb::class_<Work>(module, "Work", "A call that may still be under way.")
      .def("is_completed", &Work::is_completed, WithoutLock())
      .def(
          "wait", [](const Work& self) { return self.wait(), true; }, WithoutLock())
      .def("source_rank", &Work::source_rank, WithoutLock());
  nb::class_<CallOptions>(module, "CallOptions")
      .def(nb::init<OptionalGroup, bool>(), nb::arg().none(), nb::arg());
  nb::class_<MessageOptions>(module, "MessageOptions")
      .def(nb::init<OptionalGroup, int>(), nb::arg().none(), nb::arg());
  nb::class_<Traffic>(module, "Traffic")
      .def_ro("calls", &Traffic::calls)
      .def_ro("bytes_sent", &Traffic::bytes_sent)
      .def_ro("bytes_received", &Traffic::bytes_received);
}

void bind_groups(nb::module_& module) {
  bind(module, "init_process_group", init);
  bind(module, "destroy_process_group", destroy_process_group);
  bind(module, "is_initialized", is_initialized);
  bind(module, "is_mpi_available", is_mpi_available);
  bind(module, "is_nccl_available", is_nccl_available);
  bind(module, "get_backend", get_backend);
  bind(module, "world", world);
  bind(module, "new_group", new_group);
  bind(module, "get_rank", get_rank);
  bind(module, "get_world_size", get_world_size);
  bind(module, "get_local_rank", get_local_rank);
  bind(module, "get_process_group_ranks", get_process_group_ranks);
  bind(module, "get_group_rank", get_group_rank);
  bind(module, "get_global_rank", get_global_rank);
  bind(module, "traffic", traffic);
  bind(module, "reset_traffic", reset_traffic);
}

void bind_collectives(nb::module_& module) {
  bind(module, "all_reduce", all_reduce);
  bind(module, "reduce", distributed::reduce);
  bind(module, "broadcast", broadcast);
  bind(module, "barrier", barrier);
  bind(module, "all_gather", all_gather);
  bind(module, "all_gather_into_tensor", all_gather_into_tensor);
  bind(module, "reduce_scatter", reduce_scatter);
  bind(module, "reduce_scatter_tensor", reduce_scatter_tensor);
  bind(module, "gather", distributed::gather);
  bind(module, "scatter", distributed::scatter);
  bind(module, "all_to_all", all_to_all);
  bind(module, "all_to_all_single", all_to_all_single);
  bind(module, "send", distributed::send);
  bind(module, "isend", isend);
  bind(module, "recv", distributed::recv);
  bind(module, "irecv", irecv);
  bind(module, "symmetric_empty", symmetric_empty);
  bind(module, "symmetric_buffer", symmetric_memory::get_buffer);
  bind(module, "symmetric_barrier", symmetric_memory::barrier);
  bind(module, "symmetric_reduce", symmetric_memory::reduce);
  bind(module, "one_shot_all_reduce", symmetric_memory::one_shot_all_reduce);
}

}  // namespace

void bind_distributed(nb::module_& module) {
  nb::module_ inner = module.def_submodule("distributed");
  bind_classes(inner);
  bind_groups(inner);
  bind_collectives(inner);
}

}  // namespace rush::python
