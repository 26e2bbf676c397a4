"""Operators of your own, and kernels of your own for any operator, as in `torch.library`."""

import functools
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar, overload

from . import _C, ops
from ._infer_schema import infer_schema
from ._operator_autograd import autograd_kernel
from .autograd.grad_mode import no_grad

__all__ = [
    "CustomOpDef",
    "Library",
    "custom_op",
    "define",
    "impl",
    "infer_schema",
    "register_autograd",
    "register_fake",
    "register_kernel",
]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_DeviceTypes = str | Sequence[str] | None

_DEVICE_KEYS = ("CPU", "CUDA", "Meta", "Vulkan")
_COMPOSITE_KEYS = ("CompositeExplicitAutograd", "CompositeImplicitAutograd")


def _close(owned: list[_C.Registrations], defined: list[str]) -> None:
    owned.clear()
    for name in defined:
        ops._forget(name)


class Library:
    """Definitions and kernels in one namespace, which last until it is closed or collected.

    `kind` is "DEF" or "FRAGMENT", or "IMPL" for a library that only registers kernels.
    """

    def __init__(self, ns: str, kind: str, dispatch_key: str = "") -> None:
        if kind not in ("DEF", "FRAGMENT", "IMPL"):
            raise ValueError(f'kind must be "DEF", "FRAGMENT" or "IMPL", but is {kind!r}')
        self.ns, self.kind, self.dispatch_key = ns, kind, dispatch_key
        self._owned = [_C.Registrations(ns)]
        self._defined: list[str] = []
        # It also runs at exit, so that no Python kernel outlives the interpreter.
        self._finalizer = weakref.finalize(self, _close, self._owned, self._defined)

    def define(self, schema: str, alias_analysis: str = "", *, tags: Any = ()) -> str:
        """Defines an operator, and returns its name. The other arguments make no difference."""
        if self.kind == "IMPL":
            raise RuntimeError('an "IMPL" library cannot define operators. Use "FRAGMENT".')
        self._defined.append(self._registrations.define(schema))
        return self._defined[-1].partition("::")[2]

    def impl(
        self,
        op_name: "_Operator",
        fn: Callable[..., Any],
        dispatch_key: str = "",
        *,
        allow_override: bool = True,
    ) -> None:
        """Registers a kernel for "CPU", "Meta" and so on, ahead of any that the operator had."""
        key = dispatch_key or self.dispatch_key or _COMPOSITE_KEYS[0]
        if key in _COMPOSITE_KEYS:
            self._add(op_name, fn, _C.KernelScope.composite)
        elif key in _DEVICE_KEYS:
            self._add(op_name, fn, _C.KernelScope.one_device, key.lower())
        else:
            known = ", ".join(_DEVICE_KEYS + _COMPOSITE_KEYS)
            raise ValueError(f"the dispatch key must be one of {known}, but is {key!r}")

    def close(self) -> None:
        """Removes its kernels and definitions."""
        self._finalizer()

    _destroy = close

    def __enter__(self) -> "Library":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Library({self.ns!r}, {self.kind!r})"

    @property
    def _registrations(self) -> _C.Registrations:
        if not self._owned:
            raise RuntimeError("this library has been closed")
        return self._owned[0]

    def _add(
        self,
        op: "_Operator",
        kernel: Callable[..., Any],
        scope: _C.KernelScope,
        device: str = "cpu",
    ) -> None:
        if not callable(kernel):
            raise TypeError(f"a kernel must be callable, but got this {type(kernel).__name__}")
        self._registrations.add_kernel(_name_of(op), kernel, scope, _C.device(device))


class CustomOpDef:
    """What `custom_op` makes of a function. Calling it calls the operator."""

    def __init__(self, name: str, schema: str) -> None:
        self._name = name
        self._library = Library(_namespace_of(name), "FRAGMENT")
        self._library.define(name + schema)
        self._overload = _overload_named(name)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._overload(*args, **kwargs)

    def name(self) -> str:
        return self._name

    def register_kernel(self, device_types: _DeviceTypes, fn: Any = None, /) -> Any:
        return register_kernel(self, device_types, fn, lib=self._library)

    def register_fake(self, fn: _Function, /) -> _Function:
        register_fake(self, fn, lib=self._library)
        return fn

    def register_autograd(
        self, backward: Callable[..., Any], /, *, setup_context: Callable[..., Any] | None = None
    ) -> None:
        register_autograd(self, backward, setup_context=setup_context, lib=self._library)

    def __repr__(self) -> str:
        return f"<CustomOpDef {self._name}>"


_Operator = str | ops.OpOverload | ops.OpOverloadPacket | CustomOpDef

# For what is registered without a library, by namespace.
_lasting_libraries: dict[str, Library] = {}
_custom_ops: dict[str, CustomOpDef] = {}


def _name_of(op: _Operator) -> str:
    return op if isinstance(op, str) else op.name()


def _namespace_of(name: str) -> str:
    namespace, separator, _ = name.partition("::")
    if not separator:
        raise ValueError(f'an operator is named "namespace::name", but got {name!r}')
    return namespace


def _overload_named(name: str) -> ops.OpOverload:
    packet, _, overload_name = name.partition("::")[2].partition(".")
    return getattr(getattr(getattr(ops, _namespace_of(name)), packet), overload_name or "default")


def _library_for(op: _Operator, lib: Library | None) -> Library:
    namespace = _namespace_of(_name_of(op))
    if lib is None and namespace not in _lasting_libraries:
        _lasting_libraries[namespace] = Library(namespace, "FRAGMENT")
    return lib or _lasting_libraries[namespace]


def _apply(register: Callable[[Any], None], func: Callable[..., Any] | None) -> Any:
    """Registers `func`, or without one returns a decorator that does."""

    def decorator(function: _Function) -> _Function:
        register(function)
        return function

    return decorator if func is None else decorator(func)


def define(qualname: str, schema: str, *, lib: Library | None = None, tags: Any = ()) -> None:
    """As in `define("mine::scale", "(Tensor x, float factor) -> Tensor")`."""
    if not schema.lstrip().startswith("("):
        raise ValueError(f"the schema must start at its arguments, with no name, but is {schema!r}")
    _library_for(qualname, lib).define(qualname + schema)


def impl(
    qualname: str,
    types: str | Sequence[str],
    func: Callable[..., Any] | None = None,
    *,
    lib: Library | None = None,
) -> Any:
    """Registers a kernel for devices such as "cpu", for dispatch keys, or for all ("default")."""
    keys = {key.lower(): key for key in _DEVICE_KEYS} | {"default": _COMPOSITE_KEYS[0]}

    def register(kernel: Callable[..., Any]) -> None:
        for each in [types] if isinstance(types, str) else types:
            _library_for(qualname, lib).impl(qualname, kernel, keys.get(each, each))

    return _apply(register, func)


def register_kernel(
    op: _Operator,
    device_types: _DeviceTypes,
    func: Callable[..., Any] | None = None,
    /,
    *,
    lib: Library | None = None,
) -> Any:
    """Registers a kernel for some devices; with None, for all but meta."""

    def register(kernel: Callable[..., Any]) -> None:
        library = _library_for(op, lib)
        if device_types is None:
            library._add(
                op,
                no_grad()(kernel) if callable(kernel) else kernel,
                _C.KernelScope.devices_with_data,
            )
        for device in [device_types] if isinstance(device_types, str) else device_types or ():
            library._add(op, kernel, _C.KernelScope.one_device, device)

    return _apply(register, func)


def register_fake(
    op: _Operator, func: Callable[..., Any] | None = None, /, *, lib: Library | None = None
) -> Any:
    """Registers what the operator does with meta tensors: make results of the right sizes."""
    return register_kernel(op, "meta", func, lib=lib)


def register_autograd(
    op: _Operator,
    backward: Callable[..., Any],
    /,
    *,
    setup_context: Callable[..., Any] | None = None,
    lib: Library | None = None,
) -> None:
    """Gives an operator of your own a derivative, with the methods of an `autograd.Function`."""
    name = _name_of(op)
    if _namespace_of(name) == "aten":
        raise NotImplementedError(f"the derivative of the built-in {name} cannot be replaced")
    try:
        operator = _overload_named(name)
    except AttributeError as error:
        raise RuntimeError(str(error)) from None
    if "!" in operator._schema:
        raise RuntimeError(f"{name} writes to an argument. Return a new tensor to have gradients.")
    kernel = autograd_kernel(operator, backward, setup_context)
    _library_for(op, lib)._add(op, kernel, _C.KernelScope.autograd)


@overload
def custom_op(
    name: str,
    /,
    *,
    mutates_args: Iterable[str],
    device_types: _DeviceTypes = None,
    schema: str | None = None,
) -> Callable[[Callable[..., Any]], CustomOpDef]: ...
@overload
def custom_op(
    name: str,
    fn: Callable[..., Any],
    /,
    *,
    mutates_args: Iterable[str],
    device_types: _DeviceTypes = None,
    schema: str | None = None,
) -> CustomOpDef: ...
def custom_op(
    name: str,
    fn: Callable[..., Any] | None = None,
    /,
    *,
    mutates_args: Iterable[str],
    device_types: _DeviceTypes = None,
    schema: str | None = None,
) -> Any:
    """Makes an operator of an annotated function. It replaces one made under the same name."""

    def decorator(function: Callable[..., Any]) -> CustomOpDef:
        text = schema or infer_schema(function, mutates_args=mutates_args)
        if name in _custom_ops:
            _custom_ops.pop(name)._library.close()
        definition = _custom_ops[name] = CustomOpDef(name, text)
        definition.register_kernel(device_types, function)
        functools.update_wrapper(definition, function)
        return definition

    return decorator if fn is None else decorator(fn)
