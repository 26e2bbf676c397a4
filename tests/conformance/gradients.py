"""Differentiates one call with Rushlight, and checks that against PyTorch or finite differences."""

import functools

import rushlight
import torch
from rushlight.autograd.gradcheck import GradcheckError

from devices import tested_device

from .closeness import gradient_differs_by_rounding, is_close
from .compare import Mismatch, expect, first_line
from .gpu_calls import finished_on
from .mirror import Mirror, leaves, short_name, to_rushlight, to_torch
from .program import Program


class Refused(Exception):
    """PyTorch gives no gradients to compare with."""


class DrawsOtherNumbers(Refused):
    pass


def _replace_tensors(value, replace):
    """Unlike `map_leaves` it keeps tuples, which as subscripts mean something else than lists."""
    if isinstance(value, dict):
        return {key: _replace_tensors(item, replace) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(_replace_tensors(item, replace) for item in value)
    return replace(value) if isinstance(value, torch.Tensor) else value


def _tensors_in(results):
    return [each for each in leaves(results) if isinstance(each, torch.Tensor)]


def _gradients(library, results, inputs, seeds, create_graph=False):
    """With zeros for None, as either library may leave out a gradient that is zero."""
    results = [result for result in results if result.requires_grad]
    inputs = [each for each in inputs if each.requires_grad]
    if not results or not inputs:
        return []
    return library.autograd.grad(results, inputs, seeds, None, create_graph, materialize_grads=True)


def _overloads_behind(tensors):
    seen, waiting = set(), [tensor.grad_fn for tensor in tensors]
    while waiting:
        if (node := waiting.pop()) is not None and node not in seen:
            seen.add(node)
            waiting += [following for following, _ in node.next_functions]
    return {node._overload for node in seen} - {None}


class DifferentiableCall:
    """`function(*args, **kwargs)` of PyTorch, to differentiate for the tensors that require it."""

    def __init__(self, function, args, kwargs, device=None):
        self._function, self._arguments = function, (args, kwargs)
        self._tensors = list({id(each): each for each in _tensors_in((args, kwargs))}.values())
        self._detached = [tensor.detach() for tensor in self._tensors]
        self._mirror = Mirror(self._detached, device or tested_device())
        self.has_inputs = any(tensor.requires_grad for tensor in self._tensors)

    def _call(self, *inputs):
        places = {id(tensor): each for tensor, each in zip(self._tensors, inputs, strict=True)}
        args, kwargs = _replace_tensors(self._arguments, lambda tensor: places[id(tensor)])
        return self._function(*args, **kwargs)

    def _as_leaves(self, copies):
        pairs = zip(copies, self._tensors, strict=True)
        return [copy.detach().requires_grad_(tensor.requires_grad) for copy, tensor in pairs]

    @functools.cached_property
    def _program(self):
        with torch.inference_mode():
            inputs = self._as_leaves(self._mirror.as_first_given(self._detached))
        return Program(self._call, inputs, self._mirror.device)

    def _in_pytorch(self, copies, seeds=None):
        """Its results, their gradients, and those of the inputs."""
        inputs = self._as_leaves(copies)
        # The recording that follows must draw the same numbers.
        state = torch.get_rng_state()
        try:
            results = _tensors_in(self._call(*inputs))
            wanted = [each for each in results if each.requires_grad]
            if seeds is None:
                draw = functools.partial(torch.randn, generator=torch.Generator().manual_seed(0))
                wide = [torch.promote_types(each.dtype, torch.float32) for each in wanted]
                seeds = [draw(each.shape, dtype=d) for each, d in zip(wanted, wide, strict=True)]
            seeds = [seed.to(each.dtype) for seed, each in zip(seeds, wanted, strict=True)]
            return results, seeds, _gradients(torch, results, inputs, seeds)
        except Exception as error:
            raise Refused(first_line(error)) from error
        finally:
            torch.set_rng_state(state)

    def _checked(self, check):
        program = self._program
        if program.draws_numbers and self._mirror.device != "cpu":
            raise DrawsOtherNumbers("only the CPU draws the random numbers that PyTorch did")
        try:
            with finished_on(
                self._mirror.device, program.names, (self._detached, program.constants)
            ):
                return check(program)
        except (Mismatch, GradcheckError) as mismatch:
            raise Mismatch(f"{program}: {mismatch}") from mismatch
        except Exception as error:
            raise Mismatch(f"{program}: raised {first_line(error)}") from error

    def compare_with_pytorch(self, tolerances):
        """Returns whether some gradient differs by rounding. Any other difference is raised."""
        theirs, seeds, expected = self._in_pytorch(self._mirror.as_first_given(self._detached))

        @functools.cache
        def in_wider_type():
            try:
                return self._in_pytorch(self._mirror.widened(self._detached)[0], seeds)[2]
            except Refused:
                return expected

        def check(program):
            inputs = self._as_leaves(self._mirror.ours(self._detached))
            ours = program(*inputs)
            flags = ([each.requires_grad for each in side] for side in (ours, theirs))
            expect(*flags, "requires_grad of the results is")
            our_seeds = [to_rushlight(seed, self._mirror.device) for seed in seeds]
            actual = _gradients(rushlight, ours, inputs, our_seeds)
            is_rounded = False
            for index, pair in enumerate(zip(map(to_torch, actual), expected, strict=True)):
                if _wrong_places(*pair, index, tolerances).any():
                    exact = in_wider_type()[index]
                    _require_rounding(*pair, exact, index, tolerances)
                    is_rounded = True
            return is_rounded

        return self._checked(check)

    def check_finite_differences(self, order):
        """Up to that order. Returns the overloads whose derivatives were checked."""
        self._in_pytorch([each.clone() for each in self._detached])

        def check(program):
            if not self.has_inputs:
                return set()
            # Each input needs memory of its own, to be moved alone.
            inputs = self._as_leaves([each.clone() for each in self._mirror.ours(self._detached)])
            results = [each for each in program(*inputs) if each.requires_grad]
            rushlight.autograd.gradcheck(program, inputs, fast_mode=True)
            if order == 1:
                return _overloads_behind(results)
            rushlight.autograd.gradgradcheck(program, inputs, fast_mode=True)
            seeds = [rushlight.ones_like(each, requires_grad=True) for each in results]
            return _overloads_behind(
                [*results, *_gradients(rushlight, results, inputs, seeds, True)]
            )

        try:
            return self._checked(check)
        except Mismatch as mismatch:
            if isinstance(mismatch.__cause__, GradcheckError):
                for each in range(1, order + 1):
                    self._require_smoothness(each)
            raise

    def _require_smoothness(self, order):
        """At a kink, or across a cast to float32, PyTorch's gradients fail the check as well."""
        check = torch.autograd.gradcheck if order == 1 else torch.autograd.gradgradcheck
        inputs = self._as_leaves([each.clone() for each in self._detached])
        options = {"fast_mode": True, "check_undefined_grad": False, "raise_exception": False}
        try:
            is_smooth = check(
                lambda *each: tuple(_tensors_in(self._call(*each))), inputs, **options
            )
        except RuntimeError as error:
            raise Refused(first_line(error)) from error
        if not is_smooth:
            raise Refused("finite differences do not confirm PyTorch's gradients either")


def _wrong_places(actual, expected, index, tolerances):
    expect(
        short_name(actual.dtype), short_name(expected.dtype), f"the dtype of gradient {index} is"
    )
    expect(tuple(actual.shape), tuple(expected.shape), f"the sizes of gradient {index} are")
    return ~is_close(actual, expected, tolerances)


def _require_rounding(actual, expected, exact, index, tolerances):
    wrong = _wrong_places(actual, expected, index, tolerances)
    wrong &= ~gradient_differs_by_rounding(actual, expected, exact)
    if wrong.any():
        at = tuple(wrong.nonzero()[0].tolist())
        raise Mismatch(
            f"gradient {index}: {int(wrong.sum())} of {wrong.numel()} values differ; at {list(at)} "
            f"ours is {actual[at].item()}, PyTorch's {expected[at].item()}"
        )
