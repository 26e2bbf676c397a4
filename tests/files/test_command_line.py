import json
import resource
import subprocess

import numpy as np
import pytest
import torch
from safetensors.torch import load_file

import harness
from harness import rushlight
from tools.zoo.matching import assert_outputs_match


@pytest.fixture
def folder(affine, tmp_path):
    """Holds model.pt2, and inputs of another batch size than its examples."""
    (tmp_path / "model.pt2").symlink_to(affine[2])
    (tmp_path / "lr=0.1").mkdir()
    x, shift = np.linspace(-1, 1, 28, dtype="float32").reshape(7, 4), np.float32([1, 2, 3])
    np.save(tmp_path / "x.npy", x)
    np.save(tmp_path / "lr=0.1/x.npy", x)
    np.save(tmp_path / "shift.npy", shift)
    np.save(tmp_path / "double.npy", x.astype("float64"))
    np.savez(tmp_path / "both.npz", Shift=shift, x=x)
    return tmp_path


@pytest.mark.parametrize(
    "inputs",
    [
        "x.npy shift.npy",
        "Shift=shift.npy x=x.npy",
        "shift=shift.npy x.npy",
        "both.npz",
        "x=both.npz Shift=shift.npy",
        "lr=0.1/x.npy --threads 1 shift.npy --device cpu --precision fp32",
    ],
)
def test_inputs_go_by_order_or_by_name(affine, folder, inputs):
    process = rushlight("run", "model.pt2", *inputs.split(), "-o", "out.safetensors", cwd=folder)
    assert process.stdout == process.stderr == ""
    outputs = load_file(folder / "out.safetensors")
    assert sorted(outputs) == ["output_0", "output_2"]
    with torch.no_grad():
        arrays = (torch.from_numpy(np.load(folder / name)) for name in ("x.npy", "shift.npy"))
        assert_outputs_match(outputs, affine[0](*arrays))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("x.npy", ['"Shift"']),
        ("x.npy shift.npy x.npy", ["expected 2 inputs", "got 3"]),
        ("x.npy x=x.npy shift=shift.npy", ['"x"']),
        ("x.npy other=shift.npy", ['"other"', '"Shift"']),
        ("double.npy shift.npy", ['"x"', "float32", "float64"]),
        ("shift.npy x.npy", ['"x"']),
        ("absent.npy", ["absent.npy", "No such file"]),
        ("model.pt2", ["expected tensors", "an exported model"]),
        ("-o absent/out.safetensors", ["absent/out.safetensors", "cannot be written"]),
        ("-o out.npy", ["holds one tensor"]),
        ("--device vulkan:99", ["vulkan"]),
    ],
)
def test_a_failure_has_status_1_and_names_its_cause(folder, arguments, words):
    process = rushlight("run", "model.pt2", *arguments.split(), status=1, cwd=folder)
    assert process.stdout == ""
    assert [word for word in words if word not in process.stderr] == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "run, bench, inspect or devices"),
        ("walk", "walk"),
        ("run", "MODEL"),
        ("inspect a b", "b"),
        ("run m.pt2 --json", "--json"),
        ("run m.pt2 -o", "--output"),
        ("run m.pt2 -o out.txt", ".safetensors"),
        ("run m.pt2 --threads 0", "--threads"),
        ("run m.pt2 --threads 2.5", "--threads"),
        ("run m.pt2 --device tpu", "tpu"),
        ("run m.pt2 --precision fp8", "fp8"),
        ("bench m.pt2 --runs -1", "--runs"),
    ],
)
def test_wrong_usage_has_status_2(arguments, words):
    process = rushlight(*arguments.split(), status=2)
    assert process.stdout == ""
    assert words in process.stderr


def test_help_and_version_succeed():
    assert "inspect" in rushlight("--help").stdout
    assert "NAME=FILE.npy" in rushlight("run", "--help").stdout
    assert rushlight("--version").stdout.startswith("rushlight 0.")


def test_run_summarises_each_output(tmp_path):
    x = torch.tensor([[1, 2, 9, float("nan"), -4, 0.5, 3, 2.5]])
    path = harness.export(lambda x: {"y": x, "z": None, "n": 3}, tmp_path / "model.pt2", (x,))
    assert rushlight("run", path).stdout == (
        "output_0 (y)  float32 [1, 8]\n"
        "  [1, 2, 9, nan, -4, 0.5, ...]\n"
        "  min -4, mean 2, max 9 at index 2, 1 NaN\n"
        "output_1 (z)  None\n"
        "output_2 (n)  int64 []\n"
        "  3\n"
    )


def test_a_write_that_fails_midway_leaves_the_old_file(folder):
    (folder / "out.safetensors").write_text("old")
    before = set(folder.iterdir())
    process = subprocess.run(
        [harness.CLI, "run", "model.pt2", "-o", "out.safetensors"],
        cwd=folder,
        capture_output=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (150, 150)),
    )
    assert process.returncode == 1
    assert b"cannot be written" in process.stderr
    assert (folder / "out.safetensors").read_text() == "old"
    assert set(folder.iterdir()) == before


def test_bench_reports_its_own_process(affine):
    report = json.loads(rushlight("bench", affine[2], "--runs", 3, "--threads", 1, "--json").stdout)
    assert (report["runs"], report["threads"]) == (3, 1)
    assert 0 < report["min_ms"] <= report["median_ms"] <= report["max_ms"]
    assert report["load_ms"] > 0
    ours_with_pytorch = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    assert 1 < report["peak_rss_mb"] < ours_with_pytorch / 2
    assert "median" in rushlight("bench", affine[2]).stdout


def test_inspect_describes_a_model(affine):
    report = json.loads(rushlight("inspect", affine[2], "--json").stdout)
    [batch] = report["size_ranges"]
    assert report["size_ranges"][batch]["max"] == 50
    assert [(i["name"], i["dtype"], i["shape"]) for i in report["inputs"] + report["outputs"]] == [
        ("x", "float32", [batch, 4]),
        ("Shift", "float32", [3]),
        ("scores", "float32", [batch, 3]),
        ("nothing", None, []),
        ("best", "int64", [batch]),
    ]
    assert (report["parameter_elements"], report["parameter_bytes"]) == (15, 60)
    assert set(report["operators"]) == {
        "aten.linear.default",
        "aten.add.Tensor",
        "aten.argmax.default",
    }

    text = rushlight("inspect", affine[2]).stdout
    for words in (f"[{batch}, 4]", "to 50", "15 elements", "linear.weight", "aten.add.Tensor"):
        assert words in text
