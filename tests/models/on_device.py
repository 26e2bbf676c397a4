"""Loads a model on the device that `--device` chose, for tests whose tensors are on the CPU."""

import rushlight
import torch
from torch.utils._pytree import tree_leaves, tree_map_only

import devices


class _Remote:
    """A model or a session on a GPU. Its inputs, outputs and writes travel there and back."""

    def __init__(self, target):
        self._target = target

    def __getattr__(self, name):
        return getattr(self._target, name)

    def __call__(self, *args, **kwargs):
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        given = {id(each): rushlight.from_dlpack(each.detach()) for each in tensors}
        moved = {key: each.to("cuda") for key, each in given.items()}
        args, kwargs = tree_map_only(torch.Tensor, lambda each: moved[id(each)], (args, kwargs))
        results = self._target(*args, **kwargs)
        for each in tensors:
            after = torch.from_dlpack(moved[id(each)].to("cpu"))
            if not torch.allclose(each, after, rtol=0, atol=0, equal_nan=True):
                each.detach().copy_(after)
        return tree_map_only(rushlight.Tensor, lambda each: each.to("cpu"), results)

    def session(self):
        return _Remote(self._target.session())


def load_model(archive, **options):
    if devices.tested_device() == "cpu":
        return rushlight.load_model(archive, **options)
    return _Remote(rushlight.load_model(archive, device="cuda", **options))
