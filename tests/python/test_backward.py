"""Backward passes, and what a tensor knows of its history."""

import copy
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
import rushlight


def test_gradients_accumulate_in_leaves(leaf):
    x, w = leaf(1.0, 2.0), leaf(3.0, 4.0)
    assert x.grad is None
    for count in 1, 2:
        (x * w + x).sum().backward()
        assert x.grad.tolist() == [4 * count, 5 * count]
    assert w.grad.tolist() == [2, 4]
    assert not x.grad.requires_grad
    del w.grad
    x.grad = None
    assert x.grad is None and w.grad is None


def test_a_tensor_of_one_element_is_not_taken_for_a_number(lib, leaf):
    x = leaf(2.0, dtype=lib.float64)
    for operand in x, x.detach():
        for result in 3 + operand, 3 - operand, 3 * operand, 4 / operand:
            assert (result.shape, result.dtype) == ((1,), lib.float64)
    sum([3 * x, 4 / x, 1 - x]).backward()
    assert x.grad.item() == 1
    with pytest.raises(TypeError):
        lib.add(x, x, alpha=x[0])


def test_leaves_share_no_gradient_with_each_other_or_the_caller(lib, leaf):
    x, y, seed = leaf(1.0), leaf(2.0), lib.ones(1)
    (x + y).backward(seed)
    x.grad.mul_(5)
    assert (y.grad.item(), seed.item()) == (1, 1)


def test_a_gradient_has_the_strides_of_its_leaf(lib):
    x = lib.ones(2, 3).t().requires_grad_()
    (x * lib.ones(3, 2)).backward(lib.ones(3, 2))
    assert x.grad.stride() == x.stride()


def test_the_graph_can_be_walked(lib, leaf):
    x = leaf(1.0)
    y = x * lib.ones(1)
    assert (x.is_leaf, x.grad_fn, y.is_leaf) == (True, None, False)
    assert y.grad_fn is y.grad_fn and y.grad_fn.name() == "MulBackward0"
    (accumulator, number), constant = y.grad_fn.next_functions
    assert accumulator.name().endswith("AccumulateGrad")
    assert (number, constant) == (0, (None, 0))
    assert [part.output_nr for part in leaf(1.0, 2.0).unbind()] == [0, 1]


def test_only_inexact_leaves_choose_to_require_gradients(lib, leaf):
    assert lib.zeros(2, requires_grad=True).requires_grad
    assert lib.ones(2).new_ones(3, requires_grad=True).is_leaf
    assert not lib.ones_like(leaf(1.0)).requires_grad
    assert not (leaf(1.0) > 0).requires_grad and not leaf(1.0).long().requires_grad
    with pytest.raises(RuntimeError):
        lib.arange(3, requires_grad=True)
    y = leaf(1.0) * 2
    assert y.requires_grad_() is y
    for change in lambda: y.requires_grad_(False), lambda: setattr(y, "requires_grad", True):
        with pytest.raises(RuntimeError, match="leaf"):
            change()


def test_a_leaf_that_is_frozen_before_the_pass_gets_nothing(leaf):
    x, w = leaf(1.0), leaf(2.0)
    y = x * w
    x.requires_grad = False
    y.backward()
    assert x.grad is None and w.grad.item() == 1


@pytest.mark.parametrize(
    "call",
    [
        lambda lib, x: (x * 2).backward(),
        lambda lib, x: (x * 2).backward(lib.ones(3)),
        lambda lib, x: (x * 2).backward(lib.ones(2) * 1j),
        lambda lib, x: (x * 1j).sum().backward(),
        lambda lib, x: lib.ones(()).backward(),
        lambda lib, x: x.sum().backward(inputs=[]),
        lambda lib, x: x.sum().backward(inputs=[lib.ones(2)]),
        lambda lib, x: lib.autograd.grad(x.sum(), lib.ones(2)),
        lambda lib, x: lib.autograd.grad(x.sum(), x * 2),
        lambda lib, x: setattr(x, "grad", lib.ones(3)),
        lambda lib, x: setattr(x, "grad", lib.ones(2, device="meta")),
        lambda lib, x: setattr(x, "grad", x),
        lambda lib, x: setattr(x, "data", lib.arange(2)),
        lambda lib, x: lib.add(x, 1, out=lib.ones(2)),
        lambda lib, x: lib.ones(2).retain_grad(),
        lambda lib, x: x.numpy(),
        lambda lib, x: numpy.asarray(x),
        lambda lib, x: copy.deepcopy(x * 2),
    ],
)
def test_misuse_is_refused(lib, leaf, call):
    with pytest.raises(RuntimeError):
        call(lib, leaf(1.0, 2.0))


def test_saved_tensors_serve_one_pass_unless_retained(leaf):
    x = leaf(3.0)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.item() == 12
    with pytest.raises(RuntimeError, match="retain_graph"):
        y.backward()


def test_grad_changes_no_leaf_and_runs_only_what_it_needs(lib, leaf):
    x, w, unused = leaf(2.0), leaf(3.0), leaf(4.0)
    middle, aside = x * x, w * w
    y = middle * aside
    found = lib.autograd.grad(y, [middle, x, x, unused, y], allow_unused=True)
    assert [each if each is None else each.item() for each in found] == [9, 36, 36, None, 1]
    assert x.grad is None
    aside.backward()  # Its saved tensors are still there.
    assert w.grad.item() == 6
    assert lib.autograd.grad(x * 2, unused, materialize_grads=True)[0].item() == 0


def test_inputs_choose_which_tensors_get_a_gradient(lib, leaf):
    x, w = leaf(2.0), leaf(3.0)
    middle = x * w
    lib.autograd.backward([middle * 2, middle], [None, lib.tensor([5.0])], inputs=[w, middle])
    assert (x.grad, w.grad.item(), middle.grad.item()) == (None, 14, 7)


def test_higher_orders(lib, leaf):
    x = leaf(2.0)
    y, orders = x * x * x * x, []
    for _ in range(4):
        (y,) = lib.autograd.grad(y, x, create_graph=True)
        orders.append(y.item())
    assert orders == [32, 48, 48, 24]


@pytest.mark.filterwarnings("ignore:Using backward")
def test_an_accumulated_gradient_can_be_differentiated(lib, leaf):
    x = leaf(2.0)
    (x * x * x).backward(create_graph=True)
    first = x.grad
    (x * x).backward(create_graph=True)
    assert (first.item(), x.grad.item()) == (12, 16)
    assert lib.autograd.grad(x.grad, x)[0].item() == 14
    x.grad = None


def test_detach_shares_the_version_and_data_does_not(leaf):
    y = leaf(0.0).exp()
    y.data.mul_(2)
    assert not y.data.requires_grad and y.detach().is_leaf
    y.backward(retain_graph=True)
    y.detach().mul_(2)
    with pytest.raises(RuntimeError, match=r"in-?place"):
        y.backward()
    assert y.detach_() is y and y.grad_fn is None and not y.requires_grad


def test_data_can_be_replaced(lib, leaf):
    x = leaf(1.0)
    earlier = x * 2
    x.data = lib.ones(3, dtype=lib.float64)
    (x * 2).sum().backward()
    assert (x.grad.tolist(), x.grad.dtype, earlier.item()) == ([2, 2, 2], lib.float64, 2)


class TestGradDtype:
    def test_by_default_it_is_the_tensors_own(self, lib, leaf):
        x = leaf(1.0)
        assert x.grad_dtype == lib.float32
        x.backward(lib.ones(1, dtype=lib.float64))
        (x * lib.ones(1, dtype=lib.float64)).backward()
        assert (x.grad.dtype, x.grad.item()) == (lib.float32, 2)
        with pytest.raises(RuntimeError, match="dtype"):
            x.grad = lib.ones(1, dtype=lib.float64)

    def test_a_dtype_casts_gradients_and_refuses_others(self, lib, leaf):
        x = leaf(1.0, dtype=lib.bfloat16)
        x.grad_dtype = lib.float32
        x.grad = lib.tensor([1024.0])
        (x * 3).backward()
        assert (x.grad_dtype, x.grad.dtype, x.grad.item()) == (lib.float32, lib.float32, 1027)
        assert lib.autograd.grad(x * 3, x)[0].dtype == lib.float32
        with pytest.raises(RuntimeError, match="dtype"):
            x.grad = lib.ones(1, dtype=lib.bfloat16)

    def test_none_keeps_any_dtype(self, lib, leaf):
        class Halve(lib.autograd.Function):
            forward = staticmethod(lambda ctx, x: x.clone())
            backward = staticmethod(lambda ctx, grad: grad.half())

        x = leaf(1.0)
        x.grad_dtype = None
        assert x.grad_dtype is None
        Halve.apply(x).backward()
        assert x.grad.dtype == lib.float16
        x.grad = lib.ones(1, dtype=lib.float64)
        assert x.grad.dtype == lib.float64

    def test_it_cannot_contradict_an_existing_gradient(self, lib, leaf):
        x = leaf(1.0)
        x.backward()
        with pytest.raises(RuntimeError, match="dtype"):
            x.grad_dtype = lib.float64
        x.grad_dtype = lib.float32
        x.grad_dtype = None
        x.grad = None
        x.grad_dtype = lib.float64
        x.backward()
        assert x.grad.dtype == lib.float64

    def test_it_can_change_while_an_earlier_graph_lives(self, lib, leaf):
        x = leaf(1.0)
        earlier = x * 2
        x.grad_dtype = lib.float64
        (earlier + x).backward()
        assert (x.grad.dtype, x.grad.item()) == (lib.float64, 3)

    def test_only_leaves_have_it(self, lib, leaf):
        y = leaf(1.0) * 2
        for use in lambda: y.grad_dtype, lambda: setattr(y, "grad_dtype", lib.float64):
            with pytest.raises(RuntimeError, match=r"lea[fv]"):
                use()


@pytest.mark.parametrize(
    ("make", "text"),
    [
        (lambda x: x, "tensor([1., 2.], requires_grad=True)"),
        (lambda x: x * x, "tensor([1., 4.], grad_fn=<MulBackward0>)"),
        (lambda x: x.detach(), "tensor([1., 2.])"),
    ],
)
def test_repr(leaf, make, text):
    assert repr(make(leaf(1.0, 2.0))) == text


def test_memory_is_shared_only_when_detached(lib, leaf):
    x = leaf(1.0)
    with pytest.raises(BufferError, match="detach"):
        numpy.from_dlpack(x)
    assert x.numpy(force=True).tolist() == x.detach().numpy().tolist() == x.tolist() == [1]
    with lib.no_grad():
        assert x.numpy().tolist() == [1]


@pytest.mark.parametrize(
    "clone", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))]
)
def test_a_copy_is_a_leaf_of_its_own(leaf, clone):
    x = leaf(1.0)
    x.backward()
    twin = clone(x)
    assert twin.is_leaf and twin.requires_grad
    (twin * 5).backward()
    assert (x.grad.item(), twin.grad.item()) == (1, 6 if clone is copy.deepcopy else 5)


def test_threads_run_backward_at_once(lib):
    shared = lib.ones(300, requires_grad=True)
    common = shared * shared

    def work(factor):
        for _ in range(50):
            (common * factor + shared).sum().backward(retain_graph=True)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert shared.grad.tolist() == [50 * (2 * 6 + 4)] * 300


def test_a_long_chain_runs_and_is_destroyed():
    x = rushlight.ones((), requires_grad=True)
    y = x
    for _ in range(100_000):
        y = y * x
    y.backward(retain_graph=True)
    del y
    assert x.grad.item() == 100_001


def test_the_process_exits_cleanly_with_callbacks_in_place():
    program = """
import rushlight, threading
class Same(rushlight.autograd.Function):
    forward = backward = staticmethod(lambda ctx, x: x + 0)
x = rushlight.ones(1, requires_grad=True)
x.register_hook(lambda grad: started.set())
rushlight.autograd.graph.saved_tensors_hooks(lambda t: t, lambda t: t).__enter__()
y, started = Same.apply(x * x), threading.Event()
def forever():
    while True:
        Same.apply(x).backward()
threading.Thread(target=forever, daemon=True).start()
started.wait()
"""
    process = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (process.returncode, process.stderr) == (0, "")
