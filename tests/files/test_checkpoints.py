"""PyTorch reads what Rushlight saves. tests/serialize has the other direction."""

import torch
from torch.testing import assert_close

import harness

SAMPLES = harness.ROOT / "tests/io/samples"


def test_pytorch_reads_version_1_without_running_code():
    saved = torch.load(SAMPLES / "version_1.pt", weights_only=True)
    net = torch.nn.ModuleDict({"fc": torch.nn.Linear(3, 2), "norm": torch.nn.BatchNorm1d(2)})
    net.load_state_dict(saved.pop("model"))
    assert_close(net.state_dict(), torch.load(SAMPLES / "state_dict.pt"))
    rows, column = saved.pop("views")
    assert (rows.dtype, column.tolist()) == (torch.uint16, [5, 9])
    assert rows.untyped_storage().data_ptr() == column.untyped_storage().data_ptr()
    assert saved.pop("leaf").requires_grad
    assert saved == {
        "epoch": 2**40,
        "rate": -0.25,
        "done": True,
        "root": 1j,
        "title": "café",
        "bytes": b"\xff\0a",
        "dtype": torch.bfloat16,
        "device": torch.device("cpu"),
        "nothing": None,
        "sizes": [3, -4],
        "losses": [],
    }


def test_pytorch_reads_every_dtype_and_an_empty_tensor(tmp_path):
    names = "bool uint8 int8 int16 int32 int64 uint32 float16 bfloat16 float64 complex64 complex128"
    dtypes = [getattr(torch, name) for name in [*names.split(), "float8_e5m2"]]

    def converted(x):
        return [*(x.to(dtype) for dtype in dtypes), x[:0], x[0, 1]]

    x = torch.arange(6.0).view(2, 3)
    model = harness.export(converted, tmp_path / "model.pt2", (x,))
    harness.rushlight("run", model, "-o", tmp_path / "outputs.pt")
    for mmap in (False, True):
        saved = torch.load(tmp_path / "outputs.pt", weights_only=True, mmap=mmap)
        assert_close(list(saved.values()), converted(x), rtol=0, atol=0)
