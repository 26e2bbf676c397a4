#!/usr/bin/env bash
# PyPI's torchvision links PyTorch's CUDA libraries, so it does not import beside a CPU build of
# PyTorch. This links it to a stand-in for the three functions, which only its CUDA kernels call.
# Usage: tools/free_torchvision_of_cuda.sh ENVIRONMENT
set -euo pipefail

environment=${1:?name the folder of the environment}
package=$("$environment/bin/python" -c '
import importlib.util
print(importlib.util.find_spec("torchvision").submodule_search_locations[0])')
bundled=("$package".libs/libcudart.*)

printf 'void %s(void) { __builtin_trap(); }\n' aoti_torch_get_current_cuda_stream \
  torch_c10_cuda_check_msg torch_c10_cuda_free_error_msg |
  cc -shared -fPIC -x c - -o "$package.libs/libno_cuda.so"

patch() { "$environment/bin/patchelf" "$@" "$package"/_C*.so; }
patch --remove-needed libc10_cuda.so
patch --replace-needed libtorch_cuda.so libno_cuda.so
patch --replace-needed "$("$environment/bin/patchelf" --print-needed "$package"/_C*.so |
  grep libcudart)" "$(basename "${bundled[0]}")"
patch --set-rpath "\$ORIGIN/../torchvision.libs"
