"""What cannot be run is recognised, and the message says what to do."""

import gzip
import json
import pickle

import numpy as np
import pytest
import safetensors.torch
import torch
from archives import GRAPH, pack, unpack
from torch._subclasses.fake_tensor import FakeTensorMode

from harness import export, refusal, rushlight

LFS_POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:0123\nsize 12345\n"
# ir_version 10, producer_name "pytorch", and a graph named "g".
ONNX_MODEL = b"\x08\x0a\x12\x07pytorch\x3a\x03\x12\x01g"
MODULE = torch.nn.Linear(2, 2)

OTHER_FILES = {
    "TorchScript": lambda path: torch.jit.save(torch.jit.trace(MODULE, torch.ones(2)), path),
    "ONNX": lambda path: path.write_bytes(ONNX_MODEL),
    "state dict": lambda path: torch.save(MODULE.state_dict(), path),
    "pickled module": lambda path: torch.save(MODULE, path, _use_new_zipfile_serialization=False),
    "safetensors": lambda path: safetensors.torch.save_file(MODULE.state_dict(), path),
    "NumPy array": lambda path: np.savez(path.open("wb"), x=np.ones(2)),
    "git lfs pull": lambda path: path.write_text(LFS_POINTER),
    "web page": lambda path: path.write_text("\n<!DOCTYPE html><html></html>"),
    "Unpack": lambda path: path.write_bytes(gzip.compress(b"PK")),
    "archive of files": lambda path: pack(path, {"model.pt2": "PK"}),
    "pickle": lambda path: path.write_bytes(pickle.dumps({})),
    "empty": lambda path: path.touch(),
    "unknown": lambda path: path.write_text("weights"),
    "no model in it": lambda path: pack(path, {"archive_format": "pt2"}),
    "AOTInductor": lambda path: pack(
        path, {"archive_format": "pt2", "data/aotinductor/model/model.so": "code"}
    ),
}


@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")
@pytest.mark.parametrize("words", OTHER_FILES)
def test_another_kind_of_file_is_named_with_how_to_get_a_pt2(tmp_path, words):
    OTHER_FILES[words](tmp_path / "model.pt2")
    message = rushlight("run", "model.pt2", status=1, cwd=tmp_path).stderr
    assert message.startswith("rushlight: model.pt2: ")
    assert words in message
    assert "torch.export.save(" in message


def test_a_missing_or_truncated_file_or_a_folder_is_refused(affine, tmp_path):
    assert "No such file" in refusal(tmp_path / "absent.pt2")
    assert "this is a folder" in refusal(tmp_path)
    (tmp_path / "half.pt2").write_bytes(affine[2].read_bytes()[:3000])
    assert "is truncated" in refusal(tmp_path / "half.pt2")


@pytest.mark.parametrize("mode", [FakeTensorMode, lambda: torch.device("meta")])
def test_a_model_without_weight_data_is_not_run_on_zeros(tmp_path, mode):
    with mode():
        module, x = torch.nn.Linear(2, 2), torch.ones(2)
    path = export(module, tmp_path / "model.pt2", (x,))
    assert "fake or meta tensors" in refusal(path, {"input": torch.ones(2)})


def test_of_several_models_none_is_guessed(affine, tmp_path):
    entries = unpack(affine[2])
    entries["models/encoder.json"] = entries["models/decoder.json"] = entries.pop(GRAPH)
    assert '"encoder"' in refusal(pack(tmp_path / "two.pt2", entries))


@pytest.fixture(scope="module")
def library():
    """Operators that no version of Rushlight will have."""
    library = torch.library.Library("absent", "DEF")
    for name in ("first", "second", "in_branch"):
        library.define(f"{name}(Tensor x) -> Tensor")
        library.impl(name, lambda x: x.clone(), "CompositeExplicitAutograd")
    return library


def test_all_missing_operators_are_listed_at_once(library, tmp_path):
    def forward(x):
        y = torch.ops.absent.first(torch.ops.absent.first(x).to(torch.complex64))
        z = torch.cond(x.sum() > 0, lambda t: torch.ops.absent.in_branch(t), lambda t: t + 1, (x,))
        with torch.autocast("cpu"):
            return torch.ops.absent.second(y), z @ z

    path = export(forward, tmp_path / "model.pt2", (torch.ones(2, 2),))
    missing = {f"absent.{name}.default" for name in ("first", "second", "in_branch")}
    message = refusal(path)
    assert [name for name in missing if name not in message] == []
    assert "--plugin" in message

    report = json.loads(rushlight("inspect", path, "--json").stdout)
    assert set(report["missing_operators"]) == missing
    assert report["operators"]["absent.first.default"] == 2
    assert "3 missing" in rushlight("inspect", path).stdout
