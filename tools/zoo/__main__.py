"""Downloads and exports pretrained models into the cache, and prints the files' paths."""

import argparse

from tools.zoo.peer_exports import onnx_file
from tools.zoo.pretrained import MODELS

parser = argparse.ArgumentParser(prog="python -m tools.zoo", description=__doc__)
parser.add_argument("--models", nargs="+", choices=list(MODELS), default=list(MODELS))
parser.add_argument("--onnx", action="store_true", help="also export them for ONNX Runtime")
options = parser.parse_args()

for name in options.models:
    print(MODELS[name].archive(), MODELS[name].inputs_file())
    if options.onnx:
        print(onnx_file(MODELS[name]))
