"""Custom operators and kernels: in Python, and in a plug-in."""

import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import pytest
import rushlight
import torch
from rushlight import Tensor, library

import harness

PLUG_IN = harness.CLI.parent.parent / "lib/libexample_plugin.so"


@pytest.fixture
def lib():
    with library.Library("mine", "DEF") as made:
        yield made


@pytest.fixture
def torch_lib():
    """The same operators for PyTorch, which must know them to export a model."""
    made = {name: torch.library.Library(name, "FRAGMENT") for name in ("mine", "example")}
    yield made
    for each in made.values():
        each._destroy()


def define_in_torch(lib, schema, kernel):
    lib.impl(lib.define(schema), kernel, "CompositeExplicitAutograd")


def test_a_kernel_gets_arguments_as_the_schema_types_them(lib):
    lib.define("echo(Tensor? x, float f, int[2] size=3, *, str s='a', ScalarType? d=None) -> int")
    seen = []
    lib.impl("echo", lambda *args, **kwargs: seen.append((args, kwargs)) or 7, "CPU")
    assert rushlight.ops.mine.echo(None, 1, d=torch.int8) == 7
    assert repr(seen) == "[((None, 1.0, [3, 3]), {'s': 'a', 'd': rushlight.int8})]"


def test_overloads_are_picked_and_go_with_their_library(lib):
    for overload, kind in ("text", "str"), ("number", "int"):
        lib.define(f"kind.{overload}({kind} value) -> str")
        lib.impl(f"kind.{overload}", lambda _, name=overload: name)
    kind = rushlight.ops.mine.kind
    assert (kind("a"), kind(1), kind.text("a")) == ("text", "number", "text")
    lib.close()
    assert not hasattr(rushlight.ops.mine, "kind")
    with pytest.raises(NotImplementedError, match="no operator"):
        kind(1)


def test_custom_op_infers_its_schema_and_can_be_defined_again():
    @library.custom_op("inferred::scale", mutates_args=["out"])
    def scale(xs: Sequence[Tensor], out: Tensor | None, *, by: float = 2.0) -> tuple[Tensor, int]:
        return out.copy_(sum(xs) * by), len(xs)

    assert rushlight.ops.inferred.scale.default._schema == (
        "inferred::scale(Tensor[] xs, Tensor(a!)? out, *, float by=2.0) -> (Tensor, SymInt)"
    )
    out = rushlight.zeros(1)
    result, count = scale([rushlight.ones(1)] * 3, out)
    assert (result.tolist(), out.tolist(), count) == ([6], [6], 3)

    @library.custom_op("inferred::scale", mutates_args=())
    def scale(x: Tensor) -> Tensor:
        return x * 3

    assert rushlight.ops.inferred.scale(out).tolist() == [18]
    meta = rushlight.empty(4, device="meta")
    with pytest.raises(NotImplementedError, match="no kernel for meta"):
        scale(meta)
    scale.register_fake(lambda x: x.new_empty(x.shape))
    assert scale(meta).shape == (4,)


def test_a_result_shares_no_memory_unless_the_schema_says_so(lib):
    library.define("mine::same", "(Tensor x) -> (Tensor, Tensor)", lib=lib)
    library.impl("mine::same", "cpu", lambda x: (x, x.numpy()), lib=lib)
    library.define("mine::view", "(Tensor(a) x) -> Tensor(a)", lib=lib)
    library.impl("mine::view", "default", lambda x: x[:], lib=lib)
    x = rushlight.ones(2)
    assert len({each.data_ptr() for each in (x, *rushlight.ops.mine.same(x))}) == 3
    assert rushlight.ops.mine.view(x).data_ptr() == x.data_ptr()


@pytest.mark.parametrize("name", ["linear", "clone", "contiguous", "other"])
def test_a_custom_operator_is_not_taken_for_its_namesake_on_special_tensors(lib, name):
    lib.impl(lib.define(f"{name}(Tensor x) -> Tensor"), lambda x: x)
    plain = rushlight.ones(2, 3)
    nested = rushlight.ops.aten._nested_tensor_from_tensor_list([plain, plain[1:]])
    for tensor in nested, rushlight.quantize_per_tensor(plain, 0.5, 0, rushlight.qint8):
        with pytest.raises(NotImplementedError, match="no nested or quantized"):
            getattr(rushlight.ops.mine, name)(tensor)


@pytest.mark.parametrize(
    ("results", "returned"),
    [("Tensor", None), ("Tensor", 1), ("int", 1.5), ("()", 1), ("(int, int)", (1,)), ("int[]", 1)],
)
def test_a_result_of_the_wrong_type_is_an_error(lib, results, returned):
    lib.impl(lib.define(f"wrong() -> {results}"), lambda: returned)
    with pytest.raises(TypeError, match=r"wrong: .*the schema promises"):
        rushlight.ops.mine.wrong()


@pytest.mark.parametrize(
    ("action", "error", "message"),
    [
        (lambda lib: lib.define("f(Tensr x) -> ()"), ValueError, "expected a type"),
        (lambda lib: lib.define("f(int x, int x) -> ()"), ValueError, "name of its own"),
        (lambda lib: lib.define("f(str[] x) -> ()"), NotImplementedError, r"str\[\]"),
        (lambda lib: lib.define("f(float x=1e999) -> ()"), ValueError, "float64 holds"),
        (lambda lib: lib.define(f"f(int x={2**64}) -> ()"), TypeError, "must be of type int"),
        (lambda lib: lib.define(f"f(int[{2**30}] x=1) -> ()"), ValueError, "length"),
        (lambda lib: lib.define("f(int[-1] x=1) -> ()"), ValueError, "length"),
        (lambda lib: lib.define("other::f() -> ()"), ValueError, "namespace"),
        (lambda lib: [lib.define("f() -> ()") for _ in "ab"], RuntimeError, "already defined"),
        (lambda lib: lib.impl("absent", print), RuntimeError, "Define it first"),
        (lambda lib: lib.impl(lib.define("f() -> ()"), print, "Autograd"), ValueError, "key"),
        (lambda lib: lib.close() or lib.define("f() -> ()"), RuntimeError, "closed"),
        (lambda lib: library.Library("rush", "IMPL"), ValueError, "reserved"),
        (lambda lib: library.infer_schema(lambda x: x, mutates_args=()), ValueError, "annotated"),
        (lambda lib: rushlight.ops.load_library("absent.so"), OSError, "absent.so"),
    ],
)
def test_wrong_registrations_are_refused(lib, action, error, message):
    with pytest.raises(error, match=message):
        action(lib)


def test_a_kernel_replaces_a_built_in_one_until_its_library_goes():
    x = rushlight.tensor([-1.0, 2.0])
    with library.Library("aten", "IMPL") as outer:
        outer.impl("relu", lambda x: x.relu() + 10, "CPU")
        assert x.relu().tolist() == [10, 12]
        assert x.to("meta").relu().is_meta
        with library.Library("aten", "IMPL") as inner:
            library.register_kernel(rushlight.ops.aten.relu.default, "cpu", abs, lib=inner)
            assert x.relu().tolist() == [1, 2]
        assert rushlight.relu(x).tolist() == [10, 12]
    assert x.relu().tolist() == [0, 2]


def test_replaced_kernels_take_effect_in_models(tmp_path):
    linear, x = torch.nn.Linear(4, 4).requires_grad_(False), torch.randn(3, 4)
    module = torch.nn.Sequential(linear, torch.nn.ReLU(), torch.nn.Softmax(1))
    archive = harness.export(module, tmp_path / "model.pt2", (x,))
    planned_before = rushlight.load_model(archive)

    def assert_gives(model, expected):
        torch.testing.assert_close(torch.from_dlpack(model(x)), expected)

    assert_gives(planned_before, module(x))
    with library.Library("aten", "IMPL") as lib:
        lib.impl("softmax.int", lambda x, dim, dtype: x + 1, "CPU")
        assert_gives(planned_before, linear(x).relu() + 1)
        # It would otherwise be fused into the product.
        lib.impl("relu", abs, "CPU")
        loaded_after = rushlight.load_model(archive)
        assert_gives(loaded_after, linear(x).abs() + 1)
    for model in planned_before, loaded_after:
        assert_gives(model, module(x))


@pytest.mark.parametrize("decomposed", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_model_calls_python_operators_from_many_threads(lib, torch_lib, tmp_path, decomposed):
    kernels = {
        "halves(Tensor x, *, int dim=0) -> Tensor[]": lambda x, dim=0: [
            part * 1 for part in x.chunk(2, dim)
        ],
        "grow(Tensor(a!) x, float by) -> ()": lambda x, by: [x.add_(by), None][1],
    }
    for schema, kernel in kernels.items():
        define_in_torch(torch_lib["mine"], schema, kernel)

    def forward(x):
        first, second = torch.ops.mine.halves(x.exp(), dim=1)
        torch.ops.mine.grow(first, 2.0)
        return first * second

    x = torch.randn(3, 4)
    program = torch.export.export(harness.Function(forward), (x,))
    torch.export.save(program.run_decompositions() if decomposed else program, tmp_path / "m.pt2")
    with pytest.raises(NotImplementedError, match=r"mine\.grow.*mine\.halves"):
        rushlight.load_model(tmp_path / "m.pt2")

    for schema, kernel in kernels.items():
        lib.impl(lib.define(schema), kernel, "CPU")
    model = rushlight.load_model(tmp_path / "m.pt2")
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(model, [x] * 20):
            torch.testing.assert_close(torch.from_dlpack(result), forward(x))

    error = KeyError("from the kernel")

    def failing(x, by):
        raise error

    lib.impl("grow", failing, "CPU")
    with pytest.raises(KeyError) as caught:
        model(x)
    assert caught.value is error


def test_the_interpreter_exits_while_other_threads_are_in_kernels():
    script = """if True:
        import contextlib, threading, rushlight
        started = threading.Semaphore(0)

        @rushlight.library.custom_op("mine::twice", mutates_args=())
        def twice(x: rushlight.Tensor) -> rushlight.Tensor:
            started.release()
            return x + x

        def work():
            while True:
                with contextlib.suppress(NotImplementedError):
                    twice(rushlight.ones(1000))

        for _ in range(3):
            threading.Thread(target=work, daemon=True).start()
            started.acquire()
    """
    subprocess.run([sys.executable, "-c", script], check=True, timeout=120)


def test_a_plug_in_serves_the_command_line_and_python(torch_lib, tmp_path):
    for schema, kernel in {
        "soft_threshold(Tensor x, float limit=0.5) -> Tensor": torch.nn.functional.softshrink,
        "centre(Tensor x, int[] dims) -> (Tensor, Tensor)": lambda x, dims: (
            x - x.mean(dims, True),
            x.mean(dims, True),
        ),
        "accumulate(Tensor(a!) total, Tensor x) -> ()": lambda total, x: [total.add_(x), None][1],
    }.items():
        define_in_torch(torch_lib["example"], schema, kernel)

    def forward(x):
        centred, mean = torch.ops.example.centre(x, [1])
        torch.ops.example.accumulate(centred, mean * 3)
        return torch.ops.example.soft_threshold(centred.T, 0.25) + 1

    inputs = {"x": torch.randn(3, 5)}
    archive = harness.export(forward, tmp_path / "model.pt2", (inputs["x"],))
    assert "example.centre" in harness.refusal(archive)
    harness.assert_runs_like(forward, archive, inputs, options=("--plugin", PLUG_IN))
    missing = harness.rushlight("run", archive, "--plugin", tmp_path / "absent.so", status=1)
    assert "absent.so" in missing.stderr

    for _ in range(2):
        rushlight.ops.load_library(PLUG_IN)
    result = rushlight.load_model(archive)(**inputs)
    torch.testing.assert_close(torch.from_dlpack(result), forward(**inputs))
    assert rushlight.ops.example.soft_threshold(rushlight.empty(7, device="meta")).shape == (7,)
    with pytest.raises(ValueError, match="soft_threshold: the limit"):
        rushlight.ops.example.soft_threshold(result, -1)
