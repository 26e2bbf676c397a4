"""The ways of getting Rushlight that compile it."""

import json
import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest
import torch

from hosts import DEMO_MODEL, assert_prints_first_outputs, build_project, output_of

pytestmark = pytest.mark.full


@pytest.fixture(autouse=True)
def usual_compiler(monkeypatch):
    """Python would name it g++, and ccache would then not know what the presets have built."""
    monkeypatch.setenv("CXX", os.environ.get("CXX", "c++"))


RUN_A_MODEL = """
import sys, rushlight
print(*rushlight.load_model(sys.argv[1])(rushlight.ones(3, 1, 28, 28))[0].tolist())
mapped = {line.split()[-1] for line in open("/proc/self/maps")}
print(*(path for path in mapped if "libsimdjson" in path or "libfmt" in path))
"""


def assert_installs_and_runs(requirement, folder):
    output_of(sys.executable, "-m", "venv", folder / "venv")
    python = folder / "venv/bin/python"
    output_of(python, "-m", "pip", "install", requirement, cwd=folder)
    logits, libraries = output_of(python, "-c", RUN_A_MODEL, DEMO_MODEL, cwd=folder).splitlines()
    expected = torch.export.load(DEMO_MODEL).module()(torch.ones(3, 1, 28, 28))[0].detach()
    actual = torch.tensor(list(map(float, logits.split())))
    torch.testing.assert_close(actual, expected, rtol=0, atol=2e-4 * expected.abs().max())
    assert [path.startswith(str(folder)) for path in libraries.split()] == [True, True]


def test_a_wheel_that_is_built_from_the_sdist(git_url, tmp_path):
    output_of("git", "clone", git_url, tmp_path / "clone")
    output_of(sys.executable, "-m", "build", "--outdir", tmp_path, tmp_path / "clone")
    shutil.rmtree(tmp_path / "clone")
    (sdist,), (wheel,) = tmp_path.glob("*.tar.gz"), tmp_path.glob("*.whl")
    assert sdist.stat().st_size < 5_000_000
    with zipfile.ZipFile(wheel) as files:
        assert not [name for name in files.namelist() if name.endswith((".h", ".a", ".cmake"))]
    assert_installs_and_runs(wheel, tmp_path)


def test_pip_installs_from_git(git_url, tmp_path):
    assert_installs_and_runs(f"git+{git_url}", tmp_path)


def test_fetch_content_leaves_the_hosts_settings_alone(git_url, tmp_path):
    build = tmp_path / "build"
    build_project(Path(__file__).with_name("host"), build, f"-DGIT_URL={git_url}")
    assert_prints_first_outputs(output_of(build / "host", DEMO_MODEL))

    commands = json.loads((build / "compile_commands.json").read_text())
    (own,) = [each["command"] for each in commands if each["file"].endswith("host/main.cpp")]
    flags = [word for word in own.split() if word.startswith("-") and not word.startswith("-I")]
    assert flags == ["-std=gnu++20", "-o", "-c"]
    assert not [each for each in commands if "rushlight-src/tests" in each["file"]]
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build / "CMakeCache.txt").read_text()
    output_of("cmake", "--install", build, "--prefix", tmp_path / "prefix")
    assert [path.name for path in (tmp_path / "prefix").rglob("*.*")] == []
