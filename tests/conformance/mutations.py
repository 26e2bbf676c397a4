"""Calls as plain data, and the calls that differ from one in a single argument.

Nothing here needs PyTorch, so recorded calls can be replayed in a process with sanitizers.
"""

import math
from dataclasses import dataclass, replace

import numpy

INT64_MIN, INT64_MAX = -(2**63), 2**63 - 1
HUGE = (2**31, 2**32 + 1, 2**62, INT64_MAX, INT64_MIN)
DTYPES = ("float32", "float64", "bfloat16", "complex64", "int64", "int32", "uint8", "bool")
RARE_DTYPES = ("float16", "int8", "uint64", "float8_e4m3fn", "complex128")
FORMATS = ("contiguous_format", "channels_last", "channels_last_3d", "preserve_format")


@dataclass(frozen=True)
class Named:
    """A dtype, layout or memory format, which has the same name in both libraries."""

    name: str

    def __repr__(self):
        return self.name


@dataclass(frozen=True)
class Operand:
    values: numpy.ndarray
    dtype: str
    # If given, the values are expanded to it.
    shape: tuple | None = None
    is_transposed: bool = False

    def __repr__(self):
        layout = "/expanded" if self.shape else "/transposed" * self.is_transposed
        shown = self.values.ravel().tolist() if 0 < self.values.size <= 4 else ""
        return f"{self.dtype}{list(self.shape or self.values.shape)}{layout}{shown or ''}"


@dataclass(frozen=True)
class Argument:
    name: str
    type: str
    is_keyword: bool
    value: object


@dataclass(frozen=True)
class Call:
    overload: str
    arguments: tuple
    # The argument that was changed, and how.
    change: str = ""
    # PyTorch is no oracle for huge numbers: it crashes, hangs or wraps around.
    is_mild: bool = True

    def __str__(self):
        words = ", ".join(f"{each.name}={each.value!r}" for each in self.arguments)
        return f"{self.overload} [{self.change}] ({words})"

    def built_in(self, library):
        """The arguments and keywords for `library`, torch or rushlight."""
        built = [(each, _build(each.value, library)) for each in self.arguments]
        return (
            [value for each, value in built if not each.is_keyword],
            {each.name: value for each, value in built if each.is_keyword},
        )


def _build(value, library):
    if isinstance(value, list):
        return [_build(item, library) for item in value]
    if isinstance(value, Named):
        return getattr(library, value.name)
    if not isinstance(value, Operand):
        return value
    aten = library.ops.aten
    values = value.values.T if value.is_transposed else value.values
    tensor = aten.empty.memory_format(values.shape, dtype=getattr(library, value.dtype))
    if values.size:
        aten.copy_.default(tensor, library.from_dlpack(numpy.array(values, order="C")))
    if value.is_transposed:
        tensor = aten.permute.default(tensor, list(reversed(range(values.ndim))))
    return aten.expand.default(tensor, value.shape) if value.shape else tensor


def _integers(value):
    for other in sorted({0, 1, -1, -2, value - 1, value + 1, 7, -7} - {value}):
        yield str(other), other, True
    for other in HUGE:
        yield str(other), other, False


def _floats():
    for other in (0.0, -1.5, 0.5, 2.5, math.nan, math.inf, -math.inf):
        yield str(other), other, True
    for other in (1e-300, 1e18, -1e300):
        yield str(other), other, False


def _numbers():
    yield from _floats()
    yield from (("0", 0, True), ("-1", -1, True), ("True", True, True), ("1j", 1j, True))
    yield from ((str(other), other, False) for other in (2**62, INT64_MAX, INT64_MIN))


def _reshaped(operand):
    values = operand.values
    shape = values.shape
    shapes = {"0-d": (), "empty": (0,), "leading 1": (1, *shape), "trailing 2": (*shape, 2)}
    shapes |= {"no first dimension": shape[1:], "no last dimension": shape[:-1]}
    for dim, size in enumerate(shape):
        for name, other in {"0": 0, "1": 1, "-1": max(size - 1, 0), "+1": size + 1}.items():
            shapes[f"size {dim} {name}"] = (*shape[:dim], other, *shape[dim + 1 :])
    seen = {shape}
    for name, other in shapes.items():
        if other not in seen:
            seen.add(other)
            yield name, replace(operand, values=numpy.resize(values, other)), True
    if values.size > 1:
        first = values[(slice(1),) * values.ndim]
        yield "expanded", replace(operand, values=first, shape=shape), True
    if values.ndim > 1:
        yield "transposed", replace(operand, is_transposed=True), True
        hollow = numpy.resize(values, (0, *shape[1:-1], 1))
        vast = (*hollow.shape[:-1], 2**40)
        yield "empty but vast", replace(operand, values=hollow, shape=vast), False


def _with_wrong_element(operand):
    if operand.values.size == 0 or operand.dtype == "bool":
        return
    if operand.values.dtype.kind == "i":
        mild, wild = (0, -1, -50, int(operand.values.max()) + 1, 50), HUGE
    else:
        mild, wild = (), (math.nan, math.inf, -math.inf, -1.0, 0.0, 1e30, -1e30)
    for element in (*mild, *wild):
        values = operand.values.copy()
        values.flat[values.size // 2] = element
        yield f"element {element}", replace(operand, values=values), element in mild


def _tensors(operand):
    yield from _reshaped(operand)
    yield from _with_wrong_element(operand)
    # Each library may make what it likes of a number that a dtype cannot hold.
    fitting = numpy.nan_to_num(numpy.abs(operand.values).clip(0, 100))
    for dtype in (*DTYPES, *RARE_DTYPES):
        if dtype != operand.dtype:
            yield dtype, Operand(fitting, dtype), dtype in DTYPES


def _lists(items, item_type):
    filler = items[-1] if items else _EXAMPLES.get(item_type)
    yield "longer", [*items, filler], True
    if not items:
        return
    yield "none", [], True
    yield "shorter", items[:-1], True
    yield "repeats", [items[0]] * len(items), True
    yield "very long", items * 65, False
    if item_type == "int":
        yield from ((f"all {other}", [other] * len(items), False) for other in HUGE)
    for place in sorted({0, len(items) - 1}):
        for name, other, is_mild in _others(items[place], item_type):
            yield f"item {place} {name}", [*items[:place], other, *items[place + 1 :]], is_mild


# What is given in place of None.
_EXAMPLES = {
    "int": 1,
    "float": 0.5,
    "number": 2,
    "bool": True,
    "str": "",
    "List[int]": [1],
    "List[float]": [0.5],
    "ScalarType": Named("float32"),
    "MemoryFormat": Named("contiguous_format"),
    "Tensor": Operand(numpy.ones(2), "float32"),
}


def _others(value, kind):
    """Yields what was changed, the new value, and whether that is mild."""
    if kind.startswith("Optional["):
        kind = kind[len("Optional[") : -1]
        if value is not None:
            yield "None", None, True
        elif kind in _EXAMPLES:
            value = _EXAMPLES[kind]
            yield "given", value, True
    if isinstance(value, list):
        yield from _lists(value, kind[len("List[") : -1])
    elif isinstance(value, Operand):
        yield from _tensors(value)
    elif value is None:
        return
    elif kind == "bool":
        yield "flipped", not value, True
    elif kind == "int":
        yield from _integers(value)
    elif kind in ("float", "number", "Tensor"):
        yield from _floats() if kind == "float" else _numbers()
    elif kind == "str":
        yield from (("unknown", "unknown", True), ("blank", "", True))
    elif kind == "ScalarType":
        yield from ((name, Named(name), name in DTYPES) for name in (*DTYPES, *RARE_DTYPES))
    elif kind == "MemoryFormat":
        yield from ((name, Named(name), True) for name in FORMATS)


def mutations_of(call):
    for place, argument in enumerate(call.arguments):
        if argument.name == "pin_memory":
            continue
        for name, value, is_mild in _others(argument.value, argument.type):
            arguments = list(call.arguments)
            arguments[place] = replace(argument, value=value)
            yield Call(call.overload, tuple(arguments), f"{argument.name}: {name}", is_mild)
