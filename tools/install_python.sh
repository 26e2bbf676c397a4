#!/usr/bin/env bash
# Makes or updates the Python environment that tests, lint and benchmarks use.
# Usage: tools/install_python.sh FOLDER
set -euo pipefail

environment=${1:?name the folder of the environment}
python=$environment/bin/python
requirements=$(dirname "$0")/requirements.txt
torch_version=2.14

# Prints the folder that holds this interpreter's torch, if that is recent enough.
torch_folder() {
  "$1" -c "
import pathlib, torch
assert torch.__version__ >= '$torch_version'
print(pathlib.Path(torch.__file__).parent.parent)" 2>/dev/null
}

install_torch() {
  local folder
  if folder=$(torch_folder python3); then
    python3 -m venv "$environment"
    echo "$folder" >"$("$python" -c 'import site; print(site.getsitepackages()[0])')/torch.pth"
  elif command -v micromamba >/dev/null &&
    micromamba create -y -q -p "$environment" -c conda-forge "pytorch-cpu=$torch_version" pip; then
    : # Half a minute, where PyPI's torch brings gigabytes of CUDA libraries.
  else
    python3 -m venv "$environment"
    "$python" -m pip install -q "torch==$torch_version.*"
  fi
}

mkdir -p "$(dirname "$environment")"
exec 9>"$environment.lock" # Several checkouts share one environment.
flock 9

cmp -s "$requirements" "$environment/requirements.txt" && exit 0
echo "Installing Python packages into $environment" >&2
torch_folder "$python" >/dev/null || install_torch
PIP_ROOT_USER_ACTION=ignore "$python" -m pip install -q -r "$requirements"
"$python" -c 'import torchvision' 2>/dev/null ||
  "$(dirname "$0")/free_torchvision_of_cuda.sh" "$environment"
cp "$requirements" "$environment/requirements.txt"
