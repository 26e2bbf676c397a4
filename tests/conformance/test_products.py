"""Random products and convolutions. Small whole numbers make every sum exact in any order."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from conformance.compare import Comparison, assert_same_call

aten = torch.ops.aten
seeded = settings(max_examples=150, deadline=None, derandomize=True, database=None)
sizes = st.sampled_from([1, 1, 2, 3, 5, 17])
floats = st.sampled_from([torch.float32, torch.float64])


@st.composite
def tensors(draw, shape, dtype):
    """With its dimensions in any order in memory."""
    order = draw(st.permutations(range(len(shape))))
    values = torch.randint(-3, 4, [shape[dim] for dim in order]).to(dtype)
    return values.permute([order.index(dim) for dim in range(len(shape))])


def assert_same_or_both_refuse(overload, *args):
    comparison = Comparison()
    try:
        comparison.call(overload, *args)
    except RuntimeError as error:
        if error is not comparison.last_error:
            raise


@seeded
@given(st.data(), st.sampled_from([torch.float32, torch.bfloat16, torch.float16, torch.int32]))
def test_matmul_broadcasts_batches_and_takes_vectors(data, dtype):
    batch = data.draw(st.lists(st.integers(0, 3), max_size=2))
    rows, depth, columns = (data.draw(sizes) for _ in range(3))

    def operand(matrix):
        shape = [data.draw(st.sampled_from([size, 1])) for size in batch] + matrix
        shape = shape[-data.draw(st.integers(1, len(shape))) :]
        return data.draw(tensors(shape if len(shape) > 1 else [depth], dtype))

    assert_same_call(aten.matmul.default, operand([rows, depth]), operand([depth, columns]))


@seeded
@given(st.data(), floats)
def test_einsum_takes_repeats_ellipses_and_implicit_outputs(data, dtype):
    size_of = {letter: data.draw(st.integers(1, 3)) for letter in "abcD"}
    terms = data.draw(st.lists(st.text("abcD", max_size=3), min_size=1, max_size=3))
    dots = data.draw(st.sampled_from(["", "..."]))
    operands = []
    for term in terms:
        leading = data.draw(st.sampled_from([[], [1], [2], [3, 2]])) if dots else []
        operands.append(data.draw(tensors(leading + [size_of[letter] for letter in term], dtype)))
    equation = ",".join(dots + term for term in terms)
    if data.draw(st.booleans()):
        letters = data.draw(st.permutations(sorted(set("".join(terms)))))
        equation += "->" + "".join(letters[: data.draw(st.integers(0, 3))]) + dots
    assert_same_call(aten.einsum.default, equation, operands)


@seeded
@given(st.data(), st.integers(1, 2), st.booleans(), floats)
def test_convolution_takes_every_option(data, rank, transposed, dtype):
    def per_axis(low, high):
        return [data.draw(st.integers(low, high)) for _ in range(rank)]

    groups = data.draw(st.integers(1, 3))
    inputs, outputs = data.draw(sizes), data.draw(sizes)
    channels = [groups * inputs, outputs] if transposed else [groups * outputs, inputs]
    image = [data.draw(st.integers(1, 2)), groups * inputs, *per_axis(2, 9)]
    assert_same_or_both_refuse(
        aten.convolution.default,
        data.draw(tensors(image, dtype)),
        data.draw(tensors(channels + per_axis(1, 3), dtype)),
        data.draw(st.none() | tensors([groups * outputs], dtype)),
        per_axis(1, 3),
        per_axis(0, 2),
        per_axis(1, 2),
        transposed,
        per_axis(0, 1) if transposed else [0] * rank,
        groups,
    )


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("window", [(2, 3), (4, 2), (3, 3)])
@pytest.mark.parametrize("dilation", [[1], [3, 2]])
def test_same_padding_puts_an_odd_element_at_the_end(window, dilation):
    image = torch.randint(-3, 4, (2, 7, 6)).float()
    weight = torch.randint(-3, 4, (3, 2, *window)).float()
    assert_same_call(aten.conv2d.padding, image, weight, None, [1], "same", dilation)


def test_addmm_with_a_beta_of_zero_ignores_nan():
    addend = torch.full((2, 3), torch.nan)
    result = assert_same_call(
        aten.addmm.default, addend, torch.ones(2, 4), torch.ones(4, 3), beta=0
    )
    assert result.isfinite().all()


@pytest.mark.parametrize(("batch", "channels"), [(0, 2), (2, 0)])
def test_convolution_of_an_empty_input(batch, channels):
    image, weight = torch.ones(batch, channels, 5, 5), torch.ones(3, channels, 2, 2)
    assert_same_call(aten.conv2d.default, image, weight)
