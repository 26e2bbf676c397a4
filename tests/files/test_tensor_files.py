"""Files that NumPy, safetensors and PyTorch wrote are read, and they read ours."""

import argparse
import json
import struct
import zipfile

import numpy as np
import pytest
import safetensors.torch
import torch

import harness
from harness import rushlight

NUMPY_DTYPES = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "float32", "float64"]
NUMPY_DTYPES += ["uint16", "uint32", "uint64", "complex64"]
GRID = np.arange(-12, 12).reshape(2, 3, 4)
ARRAYS = {
    f"grid_{dtype}": (GRID * (1 + 2j if "complex" in dtype else 1)).astype(dtype)
    for dtype in NUMPY_DTYPES
} | {
    "scalar": np.array(2.5, "float32"),
    "empty": np.zeros((0, 3), "float32"),
}


def tensors():
    return {name: torch.from_numpy(array.copy()) for name, array in ARRAYS.items()}


def identity_for(inputs, path):
    return harness.export(lambda **inputs: tuple(inputs.values()), path, (), inputs)


@pytest.fixture(scope="module")
def identity(tmp_path_factory):
    return identity_for(tensors(), tmp_path_factory.mktemp("identity") / "identity.pt2")


def assert_passes_through(identity, folder, *arguments):
    rushlight("run", identity, *arguments, "-o", folder / "out.npz")
    with np.load(folder / "out.npz") as outputs:
        assert list(outputs) == [f"output_{i}" for i in range(len(ARRAYS))]
        for actual, expected in zip(outputs.values(), ARRAYS.values(), strict=True):
            np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("order", "CF")
def test_npy_in_any_order_reads_alike(identity, tmp_path, order, byte_order, version):
    for name, array in ARRAYS.items():
        with open(tmp_path / f"{name}.npy", "wb") as file:
            converted = array.astype(array.dtype.newbyteorder(byte_order), order=order)
            np.lib.format.write_array(file, converted, version)
    assert_passes_through(identity, tmp_path, *(tmp_path / f"{name}.npy" for name in ARRAYS))


def strided(tensor):
    """The same values, with gaps and an offset in their storage."""
    return torch.stack([tensor, tensor], -1)[..., 1]


def parameters():
    return {name: torch.nn.Parameter(value, False) for name, value in tensors().items()}


def rezipped_npz(file):
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("inputs/", "")
        for name, array in reversed(ARRAYS.items()):
            archive.writestr(f"__MACOSX/inputs/._{name}.npy", "resource fork")
            with archive.open(f"inputs/{name}.npy", "w") as entry:
                np.save(entry, array)


WRITERS = {
    "npz": lambda file: np.savez(file, **ARRAYS),
    "compressed npz": lambda file: np.savez_compressed(file, **ARRAYS),
    "npz without names": lambda file: np.savez(file, *ARRAYS.values()),
    "npz zipped again": rezipped_npz,
    "safetensors": lambda file: file.write(safetensors.torch.save(tensors(), {"format": "pt"})),
    "torch.save": lambda file: torch.save(tensors(), file),
    "a tuple": lambda file: torch.save(tuple(tensors().values()), file),
    "views": lambda file: torch.save({k: strided(v) for k, v in tensors().items()}, file),
    "parameters": lambda file: torch.save(parameters(), file),
    "protocol 5": lambda file: torch.save(tensors(), file, pickle_protocol=5),
    "before 1.6": lambda file: torch.save(tensors(), file, _use_new_zipfile_serialization=False),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_the_format_is_known_by_content(identity, tmp_path, writer):
    with open(tmp_path / "inputs.bin", "wb") as file:
        WRITERS[writer](file)
    assert_passes_through(identity, tmp_path, tmp_path / "inputs.bin")


def test_safetensors_reads_what_we_write(tmp_path):
    inputs = tensors() | {"brain": torch.tensor([1.5, -0.0, float("inf")]).bfloat16()}
    outputs = harness.run(identity_for(inputs, tmp_path / "model.pt2"), inputs)
    for i, expected in enumerate(inputs.values()):
        torch.testing.assert_close(outputs[f"output_{i}"], expected, rtol=0, atol=0)


def test_float8_passes_through_weights_and_files(tmp_path):
    names = ["e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz"]
    codes = torch.arange(256, dtype=torch.uint8)
    inputs = {name: codes.clone().view(getattr(torch, f"float8_{name}")) for name in names}
    weight = codes.clone().view(torch.float8_e8m0fnu)
    model = harness.export(
        lambda **inputs: (*inputs.values(), weight.float()), tmp_path / "model.pt2", (), inputs
    )
    # From a .safetensors file, and then from the examples, which torch.save wrote.
    for given in (inputs, None):
        *outputs, widened = (value for _, value in sorted(harness.run(model, given).items()))
        assert [output.dtype for output in outputs] == [value.dtype for value in inputs.values()]
        assert all(output.view(torch.uint8).equal(codes) for output in outputs)
        torch.testing.assert_close(widened, weight.float(), rtol=0, atol=0, equal_nan=True)


def test_complex_weights_and_arguments_of_a_model(tmp_path):
    weight = torch.randn(3, dtype=torch.complex128)

    def forward(z):
        return (z * weight + (2 - 1j)).exp(), z.to(torch.complex32).to(torch.complex128)

    z = torch.randn(2, 3, dtype=torch.complex128)
    model = harness.export(forward, tmp_path / "model.pt2", (z,))
    np.save(tmp_path / "z.npy", z.numpy().astype(">c16"))
    rushlight("run", model, tmp_path / "z.npy", "-o", tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as outputs:
        torch.testing.assert_close([torch.from_numpy(y) for y in outputs.values()], forward(z))
    assert ".npz" in harness.refusal(model)


def test_a_checkpoint_is_flattened_with_dots(tmp_path):
    model = torch.nn.Sequential(torch.nn.Linear(2, 3), torch.nn.BatchNorm1d(3))
    extras = {"note": "text", "size": torch.Size([1]), "dtype": torch.half, "raw": b"1", "set": {1}}
    torch.save({"model": model.state_dict(), "epoch": 3} | extras, tmp_path / "checkpoint.pt")
    report = json.loads(rushlight("inspect", tmp_path / "checkpoint.pt", "--json").stdout)
    expected = [(f"model.{key}", list(value.shape)) for key, value in model.state_dict().items()]
    assert [(t["name"], t["shape"]) for t in report["tensors"]] == [*expected, ("epoch", [])]


def test_a_pickle_never_runs_code(tmp_path):
    class CreatesAFile:
        def __reduce__(self):
            return open, (str(tmp_path / "created"), "w")

    torch.save({"x": torch.ones(1), "y": CreatesAFile()}, tmp_path / "file.pt")
    assert "io.open" in rushlight("inspect", tmp_path / "file.pt", status=1).stderr
    assert not (tmp_path / "created").exists()


def safetensors_of(header, size):
    text = json.dumps(header).encode()
    return lambda file: file.write(struct.pack("<Q", len(text)) + text + bytes(size))


def floats(shape, begin, end):
    return {"dtype": "F32", "shape": shape, "data_offsets": [begin, end]}


def npy_of(shape):
    header = {"descr": "<f4", "fortran_order": False, "shape": shape}
    return lambda file: np.lib.format.write_array_header_1_0(file, header)


REFUSED = {
    "pickled Python objects": lambda file: np.save(file, np.array([{}], dtype=object)),
    "structured dtype": lambda file: np.save(file, np.zeros(2, dtype=[("a", "f4")])),
    "<U1": lambda file: np.save(file, np.array(["a"])),
    "needs 4000000000000 bytes": npy_of((10**6, 10**6)),
    "too large": npy_of((2**40, 2**40)),
    "negative": npy_of((-1,)),
    "takes 8 bytes": safetensors_of({"a": floats([2], 0, 4)}, 4),
    "overlap": safetensors_of({"a": floats([2], 0, 8), "b": floats([1], 4, 8)}, 8),
    "truncated": safetensors_of({"a": floats([2], 0, 8)}, 7),
    "F6_E2M3": safetensors_of({"a": floats([2], 0, 2) | {"dtype": "F6_E2M3"}}, 2),
    "argparse.Namespace": lambda file: torch.save({"args": argparse.Namespace()}, file),
    "state_dict()": lambda file: torch.save(torch.nn.Linear(1, 1), file),
    "bits8": lambda file: torch.save(torch.empty(1, dtype=torch.bits8), file),
    "sparse": lambda file: torch.save(torch.eye(2).to_sparse(), file),
    "meta tensors": lambda file: torch.save(torch.zeros(1, device="meta"), file),
    "resolve_neg": lambda file: torch.save(torch._neg_view(torch.ones(1)), file),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_cannot_be_read_is_refused_with_its_cause(tmp_path, cause):
    with open(tmp_path / "file", "wb") as file:
        REFUSED[cause](file)
    message = rushlight("inspect", "file", status=1, cwd=tmp_path).stderr
    assert message.startswith("rushlight: file: ")
    assert cause in message


def test_names_stay_text_in_a_terminal(tmp_path):
    name = "a\x1b[2J\x9b\u202e\nb"
    safetensors.torch.save_file({name: torch.ones(1)}, tmp_path / "file")
    assert all(map(str.isprintable, rushlight("inspect", tmp_path / "file").stdout.split("\n")))
    report = rushlight("inspect", tmp_path / "file", "--json").stdout
    assert report.isascii()
    assert json.loads(report)["tensors"][0]["name"] == name
