"""`__rushlight_function__`."""

import copy
import pickle

import pytest
import rushlight
from rushlight import Tensor
from rushlight.ops import aten


class Plain(Tensor):
    pass


class Derived(Plain):
    pass


class Unrelated(Tensor):
    pass


class Logged(Tensor):
    calls = None

    @classmethod
    def __rushlight_function__(cls, func, types, args=(), kwargs=None):
        cls.calls.append((func, types, len(args), kwargs))
        return super().__rushlight_function__(func, types, args, kwargs)


@pytest.fixture
def calls():
    Logged.calls = []
    return Logged.calls


@pytest.mark.parametrize(
    "call",
    [
        lambda x: x + 1,
        lambda x: 1 - x,
        lambda x: rushlight.ones(2) * x,
        lambda x: x.sum(0),
        lambda x: x.max(0).values,
        lambda x: x.double(),
        lambda x: x[0],
        lambda x: x.T,
        lambda x: next(iter(x)),
        lambda x: x.split(1)[1],
        lambda x: rushlight.ones(2)[..., x.long()],
        lambda x: rushlight.cat([rushlight.ones(1, 2), x]),
        lambda x: rushlight.einsum("ij->j", x),
        lambda x: aten.relu(x),
        lambda x: aten.add.Tensor(rushlight.ones(2), other=x),
        copy.deepcopy,
    ],
)
def test_results_keep_the_subclass(call):
    result, expected = call(Plain([[0, 1], [1, 0]])), call(Tensor([[0, 1], [1, 0]]))
    assert (type(result), type(expected)) == (Plain, Tensor)
    assert result.tolist() == expected.tolist()


def test_an_override_sees_each_call_once(calls):
    x = Logged([1, 2])
    x.norm(dim=0)
    x += 1
    rushlight.add(x, x, alpha=2)
    aten.neg.default(x)
    x[0] = 5
    functions = [Tensor.norm, Tensor.__iadd__, rushlight.add, aten.neg.default, Tensor.__setitem__]
    assert [call[0] for call in calls] == functions
    assert calls[2] == (rushlight.add, (Logged,), 2, {"alpha": 2})
    assert x.tolist() == [5, 3]


def test_the_most_derived_class_wins_and_unrelated_ones_do_not_mix():
    assert type(Plain([1]) + Derived([1])) is Derived
    with pytest.raises(TypeError, match=r"no __rushlight_function__.*Plain.*Unrelated"):
        rushlight.add(Plain([1]), Unrelated([1]))


def test_operators_still_give_way_to_other_types():
    class Other:
        def __radd__(self, tensor):
            return "other"

    for tensor in Tensor([1]), Plain([1]):
        assert tensor + Other() == "other"
        assert (tensor == "text") is False


def test_any_class_can_override():
    class Symbol:
        @classmethod
        def __rushlight_function__(cls, func, types, args, kwargs):
            return NotImplemented if func is rushlight.sin else func.__name__

    @rushlight.overrides.overridable
    def mine(value):
        return "not overridden"

    assert rushlight.stack([Symbol()]) == "stack"
    assert rushlight.ones(1) @ Symbol() == "__matmul__"
    assert (mine(Symbol()), mine(1)) == ("mine", "not overridden")
    with pytest.raises(TypeError, match="sin"):
        rushlight.sin(Symbol())


def test_overrides_can_be_turned_off_and_come_back_after_an_error(calls):
    class OptedOut(Tensor):
        __rushlight_function__ = None

    assert type(OptedOut([1]) + 1) is Tensor
    with rushlight.overrides.disabled():
        assert type(Logged([1]) + 1) is Tensor
    assert calls == []
    with pytest.raises(IndexError):
        Logged([1]).sum(5)
    assert type(Logged([1]) + 1) is Logged


def test_a_subclass_has_its_own_constructor_attributes_and_name():
    class Measured(Tensor):
        def __new__(cls, data, unit):
            return super().__new__(cls, data)

        def __init__(self, data, unit):
            self.unit = unit

    source = rushlight.ones(2)
    length = Measured(source, "m")
    assert (length.unit, length.data_ptr()) == ("m", source.data_ptr())
    assert repr(length) == "Measured([1., 1.])"

    tagged = Plain([1])
    tagged.tags = ["a"]
    for twin in copy.deepcopy(tagged), pickle.loads(pickle.dumps(tagged)):
        assert (type(twin), twin.tags) == (Plain, ["a"])
        assert twin.tags is not tagged.tags
