"""Cases of softmax, norms, pooling, resampling and attention that PyTorch's own samples lack."""

import pytest
import torch

from conformance.compare import assert_same_call

aten = torch.ops.aten
FORMATS = [torch.contiguous_format, torch.channels_last]


def heads(*sizes):
    """[batch, heads, length, width], as a view of a projection."""
    return torch.randn(sizes).transpose(-3, -2).contiguous().transpose(-3, -2)


@pytest.mark.parametrize(
    ("query", "key", "value", "mask"),
    [
        ((2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 4), None),
        ((2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 6), None),
        ((2, 3, 5, 4), (1, 3, 7, 4), (1, 3, 7, 4), None),
        ((2, 3, 5, 4), (2, 1, 7, 4), (2, 1, 7, 4), None),
        ((1, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 4), None),
        ((2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 4), (5, 7)),
        ((2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 4), (3, 5, 7)),
        ((2, 3, 5, 4), (2, 3, 7, 4), (2, 3, 7, 4), (2, 1, 1, 7)),
        ((3, 5, 4), (3, 7, 4), (3, 7, 4), (3, 5, 7)),
        ((3, 5, 4), (1, 7, 4), (1, 7, 4), None),
        ((2, 2, 3, 5, 4), (2, 1, 3, 7, 4), (3, 7, 4), (2, 1, 5, 7)),
    ],
)
def test_attention_has_the_strides_of_the_kernel_that_pytorch_picks(query, key, value, mask):
    mask = mask and torch.rand(mask) > 0.3
    operands = [heads(*sizes) for sizes in (query, key, value)]
    assert_same_call(aten.scaled_dot_product_attention.default, *operands, mask)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
@pytest.mark.parametrize("queries", [2, 40])
def test_flash_attention_gives_the_log_of_each_sum(dtype, queries):
    query, key, value = (heads(2, 3, length, 8).to(dtype) for length in (queries, 90, 90))
    mask = torch.randn(queries, 90, dtype=dtype)
    mask[1] = -torch.inf
    flash = aten._scaled_dot_product_flash_attention_for_cpu.default
    assert_same_call(flash, query, key, value, attn_mask=mask)
    assert_same_call(flash, query, key, value, 0.0, True, scale=0.5)


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("scales", [(2.0, 2.0), (0.43, 1.7), (1.01, 0.5), (3.3, 0.11)])
def test_resampling_uses_a_scale_factor_as_given(memory_format, scales):
    x = torch.randn(2, 5, 19, 37).contiguous(memory_format=memory_format)
    for nearest in (aten.upsample_nearest2d, aten._upsample_nearest_exact2d):
        assert_same_call(nearest.vec, x, None, scales)
    for smooth in (
        aten.upsample_bilinear2d,
        aten.upsample_bicubic2d,
        aten._upsample_bilinear2d_aa,
        aten._upsample_bicubic2d_aa,
    ):
        for align_corners in (False, True):
            assert_same_call(smooth.vec, x, None, align_corners, scales)


def test_resampling_rounds_large_positions_as_pytorch_does():
    x = torch.randn(1, 1, 3, 1999)
    assert_same_call(aten.upsample_nearest2d.default, x, [5, 3001])
    assert_same_call(aten.upsample_bilinear2d.default, x, [5, 3001], True)


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("count_include_pad", [False, True])
@pytest.mark.parametrize("divisor", [None, -3])
def test_average_pooling_with_ceil_mode(memory_format, count_include_pad, divisor):
    x = torch.randn(2, 19, 10, 38).contiguous(memory_format=memory_format)
    for stride in ([1, 2], [3, 4]):
        assert_same_call(
            aten.avg_pool2d.default, x, [3, 5], stride, [1, 2], True, count_include_pad, divisor
        )


@pytest.mark.parametrize("dtype", [torch.float32, torch.int8])
def test_a_dilated_window_may_miss_the_input(dtype):
    x = torch.ones(1, 1, 1, dtype=dtype)
    assert_same_call(aten.max_pool2d.default, x, [2, 2], [1, 1], [1, 1], [2, 2])


def test_norms_take_float32_parameters_beside_a_half_input():
    x = torch.randn(2, 6, 5, 6).bfloat16()
    weight, bias = torch.randn(6), torch.randn(6)
    assert_same_call(aten.native_layer_norm.default, x, [6], weight, bias, 1e-5)
    assert_same_call(aten.native_group_norm.default, x, weight, bias, 2, 6, 30, 3, 1e-5)
    assert_same_call(aten._native_batch_norm_legit.no_stats, x, weight, bias, True, 0.1, 1e-5)


@pytest.mark.parametrize("training", [False, True])
def test_functional_batch_norm_returns_the_new_statistics(training):
    x, mean, variance = torch.randn(4, 3, 5), torch.randn(3), torch.rand(3)
    functional = aten._native_batch_norm_legit_functional.default
    assert_same_call(functional, x, None, None, mean, variance, training, 0.3, 1e-5)


def test_the_other_spellings_of_batch_norm():
    x, mean, variance = torch.randn(4, 3, 5), torch.randn(3), torch.rand(3)
    for norm in (aten._batch_norm_no_update, aten._batch_norm_with_update_functional):
        assert_same_call(norm.default, x, torch.randn(3), None, mean, variance, 0.3, 1e-5)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_fused_rms_norm_returns_its_scale(dtype):
    x, weight = torch.randn(2, 3, 5, 6).to(dtype), torch.randn(5, 6).to(dtype)
    assert_same_call(aten._fused_rms_norm.default, x, [5, 6], weight, None)


@pytest.mark.parametrize("memory_format", FORMATS)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.uint8])
@pytest.mark.parametrize("size", [[7, 50], [19, 9], [40, 37]])
def test_lanczos_resampling(memory_format, dtype, size):
    x = torch.rand(2, 3, 19, 37) * (255 if dtype == torch.uint8 else 1)
    x = x.to(dtype, memory_format=memory_format)
    assert_same_call(aten._upsample_lanczos2d_aa.default, x, size, False)
    assert_same_call(aten._upsample_lanczos2d_aa.vec, x, None, False, [0.4, 1.3])


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.complex64, torch.bool])
@pytest.mark.parametrize(
    "window",
    [
        ([3, 3], [1, 1], [1, 1], [1, 1]),
        ([4, 5], [1, 1], [0, 0], [4, 7]),
        ([5, 4], [2, 1], [3, 0], [3, 2]),
    ],
)
def test_col2im_adds_windows_that_overlap(dtype, window):
    columns = aten.im2col(torch.randn(2, 3, 11, 13).relu().to(dtype), *window)
    assert_same_call(aten.col2im.default, columns, [11, 13], *window)
    assert_same_call(aten.col2im.default, columns[1], [11, 13], *window)


def test_the_other_spellings_of_convolution():
    x, weight, bias = torch.randn(5, 2, 3), torch.randn(2, 3, 4), torch.randn(4)
    assert_same_call(aten.conv_tbc.default, x, weight, bias, 1)
    weight = torch.randn(4, 2, 2)
    assert_same_call(aten._convolution_mode.default, x, weight, bias, [1], "same", [1], 1)


def out_calls():
    x, volume = torch.randn(2, 3, 6, 8), torch.randn(2, 3, 4, 6, 8)
    places = torch.arange(48).expand(2, 3, 48).reshape(x.shape)
    yield aten.max_pool2d_with_indices, x, [2, 2]
    yield aten.max_pool3d_with_indices, volume, [2, 2, 2]
    yield aten.adaptive_max_pool2d, x, [2, 3]
    yield aten.adaptive_max_pool3d, volume, [2, 3, 5]
    yield aten.adaptive_avg_pool3d, volume, [2, 3, 5]
    yield aten.max_unpool2d, x, places, [7, 9]
    yield (
        aten.max_unpool3d,
        x[:1],
        places[:1] * 3 + torch.arange(3).view(3, 1, 1),
        [4, 7, 9],
        [1] * 3,
        [0] * 3,
    )
    yield aten.col2im, x[0], [3, 6], [2, 3], [1, 1], [0, 0], [1, 1]
    yield aten.grid_sampler_2d, x, torch.rand(2, 3, 3, 2), 0, 0, True
    yield aten.grid_sampler_3d, volume, torch.rand(2, 3, 3, 3, 3), 0, 0, True
    yield aten.affine_grid_generator, torch.randn(2, 2, 3), x.shape, True
    for rank, source in enumerate([x[0], x, volume], 1):
        yield getattr(aten, f"upsample_nearest{rank}d"), source, [5] * rank
        yield getattr(aten, f"_upsample_nearest_exact{rank}d"), source, [5] * rank
    yield aten.upsample_linear1d, x[0], [5], False
    yield aten.upsample_trilinear3d, volume, [5, 5, 5], False
    for name in ("bilinear2d", "bicubic2d"):
        yield getattr(aten, f"upsample_{name}"), x, [5, 5], False
    for name in ("bilinear2d", "bicubic2d", "lanczos2d"):
        yield getattr(aten, f"_upsample_{name}_aa"), x, [5, 5], False


def test_out_forms_resize_their_outputs():
    for operator, *arguments in out_calls():
        outputs = {"out": torch.empty(0)}
        if len(operator.default._schema.returns) == 2:
            outputs["indices"] = torch.empty(0, dtype=torch.int64)
        assert_same_call(operator.out, *arguments, **outputs)
