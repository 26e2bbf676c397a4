"""Models on the cross-built libraries. `make test-aarch64` and `make test-windows` run these."""

import shutil

import pytest
import torch
from safetensors.torch import load_file

import harness
from hosts import C_EXAMPLE, DEMO_MODEL, ROOT, assert_prints_first_outputs, output_of
from tools.zoo.matching import assert_outputs_match
from tools.zoo.random_weights import build

pytestmark = pytest.mark.platform

MINGW = "x86_64-w64-mingw32-gcc-posix"
WINE = {"WINEPREFIX": ROOT / "build/wine", "WINEDEBUG": "-all"}


def exported(name, path):
    model, inputs = build(name)
    return model, inputs, harness.export(model, path, (), inputs)


@pytest.mark.parametrize("name", ["resnet18", "minilm"])
def test_a_model_matches_pytorch_on_aarch64(name, tmp_path):
    model, inputs, archive = exported(name, tmp_path / "model.pt2")
    program = "qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", ROOT / "build/aarch64/bin/rushlight"
    output_of(*program, "run", archive, "-o", tmp_path / "outputs.safetensors")
    with torch.no_grad():
        assert_outputs_match(load_file(tmp_path / "outputs.safetensors"), model(**inputs))


@pytest.fixture(scope="module")
def windows_prefix(tmp_path_factory):
    prefix = tmp_path_factory.mktemp("windows")
    output_of("cmake", "--install", ROOT / "build/windows", "--prefix", prefix)
    for library in "libstdc++-6", "libgcc_s_seh-1", "libwinpthread-1", "zlib1":
        shutil.copy(output_of(MINGW, f"-print-file-name={library}.dll").strip(), prefix / "bin")
    yield prefix
    output_of("wineserver", "--wait", **WINE)


def built_for_windows(source, prefix):
    program = prefix / "bin" / f"{source.stem}.exe"
    output_of(MINGW, source, f"-I{prefix}/include", f"-L{prefix}/lib", "-lrushlight", "-o", program)
    return program


def test_the_c_example_and_the_program_run_a_model_on_windows(windows_prefix, tmp_path):
    model, inputs, archive = exported("resnet18", tmp_path / "model.pt2")
    example = built_for_windows(C_EXAMPLE, windows_prefix)
    assert_prints_first_outputs(output_of("wine", example, archive, **WINE), archive)

    outputs = tmp_path / "outputs.safetensors"
    output_of("wine", windows_prefix / "bin/rushlight.exe", "run", archive, "-o", outputs, **WINE)
    with torch.no_grad():
        assert_outputs_match(load_file(outputs), model(**inputs))


def test_a_hosts_threads_may_end_on_windows(windows_prefix):
    program = built_for_windows(ROOT / "tests/packages/windows_threads.c", windows_prefix)
    assert output_of("wine", program, DEMO_MODEL, **WINE).strip() == "40"
