"""A generator's state can be saved and restored, also by PyTorch."""

import struct

import pytest
import rushlight
import torch


def randn(count, generator):
    drawn = rushlight.ops.aten.randn.generator([count], generator=generator, dtype=torch.float64)
    return torch.from_dlpack(drawn)


def state_of(generator):
    return torch.from_dlpack(generator.get_state())


# An odd count below 16 leaves a spare normal number, and 296 use up the engine's words exactly.
@pytest.mark.parametrize("count", [0, 3, 296, 1000])
def test_the_state_is_pytorchs_and_crosses_over(count):
    ours, theirs = rushlight.Generator().manual_seed(7), torch.Generator().manual_seed(7)
    randn(count, ours)
    torch.randn(count, generator=theirs, dtype=torch.float64)
    assert state_of(ours).equal(theirs.get_state())

    restored = rushlight.Generator().set_state(theirs.get_state())
    assert restored.initial_seed() == 7
    expected = torch.randn(5, generator=theirs, dtype=torch.float64)
    torch.testing.assert_close(randn(5, restored), expected)


def test_a_clone_continues_on_its_own():
    generator = rushlight.Generator().manual_seed(1)
    randn(3, generator)
    clone = generator.clone_state()
    assert randn(20, generator).equal(randn(20, clone))


def test_the_default_generator_is_the_one_that_operators_use():
    rushlight.manual_seed(5)
    state = rushlight.default_generator.get_state()
    first = randn(4, None)
    assert not randn(4, None).equal(first)
    rushlight.default_generator.set_state(state)
    assert randn(4, None).equal(first)


def test_seed_restarts_from_the_number_that_it_returns():
    generator = rushlight.Generator()
    seeds = [generator.seed(), generator.seed()]
    assert seeds[0] != seeds[1]
    assert state_of(generator).equal(torch.Generator().manual_seed(seeds[1]).get_state())


@pytest.mark.parametrize(
    ("offset", "replacement"),
    [
        (8, struct.pack("i", 0)),
        (8, struct.pack("i", 625)),
        (12, struct.pack("i", 0)),
        (8, struct.pack("iiq", 600, 1, 600)),
        (24, bytes(624 * 8)),
    ],
    ids=["none left", "too many left", "unseeded", "reads past the end", "zeros"],
)
def test_a_damaged_state_is_refused_and_changes_nothing(offset, replacement):
    generator = rushlight.Generator()
    before = state_of(generator)
    damaged = before.clone()
    damaged[offset : offset + len(replacement)] = torch.tensor(list(replacement))
    with pytest.raises(RuntimeError, match="Pass what get_state gave"):
        generator.set_state(damaged)
    assert state_of(generator).equal(before)


def test_a_state_of_another_size_or_dtype_is_refused():
    with pytest.raises(RuntimeError, match="has 5056 bytes, but got 16"):
        rushlight.Generator().set_state(torch.zeros(16, dtype=torch.uint8))
    with pytest.raises(TypeError, match="uint8"):
        rushlight.Generator().set_state(torch.zeros(5056))
