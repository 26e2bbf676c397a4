"""Custom functions, and the checks by finite differences that serve to test them."""

import weakref

import pytest


@pytest.fixture
def function(lib):
    def make(forward, backward=lambda ctx, grad: grad, **more):
        methods = {"forward": forward, "backward": backward, **more}
        members = {name: staticmethod(method) for name, method in methods.items()}
        return type("Mine", (lib.autograd.Function,), members).apply

    return make


def test_arguments_and_results_of_any_kind(lib, leaf, function):
    def forward(ctx, x, factor, y):
        assert not lib.is_grad_enabled()
        ctx.save_for_backward(x, None, y)
        ctx.factor = factor
        return x * y * factor, "text", x + y

    def backward(ctx, product, text, total):
        x, nothing, y = ctx.saved_tensors
        assert (nothing, text, total.item()) == (None, None, 0)
        assert ctx.needs_input_grad == (True, False, False)
        return product * y * ctx.factor, None, product * x

    x = leaf(2.0)
    product, text, total = function(forward, backward)(x, 5, lib.tensor([3.0]))
    assert (text, product.grad_fn.name(), total.output_nr > 0) == ("text", "MineBackward", True)
    product.backward()
    assert x.grad.item() == 15


def test_setup_context_sees_defaults(leaf, function):
    def setup_context(ctx, inputs, output):
        ctx.factor = inputs[1]

    scale = function(
        lambda x, factor=3: x * factor,
        lambda ctx, grad: (grad * ctx.factor, None),
        setup_context=setup_context,
    )
    x = leaf(1.0)
    (scale(x) + scale(x, factor=10)).backward()
    assert x.grad.item() == 13


def test_results_without_gradients(lib, leaf, function):
    def forward(ctx, x):
        marked = x * 2
        ctx.mark_non_differentiable(marked)
        ctx.set_materialize_grads(False)
        return x * 1, marked, x.long(), x * 3

    seen = []
    apply = function(forward, lambda ctx, *grads: seen.extend(grads))
    results = apply(leaf(1.0))
    assert [each.requires_grad for each in results] == [True, False, False, True]
    results[0].backward()
    assert [each is None for each in seen] == [False, True, True, True]
    assert not apply(lib.ones(1))[0].requires_grad
    with lib.no_grad():
        assert not apply(leaf(1.0))[0].requires_grad


@pytest.mark.parametrize("through_view", [False, True])
def test_a_dirty_input_gets_a_new_history(leaf, function, through_view):
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(3)

    triple, x = function(forward, lambda ctx, grad: grad * 3), leaf(1.0, 1.0)
    y = x * 1
    earlier, target = y.sin(), y[:1] if through_view else y
    assert triple(target) is target
    y.sum().backward()
    assert x.grad.tolist() == [3, 1 if through_view else 3]
    with pytest.raises(RuntimeError, match=r"in-?place"):
        earlier.sum().backward()
    with pytest.raises(RuntimeError, match="leaf"):
        triple(x)


def test_a_dirty_input_must_be_returned(leaf, function):
    with pytest.raises(RuntimeError, match="dirty"):
        function(lambda ctx, x: ctx.mark_dirty(x) or x + 1)(leaf(1.0) * 1)


@pytest.mark.parametrize("forward", [lambda ctx, x: x, lambda ctx, x: x.view(1)])
def test_a_returned_input_or_view_keeps_the_custom_gradient(leaf, function, forward):
    x, reverse = leaf(1.0), function(forward, lambda ctx, grad: -grad)
    y = reverse(x)
    assert y is not x and x.is_leaf and y.data_ptr() == x.data_ptr()
    y.backward()
    assert x.grad.item() == -1
    with pytest.raises(RuntimeError, match="view"):
        reverse(x * 1).mul_(2)


def test_a_saved_result_has_higher_orders_and_makes_no_cycle(lib, leaf, function):
    contexts = []

    def forward(ctx, x):
        contexts.append(weakref.ref(ctx))
        result = x.exp()
        ctx.save_for_backward(result)
        return result

    exp = function(forward, lambda ctx, grad: grad * ctx.saved_tensors[0])
    assert lib.autograd.gradgradcheck(exp, [leaf(0.5, 1.0, dtype=lib.float64)])
    y = exp(leaf(1.0))
    y.add_(1)
    with pytest.raises(RuntimeError, match=r"in-?place"):
        y.backward()
    exp(leaf(1.0))
    assert contexts[-1]() is None


def test_gradients_are_summed_and_cast_to_fit(lib, leaf, function):
    x = leaf(1.0)
    function(lambda ctx, x: x * 1, lambda ctx, _: lib.ones(3, 2, dtype=lib.float64))(x).backward()
    assert (x.grad.tolist(), x.grad.dtype) == ([6], lib.float32)


@pytest.mark.parametrize(
    "backward",
    [
        lambda ctx, grad: grad,
        lambda ctx, grad: (grad, None, grad),
        lambda ctx, grad: (grad, grad),
        lambda ctx, grad: (grad.repeat(2), None),
        lambda ctx, grad: ("text", None),
    ],
)
def test_wrong_gradients_are_refused(leaf, function, backward):
    y = function(lambda ctx, x, factor: x * factor, backward)(leaf(1.0, 2.0), 2)
    with pytest.raises((RuntimeError, TypeError)):
        y.sum().backward()


def test_exceptions_come_back_as_themselves(lib, leaf, function):
    with pytest.raises(ZeroDivisionError):
        function(lambda ctx, x: 1 / 0)(leaf(1.0))
    with pytest.raises(ZeroDivisionError):
        function(lambda ctx, x: x * 1, lambda ctx, grad: 1 / 0)(leaf(1.0)).backward()
    assert lib.is_grad_enabled()


def test_once_differentiable(lib, leaf, function):
    backward = lib.autograd.function.once_differentiable(lambda ctx, grad: grad * 2)
    x = leaf(1.0)
    y = function(lambda ctx, x: x * 2, backward)(x)
    (first,) = lib.autograd.grad(y * y, x, create_graph=True)
    assert first.item() == 8
    with pytest.raises(RuntimeError, match="once_differentiable"):
        first.backward()


@pytest.mark.parametrize("fast_mode", [False, True])
@pytest.mark.parametrize("values", [(0.5, -2.0), (0.5 + 1j, -2j)])
def test_gradcheck_tells_right_from_wrong(lib, leaf, function, fast_mode, values):
    def square(derivative):
        return function(
            lambda ctx, x: ctx.save_for_backward(x) or x * x,
            lambda ctx, grad: None if grad is None else grad * derivative(*ctx.saved_tensors),
        )

    is_complex = isinstance(values[0], complex)
    x = leaf(*values, dtype=lib.complex128 if is_complex else lib.float64)

    def verdicts(derivative):
        checks = lib.autograd.gradcheck, lib.autograd.gradgradcheck
        options = {"fast_mode": fast_mode, "raise_exception": False}
        return [check(square(derivative), [x], **options) for check in checks]

    assert verdicts(lambda x: 2 * x.conj()) == [True, True]
    assert verdicts(lambda x: 2.1 * x.conj()) == [False, True]
    assert verdicts(lambda x: 2 * x) == [not is_complex, True]
    assert verdicts(lambda x: 2 * x.conj().detach()) == [True, False]
    assert x.tolist() == list(values) and x.grad is None
    with pytest.raises(RuntimeError, match=r"Jacobian|finite differences"):
        lib.autograd.gradcheck(square(lambda x: x), [x], fast_mode=fast_mode)


def test_a_custom_operator_gets_a_derivative(lib, leaf):
    @lib.library.custom_op(
        "learned::weigh",
        mutates_args=(),
        schema="(Tensor[] parts, Tensor weight, *, float scale=2.0) -> (Tensor[], Tensor)",
    )
    def weigh(parts, weight, *, scale=2.0):
        products = [lib.from_numpy(part.numpy() * weight.numpy() * scale) for part in parts]
        return products, weight + 1

    def setup_context(ctx, inputs, keyword_only_inputs, output):
        ctx.save_for_backward(inputs[1])
        ctx.scale = keyword_only_inputs["scale"]

    def backward(ctx, products, shifted):
        assert ctx.needs_input_grad == ([True, False], False)
        return [each * ctx.saved_tensors[0] * ctx.scale for each in products], None

    x, weight = leaf(1.0), lib.tensor([3.0])
    with pytest.raises(RuntimeError, match=r"no (autograd formula|derivative)"):
        weigh([x], weight)[0][0].backward()
    weigh.register_autograd(backward, setup_context=setup_context)
    (first, second), shifted = weigh([x, lib.ones(1)], weight, scale=5.0)
    (first + second + shifted).backward()
    assert (first.item(), x.grad.item()) == (15, 15)
