"""The Python package: exchange of tensors, calls and errors."""

import gc
import subprocess
import sys
import threading
import weakref

import numpy
import pytest
import rushlight
import torch
from rushlight.ops import aten

DTYPES = [dtype.name for dtype in rushlight.dtype if not dtype.name.startswith("q")]


@pytest.mark.parametrize("name", DTYPES)
def test_a_round_trip_shares_memory(name):
    original = torch.arange(24).reshape(2, 3, 4).to(getattr(torch, name)).permute(2, 0, 1)[1:]
    tensor = rushlight.from_dlpack(original)
    assert (tensor.shape, tensor.stride(), tensor.ndim) == ((3, 2, 3), (1, 12, 4), 3)
    assert (tensor.dtype, tensor.device) == (getattr(rushlight, name), rushlight.device("cpu"))
    back = torch.from_dlpack(tensor)
    assert (back.data_ptr(), back.stride()) == (original.data_ptr(), original.stride())
    assert back.dtype == original.dtype


@pytest.mark.parametrize("shape", [(), (0,), (2, 0, 3), (1, 1)])
def test_tensors_of_one_or_no_element_cross(shape):
    array = numpy.full(shape, 3.0)
    numpy.testing.assert_array_equal(rushlight.from_dlpack(array).numpy(), array, strict=True)


def test_numpy_shares_memory_unless_asked_to_copy():
    array = numpy.zeros(3)
    tensor = rushlight.from_dlpack(array)
    for shared in tensor.numpy(), numpy.asarray(tensor), numpy.from_dlpack(tensor):
        assert numpy.shares_memory(shared, array) and shared.flags.writeable
    for copy in numpy.array(tensor), numpy.from_dlpack(tensor, copy=True):
        assert not numpy.shares_memory(copy, array)
    assert rushlight.from_dlpack(array, copy=True).data_ptr() != tensor.data_ptr()


def test_the_source_lives_exactly_as_long_as_its_views():
    array = numpy.arange(4.0)
    source = weakref.ref(array)
    view = aten.select.int(rushlight.from_dlpack(array), 0, 3)
    unused_capsule = view.__dlpack__()
    del array, view
    gc.collect()
    assert source() is not None
    del unused_capsule
    assert source() is None


@pytest.mark.parametrize(
    ("array", "obstacle"),
    [
        (numpy.arange(4.0)[::-1], "negative strides"),
        (numpy.frombuffer(bytes(range(8)), numpy.int16), "read-only"),
        (numpy.frombuffer(bytearray(range(9)), numpy.int32, offset=1), "misaligned"),
    ],
)
def test_what_cannot_be_shared_is_copied_and_never_written(array, obstacle):
    numpy.testing.assert_array_equal(rushlight.from_dlpack(array).numpy(), array)
    with pytest.raises(BufferError, match=obstacle):
        rushlight.from_dlpack(array, copy=False)
    with pytest.raises(BufferError, match=obstacle):
        aten.fill_.Scalar(array, 1)


def test_a_capsule_is_taken_once():
    capsule = torch.ones(2).__dlpack__()
    assert rushlight.from_dlpack(capsule).shape == (2,)
    with pytest.raises(BufferError, match="not been used"):
        rushlight.from_dlpack(capsule)


def test_what_cannot_cross_is_refused():
    with pytest.raises(TypeError, match=r"__dlpack__.*list"):
        rushlight.from_dlpack([1, 2])
    with pytest.raises(BufferError, match="no dtype"):
        rushlight.from_dlpack(torch.empty(2, dtype=torch.float4_e2m1fn_x2))
    with pytest.raises(TypeError, match="bfloat16"):
        aten.zeros.default([2], dtype=rushlight.bfloat16).numpy()
    with pytest.raises(BufferError, match="meta"):
        aten.zeros.default([2], device="meta").numpy()


def test_shared_memory_does_not_move():
    tensor = aten.zeros.default([2])
    array = tensor.numpy()
    with pytest.raises(RuntimeError, match="cannot grow"):
        aten.add.out(torch.ones(999), 1, out=tensor)
    assert array.tolist() == [0, 0]


def test_writing_forms_return_the_very_object():
    tensor, out = aten.ones.default([2]), aten.ones.default([0])
    assert aten.add_.Tensor(tensor, 2, alpha=3) is tensor
    assert aten.add.out(tensor, other=tensor, out=out) is out
    assert out.numpy().tolist() == [14, 14]


def test_a_foreign_tensor_is_written_in_place_and_returned():
    array = numpy.zeros(2)
    assert aten.fill_.Scalar(array, 5) is array
    assert array.tolist() == [5, 5]
    with pytest.raises(RuntimeError, match=r"resize.*rushlight\.Tensor"):
        aten.add.out(torch.ones(2), 1, out=torch.ones(0))


def test_results_have_pythons_types():
    tensor = aten.arange.default(6)
    assert [part.shape for part in aten.split.Tensor(tensor, 4)] == [(4,), (2,)]
    assert type(aten.split.Tensor(tensor, 4)) is list
    assert type(aten.max.dim(tensor, 0)) is tuple
    assert repr(aten.item.default(aten.select.int(tensor, 0, 5))) == "5"


@pytest.mark.parametrize("dtype", [rushlight.int16, torch.int16, numpy.dtype("int16"), numpy.int16])
def test_others_dtypes_and_numbers_are_understood(dtype):
    size = (numpy.int32(2), torch.tensor(1))
    tensor = aten.full.default(size, numpy.float32(3), dtype=dtype, device=torch.device("cpu"))
    assert (tensor.dtype, tensor.numpy().tolist()) == (rushlight.int16, [[3], [3]])


def test_only_a_tensor_of_one_element_has_a_truth_value():
    assert aten.ones.default([1]) and not aten.zeros.default([])
    with pytest.raises(RuntimeError, match="2 elements"):
        bool(aten.ones.default([2]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: aten.view.default(x, [5]), RuntimeError, "^view: "),
        (lambda x: aten.unsqueeze.default(x, 9), IndexError, "^unsqueeze: "),
        (lambda x: aten.unsqueeze.default(x), TypeError, "'dim' is missing"),
        (lambda x: aten.unsqueeze.default(x, 0, 0), TypeError, "at most 2 positional"),
        (lambda x: aten.unsqueeze.default(x, 0, dim=0), TypeError, "'dim' is given twice"),
        (lambda x: aten.unsqueeze.default(x, axis=0), TypeError, "no argument 'axis'"),
        (lambda x: aten.unsqueeze.default(x, 0.5), TypeError, "'dim' must be of type int"),
        (lambda x: aten.unsqueeze.default(None, 0), TypeError, "'self' must be of type Tensor"),
        (lambda x: aten.unsqueeze.default(x, 2**64), OverflowError, "too"),
        (lambda x: aten.view.default(x, [1, "2"]), TypeError, r"'size' must be of type int\[\]"),
        (lambda x: aten.zeros.default([1], dtype=torch.bits8), TypeError, "'dtype'"),
        (lambda x: aten.empty.memory_format([2**55]), MemoryError, "^empty: "),
        (lambda x: aten.view.nonsense, AttributeError, "it has default"),
        (lambda x: aten.nonsense, AttributeError, "no operator aten.nonsense"),
        (lambda x: rushlight.Tensor(2), TypeError, "rushlight.empty"),
    ],
)
def test_errors_have_pythons_types(call, error, message):
    with pytest.raises(error, match=message):
        call(aten.ones.default([2]))


def test_warnings_reach_python():
    with pytest.warns(UserWarning, match="resized"):
        aten.add.out(torch.ones(3), 1, out=aten.ones.default([2]))


def test_other_threads_run_while_an_operator_does():
    source, target = aten.ones.default([1 << 20]), aten.ones.default([1 << 20])
    has_run = threading.Event()
    gate = threading.Lock()
    gate.acquire()
    other = threading.Thread(target=lambda: gate.acquire() and has_run.set())
    interval = sys.getswitchinterval()
    # From here on, this thread keeps the interpreter's lock until it gives it up.
    sys.setswitchinterval(1000)
    try:
        other.start()
        gate.release()
        assert any(
            aten.copy_.default(target, source).ndim and has_run.is_set() for _ in range(9999)
        )
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_it_imports_without_torch_or_numpy_and_torch_may_follow():
    script = "import rushlight, sys; assert not {'torch', 'numpy'} & {*sys.modules}; import torch"
    subprocess.run([sys.executable, "-c", script], check=True)
