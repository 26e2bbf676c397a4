"""What each fuzzer starts from: small files as the real writers make them."""

import io
import json
import re
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.export import Dim
from torch.nn import functional

from harness import ROOT, Function

SAMPLES = ROOT / "tests/io/samples"


def without_metadata(value):
    """Most of a graph's text is of no use to its reader, and would draw most changes."""
    if isinstance(value, list):
        return [without_metadata(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: {} if key == "metadata" else without_metadata(value[key]) for key in value}


def as_entries(archive):
    """The form that `zipped` in targets.cpp reads."""
    text = b""
    with zipfile.ZipFile(io.BytesIO(archive)) as entries:
        for name in entries.namelist():
            content = entries.read(name)
            if name.endswith(".json"):
                content = json.dumps(without_metadata(json.loads(content)), separators=",:")
                content = content.encode()
            text += b"\n==> " + name.encode() + b"\n" + content
    return text


class Counter(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("cache", torch.zeros(2, 4))
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64))

    def forward(self, x):
        self.cache.index_copy_(1, self.position, x[:, :1])
        self.position.add_(1)
        return self.cache.softmax(-1)


def attention(x):
    scores = (x @ x.mT / 2).masked_fill(torch.ones(3, 3).triu(1).bool(), -torch.inf)
    return scores.softmax(-1) @ x + functional.scaled_dot_product_attention(x, x, x, is_causal=True)


def branches(x):
    def step(count, total):
        return count + 1, total + x

    _, total = torch.while_loop(lambda count, _: count < 3, step, (torch.tensor(0), x.clone()))
    return torch.cond(x.sum() > 0, torch.sin, torch.cos, (total,))


def regions(x):
    with torch.no_grad(), torch.autocast("cpu"):
        y = x @ x.T
    return y, torch.vmap(torch.cumsum, in_dims=(0, None))(x, 0)


class Decoder(nn.Module):
    """What the transformer passes look for: products to merge, rotation, a cache and a gate."""

    def __init__(self):
        super().__init__()
        self.query, self.key, self.gate = (nn.Linear(4, 4, bias=False) for _ in range(3))
        self.register_buffer("cache", torch.zeros(2, 1, 5, 4))
        self.register_buffer("position", torch.zeros(1, dtype=torch.int64))

    def forward(self, x):
        query, key = self.query(x)[:, None, None], self.key(x)[:, None, None]
        turned = torch.cat([-query[..., 2:], query[..., :2]], -1)
        query = query * self.position.cos() + turned * self.position.sin()
        self.cache.index_copy_(2, self.position, key)
        mask = (torch.arange(5) <= self.position)[None]
        y = functional.scaled_dot_product_attention(query, self.cache, self.cache, mask)
        self.position.add_(1)
        return (functional.silu(self.gate(x)) * y.flatten(1))[:, -1]


class InvertedResidual(nn.Module):
    def __init__(self):
        super().__init__()
        self.widen = nn.Sequential(nn.Conv2d(4, 8, 1), nn.ReLU6(), nn.Conv2d(8, 8, 3, 1, 1, 1, 8))
        self.excite, self.narrow = nn.Conv2d(8, 8, 1), nn.Conv2d(8, 4, 1)

    def forward(self, x):
        y = self.widen(x)
        y = y * self.excite(y.mean((2, 3), keepdim=True)).sigmoid()
        return torch.cat([x + self.narrow(y), x], 1)


def writes(x):
    y = x.clone()
    y[:, 1:3] += y.t()[:2].sum(0, keepdim=True).t()
    y[x.long()[:, 0], 2] = 1
    return y.unfold(1, 2, 1).diagonal(0, 1, 2), y.select_scatter(x[:, 0], 1, 3)


def samples(x):
    y = functional.grid_sample(x, x[:, :2].permute(0, 2, 3, 1), align_corners=False)
    y = functional.pixel_shuffle(functional.pad(y, (1, 2, 0, 1), "reflect"), 2)
    return functional.unfold(functional.avg_pool2d(y, 3, 2, 1), 2).var(1)


def models():
    image, rows, ids = torch.ones(2, 4, 6, 6), torch.ones(2, 4), torch.ones(2, 3, dtype=torch.int64)
    layers = nn.Sequential
    yield layers(nn.Conv2d(4, 4, 3, padding=1), nn.BatchNorm2d(4), nn.ReLU()), image
    yield layers(nn.Conv2d(4, 4, 3, groups=4), nn.Hardswish(), nn.Conv2d(4, 2, 1)), image
    yield layers(nn.ZeroPad2d(1), nn.ConvTranspose2d(4, 2, 2, 2), nn.GroupNorm(1, 2)), image
    yield layers(nn.MaxPool2d(2), nn.Upsample(5, mode="bilinear"), nn.AdaptiveAvgPool2d(2)), image
    yield layers(nn.Embedding(3, 4), nn.LayerNorm(4), nn.Linear(4, 4), nn.GELU()), ids
    yield layers(nn.Linear(4, 3), nn.SiLU(), nn.RMSNorm(3), nn.LogSoftmax(-1)), rows
    yield nn.LSTM(4, 2), rows
    yield Counter(), rows
    yield Function(attention), torch.ones(2, 2, 3, 4)
    for function in (
        branches,
        regions,
        lambda x: torch.cat(x.view(-1, 2).t().split(1), 1)[:, 1::2].expand(2, -1).flip(0),
        lambda x: (x[x > 0].sort()[0], x.topk(2)[1], x.nonzero().max().item()),
        lambda x: x.gather(1, x.long()).scatter_add(1, x.long(), x).mul_(2).mean(0) // 3,
        lambda x: torch.einsum("ij,kj->ik", x, x).as_strided((2,), (1,), 1).repeat(2).roll(1),
        lambda x: x * torch.rsqrt(x.pow(2).mean(-1, keepdim=True) + 1e-6) + torch.arange(4),
    ):
        yield Function(function), rows
    yield InvertedResidual(), image
    yield Decoder(), rows
    yield Function(writes), rows
    yield Function(samples), image
    yield nn.TransformerEncoderLayer(4, 2, 4, batch_first=True), torch.ones(2, 3, 4)


def graphs():
    for number, (model, example) in enumerate(models()):
        shapes = ({0: Dim.AUTO},) if number % 2 == 0 else None
        program = torch.export.export(model.eval(), (example,), dynamic_shapes=shapes)
        for form in (program, program.run_decompositions()) if number % 3 != 1 else (program,):
            form.example_inputs = None
            archive = io.BytesIO()
            torch.export.save(form, archive)
            yield as_entries(archive.getvalue())
    yield as_entries((SAMPLES / "model.pt2").read_bytes())


def size_expressions():
    yield from (
        b"FloorDiv(Symbol('s76', positive=True, integer=True), Integer(20))",
        b"Max(Integer(1), Mod(Mul(Integer(-2), Symbol('u0', integer=True)), Integer(3)))",
        b"TruncToInt(FloatTrueDiv(Pow(Symbol('s1'), Integer(2)), Float('2.5', precision=53)))",
        b"2*s17 + 1 - s3//4 ** 2 % 5",
        b"(L['x'].size()[0] % 3) == 0 and not L['b']['ids'].stride()[1] <= max(1, L['n']) < 9",
        b"math.floor(L['x'].size()[1] / 2) != (4 if L['flag'] else -L['x'].storage_offset())",
    )


def schemas():
    for table in sorted((ROOT / "src/ops").rglob("*.ops")):
        for schema in re.findall(r"[\w.]+\(.*\) -> .*", table.read_text())[::12]:
            yield f"aten::{schema}".encode()


def arrays():
    grid = np.arange(6).reshape(2, 3)
    for array in grid, grid.T.astype(">f2"), grid > 2, grid[0, 0] * 1j, grid[:0]:
        for version in (1, 0), (3, 0):
            file = io.BytesIO()
            np.lib.format.write_array(file, np.asanyarray(array), version)
            yield file.getvalue()


def tensor_tables():
    tensors = {"a": torch.ones(2, 3), "b": torch.ones(0).bool(), "c": torch.tensor(1).bfloat16()}
    file = safetensors.torch.save(tensors, {"format": "pt"})
    end = 8 + int.from_bytes(file[:8], "little")
    yield file[8:end] + b"\n==>" + file[end + 4 :]


def pickles():
    for path in sorted(SAMPLES.glob("*.pt")):
        yield as_entries(path.read_bytes()) if zipfile.is_zipfile(path) else path.read_bytes()


def tokenizers():
    sys.path.append(str(ROOT / "tests/text"))
    import families

    for name in families.RECIPES:
        settings = json.loads(families.file_of(name))
        yield json.dumps(with_few_tokens(settings), separators=",:").encode()


def with_few_tokens(settings, most=40):
    model = settings["model"]
    if isinstance(model["vocab"], list):
        model["vocab"] = model["vocab"][:most]
        return settings
    merges = model.get("merges", [])[:8]
    kept = {*list(model["vocab"])[:most], *(part for pair in merges for part in pair)}
    prefix = model.get("continuing_subword_prefix") or ""
    kept |= {first + second.removeprefix(prefix) for first, second in merges}
    model["vocab"] = {token: model["vocab"][token] for token in model["vocab"] if token in kept}
    return settings | {"model": model | ({"merges": merges} if merges else {})}


SEEDS = {
    "zip": lambda: (path.read_bytes() for path in SAMPLES.iterdir() if zipfile.is_zipfile(path)),
    "graph": graphs,
    "tokenizer": tokenizers,
    "size_expression": size_expressions,
    "pickle": pickles,
    "npy": arrays,
    "safetensors": tensor_tables,
    "schema": schemas,
    "load_and_run": graphs,
}


def write_seeds(target, folder: Path):
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (folder / f"seed-{number}").write_bytes(seed)
