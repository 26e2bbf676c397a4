"""PyTorch's own samples of every `torch.nn` module, inside saved graphs."""

import random

import pytest
import torch
from torch.testing._internal.common_modules import module_db

from packs import Call, assert_all_run


def samples_of(info, training, seed):
    torch.manual_seed(seed)
    return info.module_inputs_func(
        info, device="cpu", dtype=torch.float32, requires_grad=False, training=training
    )


def calls_for(info, training, count):
    pairs = list(enumerate(zip(*(samples_of(info, training, s) for s in (0, 1)), strict=True)))
    for index, pair in random.Random(info.name).sample(pairs, min(count, len(pairs))):
        made_with = pair[0].constructor_input
        module = info.module_cls(*made_with.args, **made_with.kwargs).train(training)
        first, second = ((each.forward_input.args, each.forward_input.kwargs) for each in pair)
        yield Call(f"{info.name} sample {index}", module, first, second)


def calls_of(count, training=False, every=1):
    infos = [info for info in module_db if info.train_and_eval_differ or not training]
    return [call for info in infos[::every] for call in calls_for(info, training, count)]


def test_a_slice_of_the_modules():
    assert_all_run(calls_of(1, every=5), least_share=0.9)


@pytest.mark.full
@pytest.mark.parametrize("decomposed", [False, True], ids=["whole", "decomposed"])
@pytest.mark.parametrize("training", [False, True], ids=["eval", "train"])
def test_every_module(training, decomposed):
    assert_all_run(calls_of(1, training), decomposed=decomposed, least_share=0.8)
