"""Checks that the six benchmark models, with random weights, give PyTorch's results on a device.

The installed PyTorch writes the archives, so this also shows that those of its version load.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import rushlight
import torch
from torch.utils._pytree import tree_leaves
from torch.utils.dlpack import from_dlpack

from tools.zoo.matching import flat_outputs, mismatch
from tools.zoo.random_weights import ARCHITECTURES, build

# A plan is run twice before it is replayed, and a second replay shows that it takes new inputs.
RUNS = 4


def problems_of(name: str, device: str) -> list[str]:
    module, inputs = build(name)
    with tempfile.TemporaryDirectory() as folder:
        archive = Path(folder) / "model.pt2"
        torch.export.save(torch.export.export(module, (), inputs), archive)
        model = rushlight.load_model(archive, device=device)
    problems = []
    for run in range(RUNS):
        inputs = {key: x.roll(1, -1) for key, x in inputs.items()}
        with torch.no_grad():
            expected = flat_outputs(module(**inputs))
        result = model(**{key: rushlight.from_dlpack(x).to(device) for key, x in inputs.items()})
        # PyTorch would take a subclass of dict for a leaf.
        leaves = tree_leaves(dict(result) if isinstance(result, dict) else result)
        actual = [from_dlpack(x.to("cpu")) for x in leaves if x is not None]
        for ours, (key, theirs) in zip(actual, expected.items(), strict=True):
            if problem := mismatch(ours, theirs):
                problems.append(f"run {run}, {key}: {problem}")
    return problems


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tools.check_models", description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--models", nargs="+", choices=ARCHITECTURES, default=ARCHITECTURES)
    options = parser.parse_args()

    print(f"PyTorch {torch.__version__}, on {options.device}")
    failed = []
    for name in options.models:
        try:
            problems = problems_of(name, options.device)
        except (RuntimeError, ValueError) as error:
            problems = [str(error)]
        print(f"{name}: {'; '.join(problems) or 'matches'}", flush=True)
        if problems:
            failed.append(name)
    if failed:
        sys.exit(f"These do not match: {', '.join(failed)}")


if __name__ == "__main__":
    main()
