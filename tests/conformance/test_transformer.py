"""Masked softmax and the operators behind the fast paths of `nn`'s transformer layers."""

import pytest
import torch

from conformance.compare import assert_same_call
from conformance.direct import assert_same_values, call_ours

aten = torch.ops.aten
BATCH, HEADS, LENGTH, FEATURES = 3, 2, 21, 8
MASKS = {
    None: None,
    0: (LENGTH, LENGTH),
    1: (BATCH, LENGTH),
    2: (BATCH, HEADS, LENGTH, LENGTH),
}
pytestmark = pytest.mark.filterwarnings("ignore:.*nested tensors", "ignore:Dropout mask")


def mask_of(mask_type):
    if mask_type is None:
        return None
    mask = torch.rand(MASKS[mask_type]) > 0.6
    mask[..., 3] = False
    return mask


def layer(outputs, inputs):
    return torch.randn(outputs, inputs) / inputs, torch.randn(outputs)


def attention_parameters():
    return FEATURES, HEADS, *layer(3 * FEATURES, FEATURES), *layer(FEATURES, FEATURES)


def encoder_parameters(use_gelu, norm_first):
    feed_forward = (*layer(13, FEATURES), *layer(FEATURES, 13))
    norms = torch.randn(4, FEATURES)
    return *attention_parameters(), use_gelu, norm_first, 1e-5, *norms, *feed_forward


def ragged_batch():
    return torch.nested.nested_tensor([torch.randn(length, FEATURES) for length in (5, 1, LENGTH)])


@pytest.mark.parametrize("mask_type", [0, 1, 2])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_masked_softmax(mask_type, dtype):
    scores, mask = torch.randn(MASKS[2], dtype=dtype), mask_of(mask_type)
    mask[1] = True
    assert_same_call(aten._masked_softmax.default, scores, mask, 3, mask_type)


def test_masked_softmax_along_any_dimension():
    scores = torch.randn(4, 5, 6)
    for dim in (None, 0, 1):
        assert_same_call(aten._masked_softmax.default, scores, torch.rand(4, 5, 6) > 0.5, dim)


@pytest.mark.parametrize("mask", [torch.ones(BATCH, LENGTH) > 0, torch.ones(LENGTH, LENGTH)])
def test_masked_softmax_refuses_a_mask_of_another_type(mask):
    with pytest.raises(RuntimeError, match="mask"):
        call_ours(aten._masked_softmax.default, torch.randn(MASKS[2]), mask, 3, 0)


@pytest.mark.parametrize("name", ["_softmax", "_log_softmax"])
@pytest.mark.parametrize("dim", [0, -1])
def test_softmax_gradients(name, dim):
    output, gradient = getattr(aten, name)(torch.randn(7, 33), dim, False), torch.randn(33, 7).T
    backward = getattr(aten, f"{name}_backward_data")
    assert_same_call(backward.default, gradient, output, dim, torch.float32)
    out = {backward.out._schema.arguments[-1].name: torch.empty(0)}
    assert_same_call(backward.out, gradient, output, dim, torch.float32, **out)


def test_attention_by_its_formula():
    query, key, value = torch.randn(2, 4, 5, 8), torch.randn(2, 2, 7, 8), torch.randn(2, 2, 7, 3)
    math = aten._scaled_dot_product_attention_math.default
    assert_same_call(math, query, key, value, torch.randn(5, 7), scale=0.3, enable_gqa=True)
    assert_same_call(math, query[:, :2], key, value, None, 0.0, True)
    assert_same_call(math, query[:, :2], key, value, None, 0.4, False, torch.rand(5, 7) > 0.4)


def test_splitting_a_projection_into_heads():
    qkv, bias = torch.randn(BATCH, LENGTH, 3 * FEATURES), torch.randn(3 * FEATURES)
    assert_same_call(aten._transform_bias_rescale_qkv.default, qkv, bias, HEADS)


@pytest.mark.parametrize("mask_type", MASKS)
@pytest.mark.parametrize("weights", [(False, False), (True, False), (True, True)])
def test_multi_head_attention(mask_type, weights):
    query, key, value = torch.randn(3, BATCH, LENGTH, FEATURES)
    options = (*attention_parameters(), mask_of(mask_type), *weights, mask_type)
    assert_same_call(aten._native_multi_head_attention.default, query, key, value, *options)
    assert_same_call(aten._native_multi_head_attention.default, query, query, query, *options)


@pytest.mark.parametrize("weights", [(False, False), (True, False), (True, True)])
def test_nested_multi_head_attention(weights):
    x = ragged_batch()
    options = (*attention_parameters(), None, *weights)
    assert_same_values(aten._native_multi_head_attention.default, x, x, x, *options)


@pytest.mark.parametrize("use_gelu", [False, True])
@pytest.mark.parametrize("norm_first", [False, True])
def test_encoder_layer(use_gelu, norm_first):
    encode = aten._transformer_encoder_layer_fwd.default
    parameters = encoder_parameters(use_gelu, norm_first)
    for mask_type in MASKS:
        x = torch.randn(BATCH, LENGTH, FEATURES)
        assert_same_call(encode, x, *parameters, mask_of(mask_type), mask_type)
    assert_same_values(encode, ragged_batch(), *parameters)
