"""Formulas as people write them give the results of PyTorch, and become the right operators."""

import json
import math
import re
from collections import Counter

import pytest
import torch
from torch import nn
from torch.nn import functional

import harness
from comparing import Wired

WIDTH, HEADS, MOST_TOKENS = 16, 4, 12
LOWEST = torch.finfo(torch.float32).min
ATTENTION = "scaled_dot_product_attention"


class Model(nn.Module):
    """A formula of tokens [batch, length, WIDTH], and whatever parameters it may want."""

    def __init__(self, formula):
        super().__init__()
        self.formula = formula
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH, bias=i != 1) for i in range(4))
        self.gain, self.shift = (nn.Parameter(torch.rand(WIDTH) + 0.5) for _ in range(2))
        self.angles = nn.Buffer(torch.randn(MOST_TOKENS, WIDTH))
        self.causal = nn.Buffer(torch.ones(1, 1, MOST_TOKENS, MOST_TOKENS).tril())

    def forward(self, x):
        return self.formula(self, x)


def heads(x):
    return x.unflatten(-1, (HEADS, -1)).transpose(1, 2)


def attend(edit, softmax=lambda scores: scores.softmax(-1)):
    def formula(m, x):
        q, k, v = heads(x), heads(x.cos()), heads(x.sin())
        weights = functional.dropout(softmax(edit(m, x, q @ k.transpose(-2, -1))), training=False)
        return (weights @ v).transpose(1, 2).flatten(2).tanh()

    return formula


def padding(x):
    """It hides some keys of the first sequence, and all of the last."""
    return (x[:, None, None, :, 0] > 0) | (x[:, None, None, :1, 1] > 5)


def later(x):
    return torch.ones(x.size(1), x.size(1), dtype=torch.bool).triu(1)


def flat_attention(m, x):
    batch, length, _ = x.shape
    q, k, v = (heads(y).reshape(batch * HEADS, length, -1) for y in (x, x.cos(), x.sin()))
    scores = torch.baddbmm(m.angles[0, :length], q, k.mT, beta=0.5, alpha=0.3)
    scores = scores.view(batch, HEADS, length, length).masked_fill(padding(x), LOWEST)
    return torch.bmm(scores.softmax(-1).view(-1, length, length), v).tanh()


def einsum_attention(m, x):
    q, k, v = (y.unflatten(-1, (HEADS, -1)) for y in (x, x.cos(), x.sin()))
    scores = torch.einsum("n q h d, n k h d -> n h q k", q * 0.5, k).masked_fill(later(x), -1e20)
    return torch.einsum("...hql,...lhd->...qhd", (scores / 4).softmax(3), v)


def grouped(repeat):
    def formula(m, x):
        k, v = (repeat(heads(y)[:, :2]) for y in (x.cos(), x.sin()))
        return functional.scaled_dot_product_attention(heads(x), k, v, is_causal=True)

    return formula


def repeat_by_expanding(x):
    return x[:, :, None].expand(-1, -1, 2, -1, -1).flatten(1, 2)


def rotate_half(x):
    first, second = x.chunk(2, -1)
    return torch.cat([-second, first], -1)


def rotate_neighbours(x):
    return torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)


def rotary(turn, width=WIDTH):
    def formula(m, x):
        angles, part = m.angles[: x.size(1), :width], x[..., :width]
        turned = part * angles.cos() + turn(part) * angles.sin()
        return turned if width == WIDTH else torch.cat([turned, x[..., width:]], -1)

    return formula


def rotary_by_pairs(m, x):
    angles, pairs = m.angles[: x.size(1), ::2], x.unflatten(-1, (-1, 2))
    a, b, cos, sin = pairs[..., 0], pairs[..., 1], angles.cos(), angles.sin()
    return torch.stack([a * cos - b * sin, b * cos + a * sin], -1).flatten(2)


def rotary_by_complex_numbers(m, x):
    turns = torch.polar(torch.ones_like(m.angles), m.angles)[: x.size(1), : WIDTH // 2]
    return torch.view_as_real(torch.view_as_complex(x.unflatten(-1, (-1, 2))) * turns).flatten(2)


def layer_norm(x, dim=-1):
    mean = x.mean(dim, keepdim=True)
    return (x - mean) / torch.sqrt((x - mean).pow(2).mean(dim, keepdim=True) + 1e-3)


def block(m, x, *, is_causal=False):
    q, k, v = (heads(layer(x)).contiguous() for layer in (m.q, m.k, m.v))
    attended = functional.scaled_dot_product_attention(q, k, v, is_causal=is_causal)
    return functional.layer_norm(x + m.out(attended.transpose(1, 2).flatten(2)), [WIDTH]).tanh()


def batch_norm_of_tokens(m, x):
    y = m.q(x)
    rows = functional.batch_norm(y.flatten(0, 1), m.angles[0], m.gain.detach(), m.shift, m.gain)
    return rows.reshape_as(y).relu()


# Each formula, with how often some operators are to occur, or text in the optimised listing.
ATTENDS = {ATTENTION: 1, "softmax": 0, "_softmax": 0}
FORMULAS = {
    "attention": (attend(lambda m, x, s: s / math.sqrt(4)), ATTENDS | {"div": 0}),
    "attention_with_cast_and_bias": (
        attend(
            lambda m, x, s: 0.5 * s + m.angles[: x.size(1), : x.size(1)],
            lambda scores: scores.softmax(-1, dtype=torch.float32).to(scores.dtype),
        ),
        ATTENDS,
    ),
    "attention_under_a_tril_buffer": (
        attend(
            lambda m, x, s: s.masked_fill(m.causal[..., : x.size(1), : x.size(1)] == 0, -math.inf)
        ),
        ATTENDS,
    ),
    "blind_rows_are_nan": (attend(lambda m, x, s: s.masked_fill(padding(x), -math.inf)), ATTENDS),
    "blind_rows_are_means": (attend(lambda m, x, s: torch.where(padding(x), -1e9, s)), ATTENDS),
    "blind_rows_under_an_added_mask": (
        attend(lambda m, x, s: s + torch.where(padding(x), LOWEST, 0.0)),
        ATTENDS,
    ),
    "attention_with_two_masks": (
        attend(lambda m, x, s: s.masked_fill(later(x), LOWEST) + padding(x) * LOWEST),
        ATTENDS,
    ),
    "attention_less_its_maximum": (attend(lambda m, x, s: s - s.amax(-1, True)), ATTENDS),
    "attention_with_a_scale_for_each_head": (
        attend(lambda m, x, s: s * m.gain[:HEADS, None, None]),
        ATTENDS,
    ),
    "attention_over_flat_heads": (flat_attention, ATTENDS),
    "attention_by_einsum": (einsum_attention, ATTENDS),
    "mild_fill_stays": (attend(lambda m, x, s: s.masked_fill(later(x), -3)), {ATTENTION: 0}),
    "capped_scores_stay": (attend(lambda m, x, s: s.tanh() * 3), {ATTENTION: 0}),
    "softmax_over_queries_stays": (
        attend(lambda m, x, s: s, lambda scores: scores.softmax(-2)),
        {ATTENTION: 0},
    ),
    "expanded_heads": (grouped(repeat_by_expanding), {"enable_gqa=True": 1}),
    "interleaved_heads": (grouped(lambda x: x.repeat_interleave(2, 1)), {"enable_gqa=True": 1}),
    "tiled_heads_stay": (grouped(lambda x: x.repeat(1, 2, 1, 1)), {"enable_gqa=True": 0}),
    "rms_norm": (
        lambda m, x: m.gain * (x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-3)),
        {"rms_norm": 1, "mul": 0},
    ),
    "rms_norm_with_one_added": (
        lambda m, x: x / ((x * x).sum(-1, keepdim=True) / WIDTH + 0.1).sqrt() * (1 + m.gain),
        {"rms_norm": 1, "mul": 0, "add": 0},
    ),
    "rms_norm_with_the_weight_first": (
        lambda m, x: m.gain * x * (1 / (x.square().mean(2, keepdim=True) + 1e-3).sqrt()),
        {"rms_norm": 1, "mul": 0},
    ),
    "epsilon_outside_the_root_stays": (
        lambda m, x: x / (x.pow(2).mean(-1, keepdim=True).sqrt() + 0.1),
        {"rms_norm": 0},
    ),
    "layer_norm": (lambda m, x: m.gain * layer_norm(x) + m.shift, {"layer_norm": 1, "add": 0}),
    "layer_norm_of_channels": (
        lambda m, x: m.gain[:, None] * layer_norm(x.mT, 1) + m.shift[:, None],
        {"layer_norm": 1, "add": 0},
    ),
    "layer_norm_by_variance": (
        lambda m, x: (x - x.mean(-1, True)) * (x.var(-1, unbiased=False, keepdim=True) + 1).rsqrt(),
        {"layer_norm": 1, "sub": 0},
    ),
    "unbiased_variance_stays": (
        lambda m, x: (x - x.mean(-1, True)) / (x.var(-1, keepdim=True) + 1).sqrt(),
        {"layer_norm": 0},
    ),
    "rotary_by_halves": (rotary(rotate_half), {"_rotate": 1, "cat": 0}),
    "rotary_by_neighbours": (rotary(rotate_neighbours), {"_rotate": 1}),
    "partial_rotary": (rotary(rotate_half, 6), {"_rotate": 1, "cat": 0}),
    "rotary_by_pairs": (rotary_by_pairs, {"_rotate": 1}),
    "rotary_by_complex_numbers": (rotary_by_complex_numbers, {"_rotate": 1}),
    "another_turn_stays": (rotary(lambda x: rotate_half(x.flip(-1))), {"_rotate": 0}),
    "quick_gelu": (
        lambda m, x: m.out((y := m.q(x)) * torch.sigmoid(1.702 * y)),
        {"mul": 0, "silu": 0, "sigmoid": 0},
    ),
    "layer_scale": (
        lambda m, x: x.mT + m.gain[:, None] * m.k(x * m.shift).mT,
        {"mul": 0, "add": 0},
    ),
    "batch_norm_after_linear": (batch_norm_of_tokens, {"_packed_linear": 1, "relu": 0}),
    "rounding_by_a_large_shift_stays": (lambda m, x: m.q(x) + 3 * 2**22 - 3 * 2**22, {"sub": 1}),
    "shared_weight_is_not_scaled": (lambda m, x: m.q(m.q(x) * 2).sin(), {"mul": 1}),
    "einsum_with_a_weight": (
        lambda m, x: torch.einsum("bld,hdk->bhlk", x, m.q.weight.view(2, WIDTH, -1)),
        {"_packed_linear": 1},
    ),
    "merged_projections": (block, {"_packed_linear": 2, "clone": 0}),
    "gate": (lambda m, x: functional.silu(m.q(x)) * m.k(x), {"_packed_linear": 1}),
    "layers_with_epilogues_stay_apart": (
        lambda m, x: torch.cat([m.q(x).relu(), m.k(x).tanh()]),
        {"_packed_linear": 2, "relu": 0},
    ),
    # One query is left, so its layer is no longer merged with those of the keys and values.
    "first_token": (lambda m, x: block(m, x)[:, 0], {"_packed_linear": 3}),
    "last_token": (lambda m, x: block(m, x, is_causal=True)[:, -1:], {"_packed_linear": 3}),
    "two_tokens_need_all": (
        lambda m, x: (y := block(m, x))[:, 0] * y[:, -1],
        {"_packed_linear": 2},
    ),
}

QUICK = [
    "attention_under_a_tril_buffer",
    "blind_rows_are_nan",
    "blind_rows_are_means",
    "expanded_heads",
    "attention_over_flat_heads",
    "attention_by_einsum",
    "rms_norm",
    "layer_norm_of_channels",
    "partial_rotary",
    "rotary_by_complex_numbers",
    "quick_gelu",
    "layer_scale",
    "einsum_with_a_weight",
    "last_token",
]

# Decomposition takes this apart further than the passes follow.
LOST_IN_DECOMPOSITION = {"attention_by_einsum"}


def tokens(batch, length):
    x = torch.randn(batch, length, WIDTH)
    x[-1, 0, 1] = 6
    return x


def optimised_listing(path):
    return harness.rushlight("inspect", path, "--graph", "optimised").stdout


def occurrences(listing, wanted):
    operators = Counter(re.findall(r"= \w+\.(\w+)", listing))
    return {key: listing.count(key) if "=" in key else operators[key] for key in wanted}


@pytest.mark.parametrize(
    "decomposed", [False, pytest.param(True, marks=pytest.mark.full)], ids=["whole", "decomposed"]
)
@pytest.mark.parametrize(
    "name",
    [name if name in QUICK else pytest.param(name, marks=pytest.mark.full) for name in FORMULAS],
)
def test_a_formula_at_sizes_other_than_the_examples(tmp_path, name, decomposed):
    formula, wanted = FORMULAS[name]
    model = Model(formula).eval()
    free = {0: torch.export.Dim.AUTO, 1: torch.export.Dim.AUTO}
    program = torch.export.export(model, (tokens(2, 5),), dynamic_shapes=(free,))
    path = tmp_path / "model.pt2"
    torch.export.save(program.run_decompositions() if decomposed else program, path)
    harness.assert_runs_like(model, path, {"x": tokens(3, 7)})
    if not (decomposed and name in LOST_IN_DECOMPOSITION):
        listing = optimised_listing(path)
        assert occurrences(listing, wanted) == wanted, listing


@pytest.mark.parametrize(
    ("edit", "is_causal"),
    [
        (lambda m, x, s: s.masked_fill(later(x), -math.inf), True),
        (lambda m, x, s: s + torch.full((6, 6), LOWEST).triu(1), True),
        (lambda m, x, s: s.masked_fill(later(x).T, -math.inf), False),
    ],
    ids=["filled", "added", "anticausal"],
)
def test_a_constant_mask_is_read_when_the_model_loads(export, edit, is_causal):
    model, x = Model(attend(edit)).eval(), tokens(2, 6)
    path = export(model, x=x)
    harness.assert_runs_like(model, path, {"x": x})
    listing = optimised_listing(path)
    wanted = {ATTENTION: 1, "add": 0, "is_causal=True": int(is_causal)}
    assert occurrences(listing, wanted) == wanted, listing


def test_a_norm_between_casts_stays_in_its_half_type(export):
    def formula(m, x):
        wide = x.float()
        return m.gain * (wide * (wide.pow(2).mean(-1, keepdim=True) + 1e-6).rsqrt()).to(x.dtype)

    model, x = Model(formula).eval(), tokens(2, 6).bfloat16()
    exact = model.bfloat16().float()(x.float())
    path = export(model.bfloat16(), x=x)
    ours = harness.run(path, {"x": x})["output_0"]
    assert (ours - exact).abs().max() <= 2 * (model(x) - exact).abs().max()
    wanted = {"rms_norm": 1, "mul": 0}
    assert occurrences(optimised_listing(path), wanted) == wanted


def test_the_heads_of_pytorchs_own_layer_are_read_where_they_lie(export):
    layer, x = nn.MultiheadAttention(WIDTH, HEADS), tokens(5, 3)
    model = Wired(lambda x, layer: layer(x, x, x, need_weights=False)[0], layer).eval()
    path = export(model, x=x)
    harness.assert_runs_like(model, path, {"x": x})
    profile = json.loads(
        harness.rushlight("bench", path, "--runs", 1, "--profile", "--json").stdout
    )
    assert len(profile["steps"]) == 3, profile["steps"]
