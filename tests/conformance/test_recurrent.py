"""Recurrent networks and packed sequences, which have no OpInfo entries."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from torch import nn
from torch.nn.utils.rnn import pack_sequence

from conformance.compare import assert_same_call
from conformance.direct import call_ours

aten = torch.ops.aten
GATES = {"rnn_tanh": 1, "rnn_relu": 1, "gru": 3, "lstm": 4}
FEATURES, WIDTH = 5, 19


def network(kind, layers, biases, bidirectional, projection, batch, dtype=torch.float32):
    """Returns hx, and the arguments from `params` to `bidirectional`."""
    options = {"proj_size": projection} if kind == "lstm" else {}
    module = {"gru": nn.GRU, "lstm": nn.LSTM}.get(kind, nn.RNN)(
        FEATURES, WIDTH, layers, bias=biases, bidirectional=bidirectional, dtype=dtype, **options
    )
    cells = layers * (1 + bidirectional)
    hx = torch.randn(cells, batch, WIDTH, dtype=dtype)
    if kind == "lstm":
        hx = [torch.randn(cells, batch, projection or WIDTH, dtype=dtype), hx]
    params = [weight.detach() for weight in module.parameters()]
    return hx, params, biases, layers, 0.5, False, bidirectional


@pytest.mark.filterwarnings("ignore:LSTM with projections")
@pytest.mark.parametrize("kind", GATES)
@settings(max_examples=12, deadline=None, derandomize=True)
@given(
    options=st.tuples(st.integers(1, 3), st.booleans(), st.booleans(), st.sampled_from([0, 7])),
    lengths=st.lists(st.integers(1, 6), min_size=1, max_size=4),
    batch_first=st.booleans(),
    dtype=st.sampled_from([torch.float32, torch.float64]),
)
def test_networks_on_padded_and_packed_batches(kind, options, lengths, batch_first, dtype):
    torch.manual_seed(0)
    arguments = network(kind, *options, len(lengths), dtype)
    sizes = (len(lengths), max(lengths)) if batch_first else (max(lengths), len(lengths))
    padded = torch.randn(*sizes, FEATURES, dtype=dtype)
    assert_same_call(getattr(aten, kind).input, padded, *arguments, batch_first)
    sequences = [torch.randn(length, FEATURES, dtype=dtype) for length in sorted(lengths)[::-1]]
    assert_same_call(getattr(aten, kind).data, *pack_sequence(sequences)[:2], *arguments)


def test_a_half_network_rounds_only_its_results():
    hx, params, *rest = network("gru", 2, True, False, 0, 3, torch.bfloat16)
    padded = torch.randn(50, 3, FEATURES, dtype=torch.bfloat16)
    ours = call_ours(aten.gru.input, padded, hx, params, *rest, False)
    exact = aten.gru.input(padded.float(), hx.float(), [p.float() for p in params], *rest, False)
    torch.testing.assert_close(ours, [each.bfloat16() for each in exact])


def test_training_drops_between_layers_only():
    hx, params, biases, layers, *_ = network("gru", 2, True, False, 0, 3)
    arguments = (torch.randn(4, 3, FEATURES), hx, params, biases, layers, 1.0, True, False, False)
    ours = call_ours(aten.gru.input, *arguments)
    torch.testing.assert_close(ours, [*aten.gru.input(*arguments)])


@pytest.mark.parametrize("kind", GATES)
@pytest.mark.parametrize("biases", [0, 1, 2])
def test_cells(kind, biases):
    hidden, rows = torch.randn(3, WIDTH), GATES[kind] * WIDTH
    hx = [hidden, torch.randn(3, WIDTH)] if kind == "lstm" else hidden
    weights = [
        torch.randn(rows, FEATURES),
        torch.randn(rows, WIDTH) / 4,
        *torch.randn(biases, rows),
    ]
    assert_same_call(getattr(aten, f"{kind}_cell").default, torch.randn(3, FEATURES), hx, *weights)


@pytest.mark.parametrize("batch_first", [False, True])
@pytest.mark.parametrize("total_length", [-1, 9])
def test_packing_and_padding(batch_first, total_length):
    padded = torch.randn(4, 7, 2, 3) if batch_first else torch.randn(7, 4, 2, 3)
    lengths = torch.tensor([6, 3, 3, 1])
    packed = assert_same_call(aten._pack_padded_sequence.default, padded, lengths, batch_first)
    assert_same_call(aten._pad_packed_sequence.default, *packed, batch_first, -2.5, total_length)


@pytest.mark.parametrize(
    ("lengths", "message"),
    [
        ([2, 3], "must not increase"),
        ([2, 0], "from 1 to 4"),
        ([5, 1], "from 1 to 4"),
        ([2], "each"),
    ],
)
def test_wrong_lengths_are_refused(lengths, message):
    pack = aten._pack_padded_sequence.default
    with pytest.raises(RuntimeError, match=message):
        call_ours(pack, torch.randn(4, 2, 3), torch.tensor(lengths), False)


def test_arguments_that_do_not_suit_the_network_are_refused():
    hx, params, *rest = network("gru", 2, True, False, 0, 3)
    data, steps = torch.randn(5, FEATURES), torch.tensor([3, 2])
    for arguments, message in [
        ((data, torch.tensor([3, 3]), hx, params), "add up to the 5"),
        ((data, steps, hx[:1], params), "hx must have sizes"),
        ((data, steps, hx[:, :2], params), "hidden state must have sizes"),
        ((data, steps, hx.double(), params), "hx must be float32"),
        ((data, steps, hx, params[:-1]), "expected 8 parameters"),
        ((data[:, :4], steps, hx, params), "5 features"),
    ]:
        with pytest.raises(RuntimeError, match=message):
            call_ours(aten.gru.data, *arguments, *rest)
