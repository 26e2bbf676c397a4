"""Views and in-place operators under autograd."""

import pytest
import rushlight
import torch
from hypothesis import given, settings
from hypothesis import strategies as st


def test_a_leaf_and_its_views_are_written_only_in_no_grad(lib, leaf):
    x = leaf(1.0, 2.0)
    for write in lambda: x.add_(1), lambda: x[0].add_(1), lambda: x.__setitem__(0, 5):
        with pytest.raises(RuntimeError, match="leaf"):
            write()
    assert x.tolist() == [1, 2]
    with lib.no_grad():
        x[0] += 1
    assert x.tolist() == [2, 2] and x.is_leaf


def test_a_write_through_any_view_spoils_a_saved_tensor(leaf):
    y = leaf(1.0, 2.0) * 1
    z = y[:1].sin()
    y.view(2, 1)[1].zero_()
    with pytest.raises(RuntimeError, match=r"in-?place"):
        z.backward()


def test_a_write_gives_a_plain_tensor_and_its_views_a_history(lib, leaf):
    x, buffer = leaf(2.0), lib.zeros(3)
    earlier = buffer[1:]
    buffer[2:] = x * 3
    assert buffer.requires_grad and earlier.requires_grad and not earlier.is_leaf
    (earlier * earlier).sum().backward()
    assert x.grad.item() == 36


def test_a_view_can_be_a_leaf(lib):
    base = lib.arange(4.0)
    view = base[1:3].requires_grad_()
    (view[0] * view[1]).backward()
    assert view.is_leaf and not base.requires_grad and view.grad.tolist() == [2, 1]


def test_a_leaf_view_is_not_written_through_its_views(lib):
    view = lib.arange(4.0)[1:3].requires_grad_()
    with pytest.raises(RuntimeError, match="leaf"):
        view.add_(1)
    with lib.no_grad():
        view.add_(1)
    (view * view).sum().backward()
    assert view.is_leaf and view.grad.tolist() == [4, 6]


def test_a_view_from_no_grad_cannot_be_written_with_gradients(lib, leaf):
    y = leaf(1.0, 2.0) * 1
    with lib.no_grad():
        view = y[0]
    with pytest.raises(RuntimeError, match="view"):
        view.mul_(2)


def test_a_view_of_a_parameter_follows_its_update(lib, leaf):
    x = leaf(1.0, 2.0)
    view = x[1:]
    with lib.no_grad():
        x.mul_(2)
    (view * view).backward()
    assert x.grad.tolist() == [0, 8]


def test_a_saved_leaf_keeps_its_shape():
    """PyTorch refuses the backward pass, as it counts `t_` as a write."""
    x = rushlight.ones(2, 2, requires_grad=True)
    weight = rushlight.tensor([[1.0, 2.0], [3.0, 4.0]], requires_grad=True)
    y = x * weight
    with rushlight.no_grad():
        weight.t_()
    assert rushlight.autograd.grad(y.sum(), x)[0].tolist() == [[1, 2], [3, 4]]


def test_writes_through_the_parts_of_a_complex_tensor(lib, leaf):
    x = leaf(1 + 2j, 3 - 1j)
    y = x * 1
    y.imag.mul_(y.real.clone())
    y.conj()[0].mul_(2j)
    lib.view_as_real(y).mul(lib.tensor([1.0, 10.0])).sum().backward()
    assert x.grad.tolist() == [-16 + 2j, -9 + 30j]


# Each keeps a matrix a matrix, so that any step can follow any other.
VIEWS = {
    "transpose": lambda t: t.t(),
    "rows": lambda t: t[t.shape[0] // 2 :],
    "columns": lambda t: t[:, ::2],
    "row": lambda t: t[0].unsqueeze(0),
    "diagonal": lambda t: t.diagonal()[:, None],
    "reshape": lambda t: t.reshape(t.shape[1], t.shape[0]),
    "unfold": lambda t: t.unfold(1, 1, 2).squeeze(2),
    "detach": lambda t: t.detach(),
}
COMPUTATIONS = {
    "clone": lambda t, other: t.clone(),
    "add": lambda t, other: t + other,
    "mul": lambda t, other: t * other,
    "tanh": lambda t, other: t.tanh(),
    "expand": lambda t, other: t[:1].expand(3, -1) * 0.5,
}
WRITES = {
    "add_": lambda t, other: t.add_(other),
    "mul_": lambda t, other: t.mul_(other),
    "copy_": lambda t, other: t.copy_(other),
    "scale_": lambda t, other: t.mul_(0.5),
    "tanh_": lambda t, other: t.tanh_(),
    "zero_": lambda t, other: t.zero_(),
    "fill_": lambda t, other: t.fill_(other),
    "assign": lambda t, other: t.__setitem__((0, -1), other),
}
PLACES = st.integers(0, 5)
STEPS = st.tuples(st.sampled_from([*VIEWS, *COMPUTATIONS, *WRITES]), PLACES, PLACES)


def run_program(lib, steps):
    """Which tensors require gradients, and two orders of gradients unless they are refused."""
    x = lib.linspace(-1, 1, 12, dtype=lib.float64).view(3, 4).clone().requires_grad_()
    tensors, seen = [lib.ones(4, 3, dtype=lib.float64), x * 1, x.t() * 2], []
    for name, first, second in steps:
        target, other = tensors[-1 - first % len(tensors)], tensors[-1 - second % len(tensors)]
        if name in VIEWS:
            tensors.append(VIEWS[name](target))
        elif name in COMPUTATIONS:
            tensors.append(COMPUTATIONS[name](target, other[0, 0].clone()))
        else:
            if lib is torch:
                _ = target.grad_fn  # Or it takes a view for a leaf, if its base was one.
            WRITES[name](target, other[0, 0].clone())
        seen += [each.requires_grad for each in tensors]
    loss = sum((each * each * each).sum() * place for place, each in enumerate(tensors, 1))
    try:
        (first,) = lib.autograd.grad(loss, x, create_graph=True)
    except RuntimeError as error:
        assert "place" in str(error)
        return seen
    (second,) = lib.autograd.grad((first * x).sum(), x)
    return [*seen, *first.flatten().tolist(), *second.flatten().tolist()]


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(STEPS, min_size=2, max_size=10))
def test_random_programs_have_pytorchs_gradients(steps):
    assert run_program(rushlight, steps) == pytest.approx(run_program(torch, steps), rel=1e-9)
