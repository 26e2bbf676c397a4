"""The forward calls that a PyTorch function makes, recorded so that Rushlight can make them too.

They are caught above autograd and before PyTorch decomposes them, so a replay runs Rushlight's
`linear` or `cross_entropy_loss`, and is differentiated by Rushlight alone.
"""

from dataclasses import dataclass

import rushlight
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from .cases import lazy_signs_honoured
from .compare import describe_call, our_overload
from .mirror import Mirror, check_supported, leaves, map_leaves


@dataclass(frozen=True)
class _Value:
    """Counts the inputs, and then the tensors that the calls returned."""

    index: int


@dataclass(frozen=True)
class _Step:
    overload: torch._ops.OpOverload
    args: list
    kwargs: dict
    grad_enabled: bool
    random_state: torch.Tensor | None


class _Recorder(TorchDispatchMode):
    def __init__(self, inputs):
        super().__init__()
        self.steps = []
        self.texts = []
        self.draws_numbers = False
        self._tensors = []  # Kept alive, so that no id comes twice.
        self._values = {}
        self._remember(inputs)

    @classmethod
    def _should_skip_dynamo(cls):
        return False

    def _remember(self, results):
        for tensor in leaves(results):
            if isinstance(tensor, torch.Tensor):
                self._values[id(tensor)] = _Value(len(self._tensors))
                self._tensors.append(tensor)

    def refer_to(self, value):
        """A tensor that came from no call is a constant."""
        if not isinstance(value, torch.Tensor):
            return value
        return self._values.get(id(value)) or value.detach().clone()

    def __torch_dispatch__(self, overload, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        is_random = torch.Tag.nondeterministic_seeded in overload.tags
        with lazy_signs_honoured():
            arguments = map_leaves(self.refer_to, (args, kwargs))
            state = torch.get_rng_state() if is_random else None
            self.steps.append(_Step(overload, *arguments, torch.is_grad_enabled(), state))
            self.texts.append(describe_call(overload, args, kwargs))
            try:
                with torch.no_grad():
                    results = overload(*args, **kwargs)
            except Exception:
                self.steps.pop()  # The function may catch it, and go on.
                raise
        self.draws_numbers |= is_random and not state.equal(torch.get_rng_state())
        self._remember(results)
        return results


class Program:
    """Records `function(*inputs)`, which may write to its inputs. Calling it runs Rushlight."""

    def __init__(self, function, inputs, device="cpu"):
        with torch.inference_mode(), torch.enable_grad(), _Recorder(inputs) as recorder:
            results = function(*inputs)
        self.draws_numbers = recorder.draws_numbers
        self._device = device
        tensors = [each for each in leaves(results) if isinstance(each, torch.Tensor)]
        self._steps = recorder.steps
        self._results = [recorder.refer_to(tensor) for tensor in tensors]
        self._texts = recorder.texts
        for value in leaves([tensors, *((step.args, step.kwargs) for step in self._steps)]):
            check_supported(value)
        self.names = [step.overload._opname for step in self._steps]
        self.constants = [(step.args, step.kwargs) for step in self._steps]
        self._overloads = [our_overload(step.overload) for step in self._steps]

    def __str__(self):
        text = "; ".join(self._texts)
        return text if len(text) <= 300 else f"{text[:300]}..."

    def __call__(self, *inputs):
        """Returns the tensors among the results."""
        values = list(inputs)

        def look_up(value):
            if isinstance(value, _Value):
                return values[value.index]
            return Mirror(value, self._device).ours(value)

        for step, overload in zip(self._steps, self._overloads, strict=True):
            if step.random_state is not None:
                rushlight.set_rng_state(step.random_state)
            with rushlight.set_grad_enabled(step.grad_enabled):
                results = overload(
                    *map_leaves(look_up, step.args), **map_leaves(look_up, step.kwargs)
                )
            values += [each for each in leaves(results) if isinstance(each, rushlight.Tensor)]
        return map_leaves(look_up, self._results)
