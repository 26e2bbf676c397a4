"""Makes one ATen call in both libraries, and compares all that it returns, raises and writes."""

import functools
from dataclasses import dataclass, field

import rushlight
import torch

from devices import tested_device

from .closeness import differs_by_rounding, is_close, is_inexact
from .gpu_calls import GPUS, finished_on
from .invariants import CANONICAL_FORMS
from .mirror import Mirror, Missing, leaves, short_name, to_torch

# What these return is undefined.
UNINITIALISED = {
    "empty",
    "empty_like",
    "empty_permuted",
    "empty_strided",
    "new_empty",
    "new_empty_strided",
    "resize_",
    "resize_as_",
}


OUR_ERRORS = {torch.linalg.LinAlgError: rushlight.LinAlgError}


class Mismatch(AssertionError):
    pass


@dataclass
class Comparison:
    """How to compare calls, and what has been seen of them."""

    device: str = field(default_factory=tested_device)
    # (rtol, atol) by dtype, where PyTorch's own tests allow more than `assert_close` does.
    tolerances: dict = field(default_factory=dict)
    reached: set = field(default_factory=set)
    # Results that miss the tolerance, but only by rounding.
    roundings: int = 0
    # The latest error that both libraries raised.
    last_error: Exception | None = None

    def call(self, overload, /, *args, **kwargs):
        """Returns or raises what PyTorch does, unless Rushlight's side is missing or differs."""
        call = _Call(self, overload, args, kwargs)
        self.reached.add(overload.name())
        try:
            return call.run()
        except Mismatch as mismatch:
            raise Mismatch(f"{call.text}: {mismatch}") from None


def assert_same_call(overload, /, *args, **kwargs):
    """For direct tests of a call that must succeed. Returns PyTorch's result."""
    return Comparison().call(overload, *args, **kwargs)


def assert_same_refusal(error, overload, /, *args, **kwargs):
    """For direct tests of a call that both libraries must refuse with `error`."""
    try:
        Comparison().call(overload, *args, **kwargs)
    except error:
        return
    raise AssertionError(f"both libraries accepted the call of {overload.name()}")


def our_overload(overload):
    try:
        namespace = getattr(rushlight.ops, overload.namespace)
        return getattr(getattr(namespace, overload._opname), overload._overloadname)
    except AttributeError:
        raise Missing(overload.name()) from None


def describe(value):
    if isinstance(value, torch.Tensor):
        strides = "" if value.is_contiguous() else "/" + describe(value.stride())
        return short_name(value.dtype) + describe(value.shape) + strides
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(describe, value)) + "]"
    return repr(value)


def describe_call(overload, args, kwargs):
    words = [*map(describe, args), *(f"{k}={describe(v)}" for k, v in kwargs.items())]
    return f"{overload.name().removeprefix('aten::')}({', '.join(words)})"


def expect(ours, theirs, what):
    if ours != theirs:
        raise Mismatch(f"{what} {ours}, but PyTorch's {theirs}")


def _outcome(function, args, kwargs):
    try:
        return function(*args, **kwargs), None
    except Exception as error:
        return None, error


def first_line(error):
    return f"{type(error).__name__}({str(error).partition(chr(10))[0][:160]!r})"


def _strides_in_use(tensor):
    """The stride of a dimension of size 1, or of an empty tensor, addresses nothing."""
    if 0 in tensor.shape:
        return []
    return [stride for size, stride in zip(tensor.shape, tensor.stride(), strict=True) if size > 1]


def _storage_address(tensor, element_size):
    return tensor.data_ptr() - tensor.storage_offset() * element_size


class _Call:
    def __init__(self, comparison, overload, args, kwargs):
        self.comparison, self.overload = comparison, overload
        self.args, self.kwargs = args, kwargs
        self.ours = our_overload(overload)
        self.mirror = Mirror((args, kwargs), comparison.device)
        self.canonical_form = CANONICAL_FORMS.get(overload._opname)
        self.has_data = comparison.device != "meta"
        self.text = describe_call(overload, args, kwargs)

    def run(self):
        is_random = torch.Tag.nondeterministic_seeded in self.overload.tags
        state = torch.get_rng_state() if is_random else None
        expected, their_error = _outcome(self.overload, self.args, self.kwargs)
        self.values_are_fixed = (
            self.has_data
            and self.overload._opname not in UNINITIALISED
            and (not is_random or state.equal(torch.get_rng_state()))
        )
        args, kwargs = self.mirror.ours((self.args, self.kwargs))
        if "device" in (argument.name for argument in self.overload._schema.arguments):
            self._choose_device(args, kwargs)
        actual, our_error = _outcome(self._call_ours, args, kwargs)

        if their_error is not None:
            self._compare_errors(our_error, their_error)
            self.comparison.last_error = their_error
            raise their_error
        for result in leaves(expected):
            if isinstance(result, torch.Tensor) and not hasattr(
                rushlight, short_name(result.dtype)
            ):
                raise Missing(short_name(result.dtype))
        if our_error is None:
            self._compare_results(actual, expected)
            self._compare_storages()
        elif self.has_data or not isinstance(our_error, NotImplementedError):
            raise Mismatch(f"raised {first_line(our_error)}")
        return expected

    def _call_ours(self, /, *args, **kwargs):
        with finished_on(self.comparison.device, [self.overload._opname], (self.args, self.kwargs)):
            return self.ours(*args, **kwargs)

    def _choose_device(self, args, kwargs):
        names = [argument.name for argument in self.overload._schema.arguments]
        if not self.mirror.tensors and names.index("device") >= len(args):
            kwargs["device"] = kwargs.get("device") or self.comparison.device

    def _compare_errors(self, ours, theirs):
        # PyTorch lacking a kernel is no reason for us to refuse.
        lacks_kernel = isinstance(theirs, NotImplementedError) or "not implemented for" in str(
            theirs
        )
        if ours is None and self.has_data and not lacks_kernel:
            raise Mismatch(f"succeeded, but PyTorch raised {first_line(theirs)}")
        wanted = RuntimeError if lacks_kernel else OUR_ERRORS.get(type(theirs), type(theirs))
        if ours is not None and not isinstance(ours, wanted):
            raise Mismatch(f"raised {first_line(ours)}, but PyTorch {first_line(theirs)}")

    def _compare_results(self, actual, expected):
        actual, expected = leaves(actual), leaves(expected)
        expect(len(actual), len(expected), "the number of results is")
        for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
            try:
                if isinstance(theirs, torch.Tensor):
                    self._compare_tensors(ours, theirs, index)
                else:
                    expect(repr(ours), repr(theirs), "the result is")
            except Mismatch as mismatch:
                prefix = f"result {index}: " if len(actual) > 1 else ""
                raise Mismatch(f"{prefix}{mismatch}") from None
        if self.values_are_fixed and self.canonical_form:
            ours = self._canonical([to_torch(tensor) for tensor in actual])
            for index, pair in enumerate(zip(ours, self._canonical(expected), strict=True)):
                expect(pair[0].shape, pair[1].shape, "the sizes of an invariant are")
                self._compare_values(*pair, ("invariant", index))

    def _canonical(self, results, arguments=None):
        """Results that are not unique, in a form that is."""
        args, kwargs = arguments or self.mirror.as_first_given((self.args, self.kwargs))
        declared = self.overload._schema.arguments
        named = {each.name: each.default_value for each in declared}
        named |= dict(zip(named, args, strict=False)) | kwargs
        return self.canonical_form(results, named)

    def _compare_tensors(self, ours, theirs, index):
        expect(type(ours).__name__, "Tensor", "the type is")
        expect(short_name(ours.dtype), short_name(theirs.dtype), "the dtype is")
        expect(ours.shape, tuple(theirs.shape), "the sizes are")
        is_view = self._compare_aliasing(ours, theirs)
        if is_view:
            expect(ours.storage_offset(), theirs.storage_offset(), "the offset is")
        if self.values_are_fixed and self._breaks_ties_freely(theirs, index):
            self._compare_choices(to_torch(ours), theirs)
        elif self.values_are_fixed and not self.canonical_form:
            self._compare_values(to_torch(ours), theirs, index)
        self._compare_strides(ours, theirs, is_view)

    def _compare_strides(self, ours, theirs, is_view):
        """An exported graph's `view` calls rely on the strides that PyTorch gave."""
        outs = [
            self._argument(each.name) for each in self.overload._schema.arguments if each.is_out
        ]
        if any(theirs is out for out in outs):
            return  # These are the caller's to choose, though PyTorch at times changes them.
        # Gaps in a new tensor serve nobody: only the order of dimensions counts.
        model = theirs if is_view else torch.empty_like(theirs)
        if _strides_in_use(ours) not in (_strides_in_use(theirs), _strides_in_use(model)):
            raise Mismatch(f"the strides are {ours.stride()}, but PyTorch's {theirs.stride()}")

    def _argument(self, name):
        for place, argument in enumerate(self.overload._schema.arguments):
            if argument.name == name:
                given = self.args[place : place + 1]
                return given[0] if given else self.kwargs.get(name, argument.default_value)
        return None

    def _breaks_ties_freely(self, result, index):
        places = {"argsort": 0, "sort": 1, "topk": 1}
        if self.comparison.device in GPUS:  # PyTorch's own devices differ in these too.
            places |= dict.fromkeys(["kthvalue", "median", "mode", "nanmedian"], 1)
        is_indices = index == places.get(self.overload._opname)
        return is_indices and result.numel() > 0 and not self._argument("stable")

    def _compare_choices(self, actual, expected):
        """Indices of equal elements may come in any order, but none twice."""
        source, dim = self.args[0], self._argument("dim")
        if actual.dim() < source.dim():
            actual, expected = actual.unsqueeze(dim), expected.unsqueeze(dim)
        if actual.dim() > 0 and (actual.sort(dim).values.diff(dim=dim) == 0).any():
            raise Mismatch("an index occurs twice")
        ours, theirs = source.gather(dim, actual), source.gather(dim, expected)
        if not ((ours == theirs) | (ours.isnan() & theirs.isnan())).all():
            raise Mismatch("the indices point to other values than PyTorch's")

    def _compare_aliasing(self, ours, theirs):
        is_view = False
        for argument in self.mirror.tensors:
            twin = self.mirror.ours(argument)
            if theirs is argument and self.overload._schema.is_mutable and ours is not twin:
                raise Mismatch("did not return the tensor that it wrote")
            if theirs.numel() == 0 or argument.numel() == 0:
                continue
            shared = torch._C._is_alias_of(theirs, argument)
            is_view |= shared
            if self.has_data:
                address = _storage_address(ours, theirs.element_size())
                we_share = address == _storage_address(twin, argument.element_size())
                expect(we_share, shared, "sharing memory with an argument is")
        return is_view

    def _compare_storages(self):
        """Finds writes to an input, and writes beside an output's elements."""
        if not self.values_are_fixed:
            return
        for key, (theirs, first, ours) in self.mirror.storages.items():
            actual = to_torch(ours)
            if actual.view(torch.uint8).equal(theirs.view(torch.uint8)):
                continue
            wrong = self._wrong_places(actual, theirs, key, self._returned_places(theirs))
            if wrong.any():
                at = int(wrong.nonzero()[0])
                raise Mismatch(
                    f"element {at} of an argument's storage went from {first[at].item()} to "
                    f"{actual[at].item()}, but in PyTorch to {theirs[at].item()}"
                )

    def _returned_places(self, storage):
        """What is both written and returned has been compared as a result."""
        if not self.overload._schema.returns:
            return None
        places = torch.zeros(storage.untyped_storage().nbytes(), dtype=torch.bool)
        written = [each.name for each in self.overload._schema.arguments if each.is_write]
        for tensor in leaves([self._argument(name) for name in written]):
            if tensor is not None and torch._C._is_alias_of(tensor, storage):
                places.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset()).fill_(1)
        return places[: len(storage)]

    @functools.cached_property
    def _in_wider_type(self):
        """PyTorch's results, and its storages after the call; None if it has no such kernel."""
        (args, kwargs), storages = self.mirror.widened((self.args, self.kwargs))
        results, error = _outcome(self.overload, args, kwargs)
        if error:
            return None
        if not self.canonical_form:
            return dict(enumerate(leaves(results))) | storages
        invariants = self._canonical(leaves(results), (args, kwargs))
        return {("invariant", index): each for index, each in enumerate(invariants)} | storages

    def _wrong_places(self, actual, expected, key, excused=None):
        """`key` names a result, an invariant or a storage."""
        wrong = ~is_close(actual, expected, self.comparison.tolerances)
        if excused is not None:
            wrong &= ~excused
        if wrong.any() and is_inexact(actual.dtype) and self._in_wider_type:
            exact = self._in_wider_type[key]
            if exact.shape == actual.shape:
                wrong &= ~differs_by_rounding(actual, expected, exact, self.overload._opname)
                self.comparison.roundings += not wrong.any()
        return wrong

    def _compare_values(self, actual, expected, index):
        if actual.dtype == torch.complex32:  # PyTorch cannot compare these.
            actual, expected = torch.view_as_real(actual), torch.view_as_real(expected)
        if actual.equal(expected):
            return
        wrong = self._wrong_places(actual, expected, index)
        if not wrong.any():
            return
        at = tuple(wrong.nonzero()[0].tolist())
        inputs = [
            tensor.expand(actual.shape)[at].item()
            for tensor in leaves(self.mirror.widened(self.args)[0])
            if isinstance(tensor, torch.Tensor) and torch.Tag.pointwise in self.overload.tags
        ]
        raise Mismatch(
            f"{int(wrong.sum())} of {wrong.numel()} values differ; at {list(at)} ours is "
            f"{actual[at].item()}, PyTorch's {expected[at].item()}"
            + (f", for inputs {inputs}" if inputs else "")
        )
