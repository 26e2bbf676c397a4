"""State that lasts from run to run, in graphs that write in place and in functional ones."""

import copy

import numpy
import pytest
import torch
from torch import nn
from torch.nn import functional

from comparing import as_outputs, assert_same
from on_device import session_of
from tools.zoo.matching import assert_outputs_match

both_forms = pytest.mark.parametrize("decompose", [False, True])


class Decoder(nn.Module):
    """One layer of attention over a static KV cache, which it fills a token at a time."""

    def __init__(self, length=6, width=8):
        super().__init__()
        self.embedding = nn.Embedding(11, width)
        self.projection = nn.Linear(width, 3 * width)
        self.head = nn.Linear(width, 11, bias=False)
        self.head.weight = self.embedding.weight
        self.keys = nn.Buffer(torch.zeros(1, 2, length, width // 2))
        self.values = nn.Buffer(torch.zeros(1, 2, length, width // 2), persistent=False)
        self.position = nn.Buffer(torch.zeros(1, dtype=torch.long))

    def forward(self, token):
        query, key, value = self.projection(self.embedding(token)).view(3, 1, 2, 1, -1)
        self.keys.index_copy_(2, self.position, key)
        self.values[:, :, self.position] = value
        visible = torch.arange(self.keys.size(2))[None] <= self.position
        mixed = functional.scaled_dot_product_attention(query, self.keys, self.values, visible)
        self.position += 1
        return self.head(mixed.reshape(1, -1))


def feed(session, reference, tokens):
    for token in tokens:
        assert_same(session, reference, torch.tensor([token]))


@both_forms
def test_a_decoder_keeps_its_cache(load, decompose):
    decoder = Decoder()
    model = load(decoder, decompose=decompose, token=torch.tensor([1]))
    session, reference = session_of(model), copy.deepcopy(decoder)
    feed(session, reference, [3, 1, 4])
    assert sorted(session.state_names) == ["keys", "position", "values"]
    torch.testing.assert_close(torch.from_dlpack(session.state("keys")), reference.keys)

    branch, branch_reference = session.clone(), copy.deepcopy(reference)
    feed(branch, branch_reference, [9, 2])
    feed(session, reference, [5, 5, 0])
    with pytest.raises(IndexError):
        session.run(torch.tensor([1]))

    # The model itself, and a session that is reset, start afresh.
    session.reset()
    for runner, tokens in [(model, [7]), (model, [8]), (session, [2, 6])]:
        feed(runner, copy.deepcopy(decoder), tokens)


@pytest.mark.full
def test_a_transformers_decoder_with_a_static_cache(load):
    from transformers import GenerationConfig, LlamaConfig, LlamaForCausalLM
    from transformers.integrations.executorch import TorchExportableModuleWithStaticCache

    sizes = {"hidden_size": 16, "intermediate_size": 24, "vocab_size": 11, "num_hidden_layers": 1}
    llama = LlamaForCausalLM(LlamaConfig(num_attention_heads=4, num_key_value_heads=2, **sizes))
    for parameter in llama.eval().parameters():
        nn.init.normal_(parameter, std=0.4)
    llama.generation_config = GenerationConfig(
        cache_implementation="static",
        use_cache=True,
        cache_config={"batch_size": 1, "max_cache_len": 8},
    )
    example = {"input_ids": torch.tensor([[1]]), "cache_position": torch.tensor([0])}
    with torch.no_grad():
        model = load(TorchExportableModuleWithStaticCache(llama), **example)
        tokens = torch.tensor([[3, 1, 4, 1, 5]])
        expected = llama(tokens, use_cache=False).logits
    session = session_of(model)
    for i in range(5):
        logits = session(tokens[:, i : i + 1], torch.tensor([i]))
        assert_outputs_match(as_outputs(logits), expected[:, i : i + 1])


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.total = nn.Buffer(torch.zeros(3))

    def forward(self, x):
        return self.total.add_(x)


def test_state_is_read_and_set_by_name_and_never_shared(load):
    session = session_of(load(Counter(), x=torch.ones(3)))
    first, copied = session(torch.ones(3)), session.state("total")
    session.set_state("total", numpy.float32([1, 2, 3]))
    assert session(torch.ones(3)).numpy().tolist() == [2, 3, 4]
    assert first.numpy().tolist() == copied.numpy().tolist() == [1, 1, 1]
    with pytest.raises(ValueError, match=r'"sum".*"total"'):
        session.state("sum")
    with pytest.raises(ValueError, match=r"float32 \[3\]"):
        session.set_state("total", torch.ones(1))
    with pytest.raises(ValueError, match="dimension 0"):
        session(torch.ones(4))
    assert session.state("total").numpy().tolist() == [2, 3, 4]


def swaps(self, x):
    old = self.a.clone()
    self.a.copy_(self.b)
    self.b.copy_(old)
    return self.a * x


def reads_the_old_value_late(self, x):
    new = self.a + x
    old = self.a * 2
    self.a.copy_(new)
    return old


def fills_slices(self, x):
    self.a[1:] = x[:-1] + self.a[:-1]
    self.b[0] = self.a[1] * 2
    self.b.mul_(0.5)
    return self.a + self.b


def adds_its_own_transpose(self, x):
    self.a.copy_(self.a + self.a.t())
    return self.a + x


def assigns_and_writes_a_constant(self, x):
    self.constant.add_(x[0])
    self.b = self.b * 0.5 + self.constant
    return self.b


class Stateful(nn.Module):
    def __init__(self, step):
        super().__init__()
        self.a, self.b = nn.Buffer(torch.randn(3, 3)), nn.Buffer(torch.randn(3, 3))
        self.constant, self.step = torch.randn(3), step

    def forward(self, x):
        return self.step(self, x)


def writes_in_a_branch(self, x):
    def count(t):
        self.a.add_(t)
        return t + 1

    torch.cond(x[0, 0] > 0, count, lambda t: t - 1, (x,))
    return self.a * 1


@pytest.mark.parametrize(
    ("step", "decompose"),
    [
        (swaps, False),
        (swaps, True),
        (reads_the_old_value_late, True),
        (fills_slices, False),
        (fills_slices, True),
        (adds_its_own_transpose, True),
        (assigns_and_writes_a_constant, False),
        (writes_in_a_branch, False),
    ],
)
def test_updates_in_place_change_no_result(load, step, decompose):
    module = Stateful(step)
    with torch.no_grad():
        session = session_of(load(module, decompose=decompose, x=torch.randn(3, 3)))
    for sign in (1, -1, 1, 1):
        assert_same(session, module, sign * torch.rand(3, 3))


@both_forms
def test_a_written_input_may_have_any_strides(load, decompose):
    def function(x, y):
        x[1:].mul_(y)
        return x.add_(1).sum(0)

    model = load(function, decompose=decompose, x=torch.ones(3, 4), y=torch.ones(4))
    y = torch.randn(4)
    for view in (lambda t: t[:3, :4], lambda t: t[2:6, 1:4].t(), lambda t: t.view(-1, 4)[5:8]):
        ours = torch.randn(8, 8)
        theirs = ours.clone()
        result = torch.from_dlpack(model(view(ours), y))
        torch.testing.assert_close((result, ours), (function(view(theirs), y), theirs))
