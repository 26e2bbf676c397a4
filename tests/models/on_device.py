"""Models and sessions on the device that `--device` chose, for tests with tensors on the CPU."""

import rushlight
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import devices

TENSORS = (torch.Tensor, rushlight.Tensor)


def _as_ours(tensor):
    return rushlight.from_dlpack(tensor.detach()) if isinstance(tensor, torch.Tensor) else tensor


def _call_on_gpu(function, args, kwargs):
    """The inputs travel there, and the results and what it wrote to the inputs come back."""
    given = {id(each): each for each in tree_leaves((args, kwargs)) if isinstance(each, TENSORS)}
    moved = {key: _as_ours(each).to(devices.tested_device()) for key, each in given.items()}
    args, kwargs = tree_map_only(TENSORS, lambda each: moved[id(each)], (args, kwargs))
    results = function(*args, **kwargs)
    for key, before in given.items():
        if isinstance(before, torch.Tensor):
            after = torch.from_dlpack(moved[key].to("cpu"))
            if not torch.allclose(before, after, rtol=0, atol=0, equal_nan=True):
                before.detach().copy_(after)
    return tree_map_only(rushlight.Tensor, lambda each: each.to("cpu"), results)


class _Remote:
    def __init__(self, target):
        self.target = target

    def __getattr__(self, name):
        member = getattr(self.target, name)
        if not callable(member):
            return member
        return lambda *args, **kwargs: _call_on_gpu(member, args, kwargs)

    def __call__(self, *args, **kwargs):
        return _call_on_gpu(self.target, args, kwargs)

    def clone(self):
        return _Remote(self.target.clone())


def load_model(archive, **options):
    if devices.tested_device() == "cpu":
        return rushlight.load_model(archive, **options)
    # The conformance suite checks which operators need that leave.
    options |= {"device": devices.tested_device(), "allow_cpu_fallback": True}
    return _Remote(rushlight.load_model(archive, **options))


def session_of(model):
    if isinstance(model, _Remote):
        return _Remote(rushlight.Session(model.target))
    return rushlight.Session(model)
