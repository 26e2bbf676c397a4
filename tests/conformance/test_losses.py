"""The losses' overloads and errors that PyTorch's own samples do not reach."""

import pytest
import torch

from conformance.compare import assert_same_call
from conformance.direct import call_ours
from conformance.mirror import leaves

aten = torch.ops.aten
each_reduction = pytest.mark.parametrize("reduction", [0, 1, 2])


def assert_same_with_out(packet, *arguments):
    """Calls the plain overload, and the one that writes to given tensors."""
    results = leaves(assert_same_call(packet.default, *arguments))
    into = packet.output if "output" in packet.overloads() else packet.out
    names = [each.name for each in into._schema.arguments if each.is_out]
    outs = dict(zip(names, map(torch.zeros_like, results), strict=True))
    assert_same_call(into, *arguments, **outs)


@each_reduction
@pytest.mark.parametrize("name", ["mse_loss", "smooth_l1_loss", "huber_loss", "soft_margin_loss"])
def test_elementwise_losses(name, reduction):
    assert_same_with_out(getattr(aten, name), *torch.randn(2, 37, 129), reduction)


def test_binary_cross_entropy_of_certain_probabilities():
    # With `out`, PyTorch's result is right only if nothing is reduced.
    probabilities, target = torch.rand(2, 37, 129)
    probabilities[0, :2] = torch.tensor([0, 1])
    assert_same_with_out(aten.binary_cross_entropy, probabilities, target, torch.rand(129), 0)


@each_reduction
@pytest.mark.parametrize("suffix", ["", "_forward"])
@pytest.mark.parametrize("sizes", [(11,), (300, 11), (0, 11), (3, 11, 17, 9)])
def test_likelihood(sizes, suffix, reduction):
    packet = getattr(aten, ("nll_loss2d" if len(sizes) == 4 else "nll_loss") + suffix)
    target = torch.randint(11, sizes[:1] + sizes[2:] if len(sizes) > 1 else ())
    for weight in (None, torch.rand(11)):
        assert_same_with_out(packet, -torch.rand(sizes), target, weight, reduction, 3)


@each_reduction
@pytest.mark.parametrize("sizes", [(11,), (40, 11), (3, 11, 7)])
def test_smoothed_cross_entropy(sizes, reduction):
    scores = torch.randn(sizes)
    classes = torch.randint(11, sizes[:1] + sizes[2:] if len(sizes) > 1 else ())
    for weight in (None, torch.rand(11)):
        for target, ignored in [(classes, 3), (torch.rand(sizes), -100)]:
            arguments = (scores, target, weight, reduction, ignored, 0.2)
            assert_same_call(aten.cross_entropy_loss.default, *arguments)


def test_an_ignored_target_hides_an_infinite_score():
    scores = torch.tensor([[-torch.inf, -1.0], [-2.0, -3.0]])
    assert_same_call(aten.nll_loss.default, scores, torch.tensor([0, 1]), None, 1, 0)


@each_reduction
def test_margins_of_classes(reduction):
    scores, labels = torch.randn(23, 31), torch.randint(-1, 31, (23, 31))
    classes = torch.randint(31, (23,))
    assert_same_with_out(aten.multi_margin_loss, scores, classes, 2, 0.7, torch.rand(31), reduction)
    assert_same_with_out(aten.multilabel_margin_loss, scores, labels, reduction)
    assert_same_with_out(aten.multilabel_margin_loss_forward, scores, labels, reduction)


@pytest.mark.parametrize("wrong", [4, -2, 2**62])
def test_a_target_out_of_range_is_an_error(wrong):
    scores, target = torch.randn(3, 4), torch.tensor([0, wrong, 1])
    for error, overload, arguments in [
        (IndexError, aten.nll_loss_nd.default, (scores, target)),
        (IndexError, aten.cross_entropy_loss.default, (scores[..., None], target[:, None])),
        (RuntimeError, aten.multi_margin_loss.default, (scores, target)),
        (RuntimeError, aten.multilabel_margin_loss.default, (scores, target[:, None].expand(3, 4))),
        (RuntimeError, aten.ctc_loss.IntList, (scores[:, None], target, [3], [3])),
    ]:
        with pytest.raises(error, match="out of range"):
            call_ours(overload, *arguments)


def test_a_probability_out_of_range_is_an_error():
    with pytest.raises(RuntimeError):
        assert_same_call(aten.binary_cross_entropy.default, torch.tensor([1.5]), torch.ones(1))


@each_reduction
@pytest.mark.parametrize("zero_infinity", [False, True])
def test_ctc_with_repeats_and_with_empty_and_impossible_targets(reduction, zero_infinity):
    log_probs, padded = torch.randn(40, 5, 4).log_softmax(2), torch.randint(3, (5, 12))
    steps, lengths = [40, 31, 3, 0, 7], [12, 5, 9, 0, 0]
    joined = torch.cat([row[:length] for row, length in zip(padded, lengths, strict=True)])
    for targets in (padded, joined.int()):
        options = (3, reduction, zero_infinity)
        assert_same_call(aten.ctc_loss.IntList, log_probs, targets, steps, lengths, *options)
    single = (log_probs[:, 0], padded[0], torch.tensor(40), torch.tensor(12))
    assert_same_call(aten.ctc_loss.Tensor, *single, *options)


def test_ctc_gives_its_forward_variables():
    # Past the end of a sequence PyTorch's are uninitialised, so all are equally long.
    arguments = (torch.randn(9, 2, 4).log_softmax(2), torch.randint(1, 4, (2, 3)))
    assert_same_call(aten._ctc_loss.default, *arguments, [9, 9], [3, 3])
    assert_same_call(aten._ctc_loss.Tensor, *arguments, torch.tensor([9, 9]), torch.tensor([3, 3]))


@pytest.mark.parametrize(("steps", "lengths"), [([10], [2]), ([-1], [2]), ([9], [4]), ([9], [-1])])
def test_ctc_refuses_lengths_beyond_its_tensors(steps, lengths):
    arguments = (torch.randn(9, 1, 4), torch.ones(1, 3, dtype=torch.int64), steps, lengths)
    with pytest.raises(RuntimeError):
        assert_same_call(aten.ctc_loss.IntList, *arguments)


@pytest.mark.parametrize("reduction", ["mean", "sum"])
@pytest.mark.parametrize("target", [torch.arange(10) % 7, torch.eye(10, 7).softmax(1)])
def test_chunked_cross_entropy_gives_gradients(reduction, target):
    pytest.importorskip("torch.nn.modules.linear_cross_entropy", reason="it defines the operator")
    tensors = (torch.randn(10, 5), torch.randn(7, 5), target, torch.randn(7), torch.rand(7))
    ignored = -100 if target.is_floating_point() else 2
    options = (reduction, ignored, 0.0, 4, "accurate", torch.float32, False, True, True, True)
    chunked = torch.ops.torch_nn._linear_cross_entropy_batch_chunked.default
    assert_same_call(chunked, *tensors, *options)
