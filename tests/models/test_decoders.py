"""Language models that keep a KV cache, in each of the ways that people write one."""

import copy
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import rushlight
import torch
from torch import nn
from torch.nn import functional

import devices
from comparing import as_outputs
from examples.generate_text.export import export_decoder
from on_device import session_of
from tools.zoo.matching import assert_outputs_match

VOCABULARY, HEADS, SHARED_HEADS, WIDTH, WINDOW = 23, 4, 2, 8, 40


def repeated(cache):
    batch, heads, length, width = cache.shape
    grouped = cache[:, :, None].expand(batch, heads, HEADS // heads, length, width)
    return grouped.reshape(batch, HEADS, length, width)


def attend(query, keys, values, mask):
    return functional.scaled_dot_product_attention(query, repeated(keys), repeated(values), mask)


def with_index_copy(self, query, key, value, positions):
    self.keys.index_copy_(2, positions, key)
    self.values.index_copy_(2, positions, value)
    return attend(query, self.keys, self.values, self.slots() <= positions[:, None])


def with_a_table_of_masks(self, query, key, value, positions):
    self.keys[:, :, positions] = key
    self.values[:, :, positions] = value
    keys, values = (x.repeat_interleave(HEADS // SHARED_HEADS, 1) for x in (self.keys, self.values))
    mask = self.triangle[None, None, positions]
    return functional.scaled_dot_product_attention(query, keys, values, mask)


def with_an_added_mask(self, query, key, value, positions):
    self.keys[:, :, positions] = key
    self.values[:, :, positions] = value
    mask = (self.slots() > positions[:, None]) * torch.finfo(torch.float32).min
    return attend(query, self.keys, self.values, mask)


def with_slices(self, query, key, value, positions):
    start, count = positions[0].item(), query.size(2)
    torch._check(start >= 0)
    torch._check(start + count <= self.keys.size(2))
    self.keys.narrow(2, start, count).copy_(key)
    self.values.narrow(2, start, count).copy_(value)
    keys, values = self.keys.narrow(2, 0, start + count), self.values.narrow(2, 0, start + count)
    mask = torch.arange(start + count) <= positions[:, None]
    return functional.scaled_dot_product_attention(query, keys, values, mask, enable_gqa=True)


def with_a_window(self, query, key, value, positions):
    self.keys.index_copy_(2, positions, key)
    self.values.index_copy_(2, positions, value)
    mask = (self.slots() <= positions[:, None]) & (self.slots() > positions[:, None] - WINDOW)
    return attend(query, self.keys, self.values, mask)


SPELLINGS = [with_index_copy, with_a_table_of_masks, with_an_added_mask, with_slices, with_a_window]


class Decoder(nn.Module):
    """One layer of attention with grouped heads."""

    def __init__(self, spelling, capacity=150):
        super().__init__()
        self.spelling = spelling
        self.embedding = nn.Embedding(VOCABULARY, HEADS * WIDTH)
        self.projection = nn.Linear(HEADS * WIDTH, (HEADS + 2 * SHARED_HEADS) * WIDTH)
        self.head = nn.Linear(HEADS * WIDTH, VOCABULARY)
        self.keys = nn.Buffer(torch.zeros(1, SHARED_HEADS, capacity, WIDTH))
        self.values = nn.Buffer(torch.zeros(1, SHARED_HEADS, capacity, WIDTH))
        if spelling is with_a_table_of_masks:
            self.triangle = torch.ones(capacity, capacity, dtype=torch.bool).tril()

    def slots(self):
        return torch.arange(self.keys.size(2))

    def forward(self, tokens, positions):
        heads = self.projection(self.embedding(tokens)).unflatten(2, (-1, WIDTH)).transpose(1, 2)
        query, key, value = heads.split([HEADS, SHARED_HEADS, SHARED_HEADS], 1)
        mixed = self.spelling(self, 3 * query, key, value, positions)
        return self.head(mixed.transpose(1, 2).flatten(2))


@pytest.fixture
def load_decoder(load):
    def load_with_any_count(decoder, decompose=False):
        count = torch.export.Dim("count", max=100)
        sizes = {"tokens": {1: count}, "positions": {0: count}}
        example = {"tokens": torch.tensor([[1, 2, 3]]), "positions": torch.arange(3)}
        with torch.no_grad():
            return load(decoder, sizes, decompose=decompose, **example)

    return load_with_any_count


def feed(session, reference, first, count):
    inputs = torch.randint(VOCABULARY, (1, count)), torch.arange(first, first + count)
    with torch.no_grad():
        assert_outputs_match(as_outputs(session(*inputs)), reference(*inputs))
    return first + count


def state_of(session, name):
    return torch.from_dlpack(session.state(name))


@pytest.mark.parametrize("decompose", [False, pytest.param(True, marks=pytest.mark.full)])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_cache_fills_up_and_its_empty_part_is_never_read(load_decoder, spelling, decompose):
    # Export takes two tokens for granted, and so keeps slices from starting at the last position.
    reference = Decoder(spelling, capacity=151 if spelling is with_slices else 150)
    session = session_of(load_decoder(reference, decompose))
    # Attention that read these would give NaN, whatever the mask. Under a mask, CUDA skips only
    # whole tiles, and Vulkan nothing.
    keeps_mask = spelling in (with_a_table_of_masks, with_an_added_mask)
    reads_it = {"cpu": False, "cuda": keeps_mask, "vulkan": True}[devices.tested_device()]
    stale = 99.0 if reads_it else torch.nan
    for name in ("keys", "values"):
        session.set_state(name, torch.full_like(reference.keys, stale))
    position = 0
    for count in [1, 70, 1, 1, 2, 3, 4, 5, 60, 1, 1, 1]:
        position = feed(session, reference, position, count)
    torch.testing.assert_close(state_of(session, "keys")[:, :, :150], reference.keys[:, :, :150])

    # The cache is full, and stays usable after a position outside it.
    error = RuntimeError if spelling is with_slices else IndexError
    for outside in (position, 10**12, -(10**12)):
        with pytest.raises(error):
            session(torch.tensor([[1]]), torch.tensor([outside]))
    feed(session, reference, 100, 1)


def test_a_ring_buffer_goes_on_past_its_capacity(load_decoder):
    def with_a_ring(self, query, key, value, positions):
        self.keys[:, :, positions % 9] = key
        self.values[:, :, positions % 9] = value
        return attend(query, self.keys, self.values, self.slots() <= positions[:, None])

    reference = Decoder(with_a_ring, capacity=9)
    session = session_of(load_decoder(reference))
    for position in range(25):
        feed(session, reference, position, 1)


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


@pytest.mark.cpu_only
def test_sessions_take_memory_only_for_what_they_have_filled(load_decoder):
    reference = Decoder(with_index_copy, capacity=1 << 16)
    session = session_of(load_decoder(reference))
    position = feed(session, reference, 0, 100)
    before = resident_bytes()
    others = [session.clone() for _ in range(20)]
    for other in others[:10]:
        other.reset()
    assert resident_bytes() - before < reference.keys.nbytes

    assert not state_of(others[0], "values").any()
    for name in ("keys", "values"):
        assert torch.equal(state_of(others[-1], name), state_of(session, name))
    feed(others[-1], copy.deepcopy(reference), position, 3)
    feed(session, reference, position, 1)


@pytest.mark.parametrize("place", [0, 12_345, -1])
def test_state_that_is_nearly_all_zeros_keeps_the_rest(load_decoder, place):
    reference = Decoder(with_index_copy, capacity=1031)
    reference.keys.view(-1)[place] = -0.0
    session = session_of(load_decoder(reference))
    assert torch.equal(state_of(session, "keys").signbit(), reference.keys.signbit())
    session.set_state("values", reference.keys)
    assert torch.equal(state_of(session.clone(), "values").signbit(), reference.keys.signbit())


def random_model(family):
    import transformers

    sizes = {"vocab_size": VOCABULARY, "num_hidden_layers": 2, "hidden_size": 48}
    sizes |= {"num_attention_heads": 6, "bos_token_id": 0, "eos_token_id": 0}
    if family != "gpt2":
        sizes |= {"num_key_value_heads": 2, "intermediate_size": 72, "head_dim": 8}
    if family == "mistral":
        sizes["sliding_window"] = 7
    config = transformers.AutoConfig.for_model(family, **sizes)
    model = transformers.AutoModelForCausalLM.from_config(config).eval()
    for parameter in model.parameters():
        nn.init.normal_(parameter, std=0.4)
    return model


# PyTorch cannot decompose these exports, in which two names stand for each tensor of the cache.
@pytest.mark.parametrize(
    "family",
    [
        "llama",
        *(pytest.param(each, marks=pytest.mark.full) for each in ("gpt2", "mistral", "qwen3")),
    ],
)
def test_conversations_share_a_transformers_model(tmp_path, family):
    capacity, conversations = 40, 4
    reference = random_model(family)
    torch.export.save(export_decoder(reference, capacity), tmp_path / "m.pt2")
    model = rushlight.load_model(tmp_path / "m.pt2")
    texts = torch.randint(VOCABULARY, (conversations, capacity))
    with torch.no_grad():
        expected = reference(texts, use_cache=False).logits

    def say(session, text, first, end):
        logits = session(texts[text, None, first:end], torch.arange(first, end))
        assert_outputs_match(as_outputs(logits), expected[text, None, end - 1 : end])

    def converse(text):
        session = session_of(model)
        say(session, text, 0, 3 + text)
        for position in range(3 + text, capacity):
            say(session, text, position, position + 1)
        with pytest.raises(IndexError, match=str(capacity)):
            session(texts[text, None, :1], torch.tensor([capacity]))
        return session

    with ThreadPoolExecutor(conversations) as threads:
        sessions = list(threads.map(converse, range(conversations)))

    # An earlier position takes back what followed it. The sessions now take turns on one thread.
    for first, end in [(0, 20), (20, 21), (10, 12)]:
        for text, session in enumerate(reversed(sessions)):
            say(session, text, first, end)
    states = [state_of(sessions[0], name) for name in sessions[0].state_names]
    assert [int(state) for state in states if state.dim() == 0] == [12, 12]
