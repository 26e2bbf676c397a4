"""Grad mode, inference mode, anomaly detection and autocast."""

from concurrent.futures import ThreadPoolExecutor

import pytest


def test_grad_modes_nest_and_end_with_an_exception(lib, leaf):
    x = leaf(1.0)
    with pytest.raises(KeyError), lib.no_grad():
        assert not (x * 2).requires_grad and lib.ones(1, requires_grad=True).requires_grad
        with lib.enable_grad():
            assert (x * 2).requires_grad
        x.mul_(2)
        raise KeyError
    assert lib.is_grad_enabled() and x.is_leaf


def test_set_grad_enabled_is_a_call_a_context_and_a_decorator(lib):
    lib.set_grad_enabled(False)
    assert not lib.is_grad_enabled()
    lib.set_grad_enabled(True)
    with lib.set_grad_enabled(False):
        assert not lib.is_grad_enabled()
    decorated = lib.set_grad_enabled(False)(lambda: lib.is_grad_enabled())
    assert (lib.is_grad_enabled(), decorated()) == (True, False)


@pytest.mark.parametrize("name", ["no_grad", "inference_mode"])
def test_decorators_serve_functions_and_generators(lib, name):
    mode = getattr(lib, name)

    @mode
    def bare():
        return lib.is_grad_enabled()

    @mode()
    def steps():
        try:
            received = yield lib.is_grad_enabled()
            yield received
        except KeyError:
            yield "caught", lib.is_grad_enabled()

    assert (bare(), bare.__name__) == (False, "bare")
    running = steps()
    assert (next(running), lib.is_grad_enabled(), running.send(7)) == (False, True, 7)
    assert running.throw(KeyError()) == ("caught", False)
    assert list(running) == []


def test_modes_belong_to_a_thread(lib):
    def modes():
        return (
            lib.is_grad_enabled(),
            lib.is_inference_mode_enabled(),
            lib.is_autocast_enabled("cpu"),
        )

    with lib.inference_mode(), lib.autocast("cpu"), ThreadPoolExecutor(1) as pool:
        assert (modes(), pool.submit(modes).result()) == ((False, True, True), (True, False, False))


def test_backward_runs_in_no_grad(lib, leaf):
    x = leaf(3.0)
    y = x * x
    with lib.no_grad():
        (first,) = lib.autograd.grad(y, x, create_graph=True)
        assert first.requires_grad and not lib.is_grad_enabled()


def test_inference_tensors_can_be_read_but_not_saved_or_written(lib, leaf):
    x = leaf(1.0)
    with lib.inference_mode():
        made = (x * 2).add_(1)
        with lib.inference_mode(False):
            assert (x * 2).requires_grad
    assert made.is_inference() and made[0].is_inference() and not made.requires_grad
    assert (x + made).requires_grad and not made.clone().is_inference()
    for misuse in lambda: x * made, lambda: made.add_(1), made.requires_grad_:
        with pytest.raises(RuntimeError, match=r"[Ii]nference"):
            misuse()


def test_a_write_in_inference_mode_counts(lib, leaf):
    y = leaf(1.0).exp()
    with lib.inference_mode():
        y.add_(1)
    with pytest.raises(RuntimeError, match=r"in-?place"):
        y.backward()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_anomaly_detection_names_the_step_that_gives_a_nan(lib, leaf):
    def run():
        (leaf(0.0).sqrt() * 0).backward()

    run()
    with lib.autograd.detect_anomaly(), pytest.raises(RuntimeError, match="SqrtBackward0"):
        run()
    with lib.autograd.set_detect_anomaly(True, check_nan=False):
        assert lib.is_anomaly_enabled()
        run()
    assert not lib.is_anomaly_enabled()


def test_autocast_lowers_products_and_gives_leaves_their_own_dtype(lib):
    x, weight = lib.randn(3, 4), lib.randn(4, 2, requires_grad=True)
    with lib.autocast("cpu"):
        y = x @ weight
        assert (y.dtype, (x + x).dtype, y.prod().dtype) == (lib.bfloat16, lib.float32, lib.float32)
        assert (x.double() @ weight.double()).dtype == lib.float64
        with lib.autocast("cpu", enabled=False):
            assert (x @ weight).dtype == lib.float32
        with lib.autocast("cpu", dtype=lib.float16):
            assert (x @ x.T).dtype == lib.get_autocast_dtype("cpu") == lib.float16
    y.sum().backward()
    assert weight.grad.dtype == lib.float32 and (x @ weight).dtype == lib.float32
    assert weight.grad[:, 0].tolist() == x.bfloat16().sum(0).tolist()
