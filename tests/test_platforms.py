"""Models on the cross-built libraries. `make test-aarch64` and `make test-windows` run these."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file

import harness
from hosts import C_EXAMPLE, ROOT, assert_prints_first_outputs, output_of
from tools.zoo.matching import assert_outputs_match
from tools.zoo.random_weights import build

pytestmark = pytest.mark.platform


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


def test_the_c_example_runs_a_model_on_windows(tmp_path):
    prefix, compiler = tmp_path / "prefix", "x86_64-w64-mingw32-gcc-posix"
    output_of("cmake", "--install", ROOT / "build/windows", "--prefix", prefix)
    program = prefix / "bin/run_model.exe"
    output_of(
        compiler, C_EXAMPLE, f"-I{prefix}/include", f"-L{prefix}/lib", "-lrushlight", "-o", program
    )
    for library in "libstdc++-6", "libgcc_s_seh-1", "libwinpthread-1", "zlib1":
        found = Path(output_of(compiler, f"-print-file-name={library}.dll").strip())
        shutil.copy(found, program.parent)

    wine = {"WINEPREFIX": ROOT / "build/wine", "WINEDEBUG": "-all", "cwd": tmp_path}
    model, inputs, archive = exported("resnet18", tmp_path / "model.pt2")
    try:
        assert_prints_first_outputs(output_of("wine", program, archive.name, **wine), archive)
        output_of(
            "wine", prefix / "bin/rushlight.exe", "run", archive.name, "-o", "o.safetensors", **wine
        )
    finally:
        output_of("wineserver", "--wait", **wine)
    with torch.no_grad():
        assert_outputs_match(load_file(tmp_path / "o.safetensors"), model(**inputs))
