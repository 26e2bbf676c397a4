#!/usr/bin/env bash
# Packs what tools/gpu_check.py needs besides a compiler, CMake, the CUDA toolkit and PyTorch, for a
# machine with no network. It takes the files of this machine's Debian or Ubuntu packages.
# Usage: tools/gpu_bundle.sh PYTHON ARCHIVE
set -euo pipefail

python=$1
archive=$2
development=(zlib1g-dev libhwy-dev libsimdjson-dev libfmt-dev libcli11-dev libstb-dev libgtest-dev
             librapidcheck-dev)
# The shared libraries' packages have their versions in their names.
mapfile -t shared < <(dpkg-query --show --showformat='${Depends}\n' "${development[@]}" |
                        grep -oE '\blib(hwy|simdjson|fmt)[0-9][a-z0-9]*')

folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
dpkg-query --listfiles "${development[@]}" "${shared[@]}" dataset-fashion-mnist |
  grep -E '^/usr/(include|lib|share/(cmake|datasets))/' |
  while read -r path; do
    # A link may point out of the bundle, so it becomes a copy.
    if [[ -f $path ]]; then cp --dereference --parents "$path" "$folder"; fi
  done
# Pure Python, so any version of it can use them.
PIP_ROOT_USER_ACTION=ignore "$python" -m pip install -q --no-deps --no-compile \
  --target "$folder/python" expecttest nanobind

mkdir -p "$(dirname "$archive")"
tar --create --gzip --file "$archive" --directory "$folder" .
du -h "$archive"
