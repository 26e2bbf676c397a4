"""Hooks on gradients and on saved tensors, `retain_grad`, and checkpointing."""

import weakref

import pytest
import rushlight


class Token:
    """Stands for something whose release a test watches."""


def test_hooks_run_in_order_and_may_replace_the_gradient(leaf):
    x, seen = leaf(1.0), []
    y = x * 2
    y.retain_grad()
    y.register_hook(lambda grad: grad + 1)
    y.register_hook(lambda grad: seen.append(("y", grad.item())))
    y.register_hook(lambda grad: grad * 10)
    x.register_post_accumulate_grad_hook(lambda own: seen.append((own is x, own.grad.item())))
    x.register_hook(lambda grad: seen.append(("x", grad.item(), x.grad)))
    (y + y).backward()
    assert seen == [("y", 3), ("x", 60, None), (True, 60)]
    assert y.grad.item() == 30


def test_grad_runs_hooks_but_accumulates_nothing(lib, leaf):
    x = leaf(1.0)
    y = x * 2
    x.register_hook(lambda grad: grad * 3)
    y.register_hook(lambda grad: grad * 5)
    x.register_post_accumulate_grad_hook(lambda _: pytest.fail("nothing was accumulated"))
    assert lib.autograd.grad(y * 1, y)[0].item() == 5
    assert lib.autograd.grad(y * 1, x)[0].item() == 30


def test_a_hook_can_be_removed_by_itself_or_after_its_tensor_has_gone(leaf):
    x = leaf(1.0)
    y = x * 1
    late = y.register_hook(lambda grad: grad * 100)
    once = x.register_hook(lambda grad: once.remove() or grad * 10)
    z = y * 1
    del y
    late.remove()
    late.remove()
    with x.register_hook(lambda grad: grad * 2):
        z.backward(retain_graph=True)
    z.backward()
    assert x.grad.item() == 21


def test_a_hook_stays_with_the_value_and_retain_grad_with_the_tensor(leaf):
    y, seen = leaf(1.0) * 1, []
    y.retain_grad()
    y.register_hook(lambda grad: seen.append(("before", grad.item())))
    removed = y.register_hook(lambda grad: seen.append("removed"))
    y.mul_(3)
    y.register_hook(lambda grad: seen.append(("after", grad.item())))
    y.register_hook(lambda grad: seen.append("kept"))
    removed.remove()
    y.backward()
    assert seen == [("after", 1), "kept", ("before", 3)]
    assert y.retains_grad and y.grad.item() == 1


def test_a_retained_gradient_accumulates_and_others_warn(leaf):
    x = leaf(1.0, 2.0)
    first, second = x.unbind()
    second.retain_grad()
    for _ in range(2):
        (first * 2 + second * 3).backward()
    assert second.grad.item() == 6
    with pytest.warns(UserWarning, match="retain_grad"):
        assert first.grad is None


def test_an_exception_comes_back_as_itself(leaf):
    x, error = leaf(1.0), KeyError("mine")

    def fail(grad):
        raise error

    with x.register_hook(fail), pytest.raises(KeyError) as caught:
        (x * 2).backward()
    assert caught.value is error
    (x * 2).backward()
    assert x.grad.item() == 2


@pytest.mark.parametrize(
    "hook", [lambda grad: grad.double(), lambda grad: grad.expand(2), lambda grad: "text"]
)
@pytest.mark.parametrize("is_leaf", [True, False])
def test_a_hook_must_return_a_like_gradient(leaf, hook, is_leaf):
    x = leaf(1.0) if is_leaf else leaf(1.0) * 2
    x.register_hook(hook)
    with pytest.raises((RuntimeError, TypeError)):
        (x * 2).backward()


def test_hooks_need_a_tensor_that_gets_gradients(lib, leaf):
    with pytest.raises(RuntimeError):
        lib.ones(1).register_hook(print)
    with pytest.raises(RuntimeError):
        (leaf(1.0) * 2).register_post_accumulate_grad_hook(print)


def test_a_hook_may_run_a_backward_pass_and_clear_the_gradient(lib, leaf):
    x, other = leaf(1.0), leaf(1.0)

    def step(parameter):
        with lib.enable_grad():
            (other * 4).backward()
        parameter.sub_(parameter.grad)
        parameter.grad = None

    x.register_post_accumulate_grad_hook(step)
    (x * 3).backward()
    assert (x.item(), x.grad, other.grad.item()) == (-2, None, 4)


def test_a_hook_is_released_with_its_tensor(leaf):
    token, y = Token(), leaf(1.0) * 2
    y.register_hook(lambda grad, token=token: None)
    watcher = weakref.ref(token)
    del token, y
    assert watcher() is None


def test_saved_tensors_are_packed_and_freed_as_soon_as_they_are_used(lib, leaf):
    x, alive, seen = leaf(0.0), weakref.WeakSet(), []

    def pack(tensor):
        token = Token()
        token.values = tensor.tolist()
        alive.add(token)
        return token

    with lib.autograd.graph.saved_tensors_hooks(pack, lambda token: lib.tensor(token.values)):
        y = x.exp()
        z = y.sin()
    for tensor in z, y, x:
        tensor.register_hook(lambda grad: seen.append(len(alive)))
    (z * z).backward()
    assert seen == [2, 1, 0]
    assert x.grad.item() == pytest.approx(0.9092974)


def test_the_innermost_saved_tensor_hooks_apply_and_keep_the_history(lib, leaf):
    x, hooks = leaf(3.0), lib.autograd.graph.saved_tensors_hooks
    with hooks(pytest.fail, pytest.fail), hooks(lambda t: t.detach().double(), lambda t: t.float()):
        y = x * x * x
    (first,) = lib.autograd.grad(y, x, create_graph=True)
    assert (first.item(), lib.autograd.grad(first, x)[0].item()) == (27, 18)


def checkpoint(lib, *args, **kwargs):
    return lib.utils.checkpoint.checkpoint(*args, use_reentrant=False, **kwargs)


@pytest.mark.parametrize("autocast", [False, True])
def test_a_checkpoint_repeats_its_dropout_and_leaves_the_generator_alone(lib, autocast):
    x, weight, calls = lib.randn(4, 8, requires_grad=True), lib.randn(8, 8, requires_grad=True), []

    def block(hidden, p, *, scale):
        calls.append(p)
        return {"out": lib.dropout(hidden @ weight, p, True).sin() * scale, "p": p}

    def run(call):
        lib.manual_seed(1)
        with lib.autocast("cpu", enabled=autocast):
            result = call(block, x, 0.5, scale=2)
        between = lib.rand(1)
        gradients = lib.autograd.grad(result["out"].sum(), [x, weight])
        return [result["p"], *(each.tolist() for each in (*gradients, between, lib.rand(1)))]

    plain = run(lambda function, *args, **kwargs: function(*args, **kwargs))
    assert run(lambda *args, **kwargs: checkpoint(lib, *args, **kwargs)) == plain
    assert len(calls) == 3


def test_checkpoints_nest_and_have_higher_orders(lib, leaf):
    x = leaf(2.0)
    y = checkpoint(lib, lambda a: checkpoint(lib, lambda b: b * b, a * a) * a, x)
    (first,) = lib.autograd.grad(y, x, create_graph=True)
    assert (first.item(), lib.autograd.grad(first, x)[0].item()) == (80, 160)


def test_a_checkpoint_saves_only_its_inputs(lib, leaf):
    saved = []
    with lib.autograd.graph.saved_tensors_hooks(
        lambda t: saved.extend(t.tolist()) or t, lambda t: t
    ):
        checkpoint(lib, lambda a: a.exp().exp().sin(), leaf(0.5))
    assert saved == [0.5]


def test_a_checkpoint_notices_a_written_input_and_a_changed_function(lib, leaf):
    x = leaf(1.0) * 1
    y = checkpoint(lib, lib.sin, x)
    x.add_(1)
    with pytest.raises(RuntimeError, match=r"in-?place"):
        y.backward()
    functions = iter([lambda a: a.sin().sin(), lambda a: a + 1])
    y = checkpoint(lib, lambda a: next(functions)(a), leaf(1.0))
    with pytest.raises(RuntimeError):
        y.backward()


def test_an_unpack_hook_must_return_a_tensor_like_the_saved_one():
    x = rushlight.ones(3, requires_grad=True)
    for unpack, error in (lambda t: None, TypeError), (lambda t: t[:2], RuntimeError):
        with rushlight.autograd.graph.saved_tensors_hooks(lambda t: t, unpack):
            y = x.sin().sum()
        with pytest.raises(error):
            y.backward()
