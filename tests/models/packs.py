"""Many small calls exported as one module, because most of an export's time is spent per export."""

import io
import warnings
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_leaves, tree_unflatten

import on_device
from tools.zoo.matching import as_tensor, mismatch

CALLS_PER_PACK = 24


def _tensors_in(arguments):
    return [leaf for leaf in tree_leaves(arguments) if isinstance(leaf, Tensor)]


def _outline(arguments):
    """All that an export fixes."""
    return [
        (leaf.dtype, leaf.shape, leaf.stride()) if isinstance(leaf, Tensor) else repr(leaf)
        for leaf in tree_leaves(arguments)
    ]


def _copied(value):
    """No pass drops this copy, so what it copies from or to lies in the arena."""
    return value.flip([]) if isinstance(value, Tensor) else value


class Call(nn.Module):
    """`function(*args, **kwargs)` as in the middle of a model, with data for two runs.

    `first` and `second` are each `(args, kwargs)`. With `has_weights`, only the first tensor is an
    input, and the others are buffers, which the passes may fold and pack.
    """

    def __init__(self, name, function, first, second, has_weights=False):
        super().__init__()
        self.name, self.function = name, function
        self.leaves, self.nesting = tree_flatten(first)
        self.runs = [
            _tensors_in(each if _outline(each) == _outline(first) else first)
            for each in (first, second)
        ]
        self.leaves = [Tensor if isinstance(leaf, Tensor) else leaf for leaf in self.leaves]
        self.weights = nn.Module()
        if has_weights:
            for index, tensor in enumerate(self.runs[0][1:]):
                self.weights.register_buffer(str(index), tensor.detach().clone())
            self.runs = [inputs[:1] for inputs in self.runs]
        self.register_buffer("identity", self._identity_filter())
        # Maps the results to what is compared, or is None if only dtypes and sizes are.
        self.compared: Callable | None = lambda results, inputs: results

    def _identity_filter(self):
        """Images pass through a convolution, after which the runtime keeps them channels-last."""
        images = self.runs[0][0] if self.runs[0] else torch.empty(0)
        if images.dim() != 4 or images.dtype != torch.float32 or images.numel() == 0:
            return None
        return torch.eye(images.shape[1])[:, :, None, None] if images.isfinite().all() else None

    def arguments(self, inputs):
        tensors = iter([*inputs, *self.weights.buffers()])
        leaves = [next(tensors) if leaf is Tensor else leaf for leaf in self.leaves]
        return tree_unflatten(leaves, self.nesting)

    def forward(self, *inputs):
        if self.identity is not None:
            inputs = (nn.functional.conv2d(inputs[0], self.identity), *inputs[1:])
        elif inputs:
            inputs = (_copied(inputs[0]), *inputs[1:])
        args, kwargs = self.arguments(inputs)
        results = tree_leaves(self.function(*args, **kwargs))
        return [_copied(result) for result in results if result is not None]

    def prepare(self):
        """Returns whether PyTorch can make the call at all. Notes whether it is random."""
        state = torch.get_rng_state()
        try:
            results = [result for inputs in self.runs for result in self(*inputs)]
        except Exception:
            return False
        if not state.equal(torch.get_rng_state()):
            self.compared = None
        tensors = _tensors_in([results, self.runs])
        return bool(results) and all(tensor.layout == torch.strided for tensor in tensors)


class _Pack(nn.Module):
    def __init__(self, calls):
        super().__init__()
        self.calls = nn.ModuleList(calls)

    def forward(self, inputs):
        results, refused = [], []
        for call, tensors in zip(self.calls, inputs, strict=True):
            try:
                results.append(call(*tensors))
            except Exception:
                refused.append(call)
        if refused:
            raise _Untraceable(refused)
        return results


class _Untraceable(Exception):
    """Names the calls at fault, which saves bisecting."""


@dataclass
class Saved:
    calls: list
    archive: bytes
    # For each run, what PyTorch's own program gives for each call.
    expected: list


def _inputs(calls, run):
    return [[tensor.clone() for tensor in call.runs[run]] for call in calls]


def _save(calls, decomposed, dynamic):
    inputs = _inputs(calls, 0)
    shapes = [[[torch.export.Dim.AUTO] * tensor.dim() for tensor in each] for each in inputs]
    program = torch.export.export(
        _Pack(calls), (inputs,), dynamic_shapes=(shapes,) if dynamic else None
    )
    if decomposed:
        program = program.run_decompositions()
    archive = io.BytesIO()
    torch.export.save(program, archive)
    module = program.module(check_guards=False)
    return Saved(calls, archive.getvalue(), [module(_inputs(calls, run)) for run in (0, 1)])


def saved_packs(calls, **options):
    """Yields archives of all the calls that PyTorch can export, save and run."""
    if not calls:
        return
    try:
        saved = _save(calls, **options)
    except _Untraceable as error:
        yield from saved_packs([call for call in calls if call not in error.args[0]], **options)
    except Exception:
        if len(calls) > 1:
            yield from saved_packs(calls[: len(calls) // 2], **options)
            yield from saved_packs(calls[len(calls) // 2 :], **options)
    else:
        yield saved


def _differences(call, run, actual, expected):
    actual, expected = list(map(torch.from_dlpack, actual)), list(map(as_tensor, expected))
    if call.compared is None:
        actual, expected = (list(map(torch.zeros_like, each)) for each in (actual, expected))
    else:
        actual, expected = (call.compared(each, call.runs[run]) for each in (actual, expected))
    for index, pair in enumerate(zip(actual, expected, strict=True)):
        if problem := mismatch(*pair):
            yield f"{call.name}: run {run}, result {index}: {problem}"


def failures_of(saved):
    """The second run finds the first one's values in its arena."""
    try:
        model = on_device.load_model(saved.archive)
        runs = [model(_inputs(saved.calls, run)) for run in (0, 1)]
    except Exception as error:
        return [f"one of {[call.name for call in saved.calls]}: {error}"]
    return [
        line
        for run, results in enumerate(runs)
        for call, actual, expected in zip(saved.calls, results, saved.expected[run], strict=True)
        for line in _differences(call, run, actual, expected)
    ]


def assert_all_run(calls, *, decomposed=False, dynamic=False, least_share):
    """What PyTorch cannot export, save or run is skipped, but `least_share` must remain."""
    compared, failures = 0, []
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        usable = [call for call in calls if call.prepare()]
        for start in range(0, len(usable), CALLS_PER_PACK):
            pack = usable[start : start + CALLS_PER_PACK]
            for saved in saved_packs(pack, decomposed=decomposed, dynamic=dynamic):
                compared += len(saved.calls)
                failures += failures_of(saved)
    assert not failures, "\n".join(failures)
    assert compared >= least_share * len(calls), f"only {compared} of {len(calls)} were exported"
