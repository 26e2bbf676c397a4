"""`Tensor` and the module's functions: one expression, evaluated by both libraries."""

import copy
import operator
import pickle

import numpy
import pytest
import rushlight
import torch
from hypothesis import given, settings
from hypothesis import strategies as st


def operands(library):
    """Fresh copies of the same tensors, for either library."""
    generator = torch.Generator().manual_seed(0)
    values = {
        "x": torch.randn(2, 3, 4, generator=generator),
        "y": torch.rand(3, 4, generator=generator) + 0.5,
        "n": torch.randint(1, 9, (3, 4), generator=generator),
        "m": torch.rand(3, 4, generator=generator) > 0.5,
        "z": torch.randn(2, 3, dtype=torch.complex64, generator=generator),
    }
    convert = rushlight.from_dlpack if library is rushlight else torch.as_tensor
    return {"lib": library, "numpy": numpy} | {name: convert(v) for name, v in values.items()}


def assert_same(ours, theirs):
    if isinstance(theirs, torch.Tensor):
        assert type(ours) is rushlight.Tensor
        torch.testing.assert_close(torch.from_dlpack(ours.clone()), theirs.clone(), equal_nan=True)
    elif isinstance(theirs, list | tuple):
        assert len(ours) == len(theirs)
        for pair in zip(ours, theirs, strict=True):
            assert_same(*pair)
    else:
        assert (type(ours), ours) == (type(theirs), theirs)


EXPRESSIONS = """
-x; +x; abs(x); ~n; ~m; x @ y.T; y @ x.mT; z.real; z.imag; z.H; z.mH * 1j; x.sum(); x.sum(1)
x.sum((0, 2), True); x.sum(axis=1, keepdims=True); n.sum(dtype=lib.float64); x.max(); x.max(1)
x.max(y); x.max(dim=1).indices; x.sort(descending=True).values; x.topk(2); x.var(1); x.var(False)
x.var(1, False); x.std(dim=1, correction=0); m.any(1); m.all((0, 1)); x.view(6, 4); x.view((6, 4))
x.view(-1); x.view(lib.int32); x.reshape(x.shape[::-1]); x.permute(2, 0, 1); y.expand(2, -1, -1)
y.repeat(2, 1); x.flip(0, 1); x[:1].squeeze(0); x.split(3, -1); x.split([1, 2], 1)
x.chunk(2, dim=2); x.tensor_split(2); x.tensor_split([1], 1); x.add(y, alpha=2); x.add(2, alpha=3)
n.div(2, rounding_mode="floor"); x.clamp(min=0); x.clamp(-y, y); y.where(m, 0.0)
x.masked_fill(m, 1); x.softmax(-1); x.new_zeros(2, 3); x.new_full((2,), 7); x.norm(); x.norm(1, 2)
y.norm("nuc"); m.nonzero(); m.nonzero(as_tuple=True); n.unique(); x.to(lib.float64); x.to("cpu")
x.to("cpu", lib.int32); x.to(n); x.to(dtype=lib.half); x.type(lib.long); x.double(); x.long()
x.bool(); n.float(); x.cpu(); x.new_tensor([1, 2]); x.mT.contiguous().stride(); x.size(); x.size(-1)
x.dim(); x.numel(); len(x); x.mT.is_contiguous(); x.element_size(); x.nbytes; x.tolist()
n.T.tolist(); m.tolist(); z.conj().tolist(); x.half().tolist(); n[0, 0].tolist(); n[:0].tolist()
int(y[0, 0] * 9); float(n[0, 0]); complex(z[0, 0]); range(9)[n[0, 0] - 1]; bool(m[0, 0]); list(y)
f"{y[0, 0]:.2f}"; 100 in n; int(n[0, 0]) in n; reversed(y); x == None; x != "text"; repr(n)
lib.zeros(2, 3); lib.ones((2, 3), dtype=lib.int8); lib.zeros(0); lib.zeros(()); lib.eye(2, 3)
lib.arange(5); lib.arange(1, 5); lib.arange(0, 1, 0.25); lib.full((2,), 1.5, requires_grad=False)
lib.ones(n[0, 0], numpy.int64(2)); lib.add(1, 2); lib.sin(input=x); lib.where(m, y, 0)
lib.pow(2, y); lib.cat([y, y], dim=1); lib.stack((y, y)); lib.einsum("bij,ij->b", x, y)
lib.broadcast_tensors(x, y); lib.add(y, 1, out=lib.empty(0)); lib.exp(y, out=None)
lib.max(y, 0, out=(y[0] * 0, n[0] * 0)); lib.meshgrid(y[0], y[1], indexing="xy")
lib.tensordot(x, y); lib.atleast_3d(y); lib.block_diag(y, y); lib.unique(n, return_counts=True)
lib.unique_consecutive(n, dim=0); lib.cdist(y, y * 2); lib.numel(x)
lib.stft(x.flatten(), 8, window=lib.hann_window(8), return_complex=True)
lib.cartesian_prod(n[0], n[1]); lib.linalg.vector_norm(x, dim=1); lib.linalg.slogdet(y[:, :3]).sign
lib.fft.rfft(x); lib.special.expit(x); lib.ops.aten.add(x, y); lib.ops.aten.add(n, 2.5)
lib.ops.aten.sum(x, [1]); lib.ops.aten.max(x, 1); lib.tensor(3); lib.tensor([1, 2.5])
lib.tensor([[True], [False]]); lib.tensor([]); lib.tensor([[], []]); lib.tensor([1j, 2])
lib.tensor(range(3), dtype=lib.half); lib.tensor([1.7, -1.7], dtype=lib.int8)
lib.tensor([numpy.float64(1), 2]); lib.tensor(numpy.arange(3, dtype="int16"))
lib.tensor([y[0, 0], 1]); lib.tensor([2**63], dtype=lib.uint64).tolist(); lib.as_tensor((1, 2))
lib.Tensor([1, 2]); x[1]; x[-1, 2]; x[..., 1:]; x[:, None, ::2]; x[()]; x[True]; x[:, m]; x[[1, 0]]
x[:, [0, 2], [1, 3]]; x[[]]; x[[True, False]]; x[numpy.array([1])]; x[numpy.int64(1)]
x[n[0, 0] % 2]; x[: 10**30]; x[:, : n[0, 0]]
lib.arange(3, dtype=float); x.to(int); x.data; n.is_signed(); type(x.unbind()); type(lib.where(m))
"""


@pytest.mark.parametrize("text", EXPRESSIONS.replace("\n", "; ").strip("; ").split("; "))
def test_expressions_give_pytorchs_results(text):
    assert_same(eval(text, operands(rushlight)), eval(text, operands(torch)))


WRONG = """
x + "text"; x @ 2; x < None; x & 1; x.sum("1"); x.sum(9); x.view(5, 5); x.view(2.0, 12)
x.sum(1, 2, 3, 4); lib.sin(1.0); lib.cat([x, 1]); lib.zeros(2, size=3); lib.max(x, 0, out=y)
lib.add(x); x.add(y, beta=1); int(x); float(z[0, 0]); range(9)[y[0, 0]]; bool(x); len(x.sum())
list(x.sum()); x.item(); x[2]; x[0, 0, 0, 0]; x[::-1]; x[::0]; x[1.5]; x[y]; x[[5]]; x[m]; x[1.5:]
x.sum()[0]; x.__setitem__(0, [1]); x.__setitem__(0, x); n.__iadd__(0.5); lib.tensor([[1], [1, 2]])
lib.tensor(["a"], dtype=lib.int8); lib.tensor([300], dtype=lib.uint8); lib.from_numpy([1])
lib.from_numpy(numpy.arange(3)[::-1]); lib.from_numpy(numpy.array(["a"])); x.bfloat16().numpy()
z.conj().numpy(); z.conj().imag.numpy()
lib.tensor([[1], 2]); lib.tensor([1, [2]]); lib.ops.aten._efficientzerotensor([2]).numpy()
"""


@pytest.mark.parametrize("text", WRONG.replace("\n", "; ").strip("; ").split("; "))
def test_what_pytorch_rejects_is_rejected_likewise(text):
    with pytest.raises(Exception) as theirs:
        eval(text, operands(torch))
    with pytest.raises(theirs.type):
        eval(text, operands(rushlight))


ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow"]
BITWISE = ["and_", "or_", "xor", "lshift", "rshift"]


@pytest.mark.parametrize("name", [*ARITHMETIC, *BITWISE, "eq", "ne", "lt", "le", "gt", "ge"])
def test_python_operators_in_every_form(name):
    def results(library):
        values = operands(library)
        tensor, number = (values["n"], 3) if name in BITWISE else (values["y"], 1.5)
        other = values["n"] % 3 + 1
        function = getattr(operator, name)
        yield from (function(tensor, other), function(tensor, number), function(number, tensor))
        in_place = getattr(operator, f"i{name.rstrip('_')}", None)
        for operand in (other, number) if in_place else ():
            assert in_place(tensor, operand) is tensor
            yield tensor.clone()

    assert_same(list(results(rushlight)), list(results(torch)))


def test_an_array_on_either_side_gives_a_tensor():
    tensor, array = rushlight.ones(2), numpy.float32([1, 2])
    for result in array + tensor, tensor + array, numpy.float32(2) * tensor + array - 1:
        assert (type(result), result.tolist()) == (rushlight.Tensor, [2, 3])


bounds = st.none() | st.integers(-5, 5)
indices = st.one_of(
    st.integers(-2, 1),
    st.builds(slice, bounds, bounds, st.none() | st.integers(1, 3)),
    st.sampled_from([None, True, [0, 1], [[1], [0]], [-1]]),
)


@settings(max_examples=150, deadline=None, derandomize=True, database=None)
@given(st.lists(indices, max_size=3), st.none() | st.integers(0, 3), st.booleans())
def test_subscripts_read_and_write_what_pytorchs_do(items, ellipsis_at, assigns_number):
    if ellipsis_at is not None:
        items.insert(ellipsis_at, ...)
    subscript = tuple(items)
    ours, theirs = operands(rushlight)["x"], operands(torch)["x"]
    assert_same(ours[subscript], theirs[subscript])
    for tensor in ours, theirs:
        tensor[subscript] = 7 if assigns_number else tensor[subscript] * 2
    assert_same(ours, theirs)


@pytest.mark.filterwarnings("ignore:Using a non-tuple sequence")
def test_a_list_of_lists_is_read_as_a_tuple_as_in_pytorch():
    with pytest.warns(UserWarning, match="Pass a tuple"):
        assert_same(*(operands(each)["y"][[[0, 1], [1, 2]]] for each in (rushlight, torch)))


def test_a_mismatch_lists_the_overloads():
    with pytest.raises(TypeError, match=r"(?s)no overload takes \(Tensor, str\).*sum\.dim_IntList"):
        rushlight.ones(2).sum("1")


def test_a_list_that_holds_itself_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(ValueError, match="at most 64"):
        rushlight.tensor(endless)


@pytest.mark.parametrize(
    "text",
    [
        "x.permute(2, 0, 1)",
        "n[1:, ::2]",
        "m[:0]",
        "z.conj()",
        "y.bfloat16()[0, 0]",
        "lib.ops.aten._efficientzerotensor([2])",
    ],
)
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_deep_copies_have_the_values_and_the_order_of_dimensions(text, duplicate):
    tensor = eval(text, operands(rushlight))
    twin = duplicate(tensor)
    assert (twin.tolist(), twin.dtype, twin.shape) == (tensor.tolist(), tensor.dtype, tensor.shape)
    assert twin.stride() == tensor.clone().stride() or tensor.numel() == 0
    values = tensor.tolist()
    twin.fill_(1)
    assert tensor.tolist() == values


def test_other_things_survive_pickling():
    things = [rushlight.int8, rushlight.device("cpu"), rushlight.add, rushlight.Tensor.sum]
    things += [rushlight.linalg.vector_norm, rushlight.einsum, rushlight.ops.aten.add.Tensor]
    assert pickle.loads(pickle.dumps(things)) == things
    assert pickle.loads(pickle.dumps(rushlight.tensor([4, 7]).max(0))).indices.item() == 1
    assert pickle.loads(pickle.dumps(rushlight.empty(2, 3, device="meta"))).is_meta


def test_a_shallow_copy_shares_memory_and_tensors_hash_by_identity():
    tensor = rushlight.zeros(2)
    twin = copy.copy(tensor)
    assert twin.data_ptr() == tensor.data_ptr()
    assert len({tensor, twin, tensor}) == 2


@pytest.mark.parametrize(
    ("tensor", "values"),
    [
        (rushlight.tensor([1 + 2j]).conj(), [1 - 2j]),
        (rushlight.tensor([1 + 2j]).conj().imag, [-2]),
        (rushlight.ops.aten._efficientzerotensor([2]), [0, 0]),
    ],
    ids=["conjugated", "negated", "zero"],
)
def test_lazy_tensors_cross_only_as_copies(tensor, values):
    with pytest.raises(RuntimeError, match="force=True"):
        numpy.asarray(tensor)
    with pytest.raises(BufferError, match="does not hold its values"):
        torch.from_dlpack(tensor)
    assert tensor.numpy(force=True).tolist() == values
    assert numpy.from_dlpack(tensor, copy=True).tolist() == values


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda x: rushlight.ops.aten._nested_tensor_from_tensor_list([x, x[1:]]), "nested"),
        (lambda x: rushlight.quantize_per_tensor(x, 0.5, 0, rushlight.qint8), "(?i)quantize"),
    ],
)
def test_nested_and_quantized_tensors_print_but_do_not_cross(make, kind):
    tensor = make(rushlight.ones(3))
    assert "1." in repr(tensor)
    assert copy.deepcopy(tensor).dtype == tensor.dtype
    for leave in numpy.asarray, torch.from_dlpack, pickle.dumps, rushlight.Tensor.tolist:
        with pytest.raises((RuntimeError, TypeError, BufferError), match=kind):
            leave(tensor)


def test_a_zero_tensor_has_no_address():
    with pytest.raises(RuntimeError, match="zero tensor"):
        rushlight.ops.aten._efficientzerotensor([2]).data_ptr()


def test_pytorchs_negated_view_keeps_its_sign():
    negated = torch.tensor([1 + 2j]).conj().imag
    for copies in None, True:
        assert rushlight.from_dlpack(negated, copy=copies).tolist() == [-2]


def test_from_numpy_shares_memory_and_tensor_does_not():
    array = numpy.zeros(2)
    shared, also_shared = rushlight.from_numpy(array), rushlight.as_tensor(array)
    copied = rushlight.tensor(array)
    array[0] = 1
    assert (shared.tolist(), also_shared.tolist(), copied.tolist()) == ([1, 0], [1, 0], [0, 0])


def test_a_generator_resumes_from_its_state():
    generator = rushlight.Generator().manual_seed(-5)
    rushlight.randn(3, generator=generator)
    twins = [
        rushlight.Generator().set_state(generator.get_state()),
        generator.clone_state(),
        pickle.loads(pickle.dumps(generator)),
    ]
    expected = rushlight.randn(5, generator=generator).tolist()
    assert [rushlight.randn(5, generator=twin).tolist() for twin in twins] == [expected] * 3
    assert generator.initial_seed() == torch.Generator().manual_seed(-5).initial_seed()


def test_the_default_generator_gives_pytorchs_numbers():
    def draws(library):
        library.manual_seed(3)
        state = library.get_rng_state()
        first = library.rand(4)
        library.set_rng_state(state)
        return [first, library.randint(9, (4,)), library.initial_seed()]

    assert_same(draws(rushlight), draws(torch))


def test_pytorchs_generator_is_used_and_advanced():
    generator = torch.Generator().manual_seed(1)
    expected = torch.rand(6, generator=generator.clone_state())
    assert_same(rushlight.rand(3, generator=generator), expected[:3])
    assert torch.rand(3, generator=generator).equal(expected[3:])
