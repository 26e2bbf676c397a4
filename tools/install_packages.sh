#!/usr/bin/env bash
# Installs whichever Debian or Ubuntu packages are missing for the named purposes.
# Usage: tools/install_packages.sh PURPOSE...
set -euo pipefail

declare -A packages=(
  [build]="g++ cmake ninja-build ccache git python3 zlib1g-dev libhwy-dev libsimdjson-dev
           libfmt-dev libcli11-dev libstb-dev"
  [mpi]="libopenmpi-dev openmpi-bin"
  [vulkan]="libvulkan-dev libvulkan-volk-dev glslc"
  [vulkan_test]="mesa-vulkan-drivers vulkan-validationlayers"
  [demo]="dataset-fashion-mnist"
  [test]="libgtest-dev libgmock-dev librapidcheck-dev python3-dev python3-venv liblapack3"
  [packages]="clang-19 libc++-19-dev libc++abi-19-dev file pkg-config"
  [aarch64]="g++-aarch64-linux-gnu qemu-user"
  [windows]="g++-mingw-w64-x86-64-posix libz-mingw-w64-dev wine wine64"
  [fuzz]="clang-19 libclang-rt-19-dev llvm-19"
  [docs]="doxygen"
  [lint]="clang-format-19 clang-tidy-19 libclang-rt-19-dev"
)

wanted=()
for purpose in "$@"; do
  # shellcheck disable=SC2206  # Split into words on purpose.
  wanted+=(${packages[$purpose]:?is not one of: ${!packages[*]}})
done

if ! command -v apt-get >/dev/null; then
  echo "This system has no apt. Install its equivalents of: ${wanted[*]}" >&2
  exit 0
fi

missing=()
for package in "${wanted[@]}"; do
  status=$(dpkg-query --show --showformat='${db:Status-Status}' "$package" 2>/dev/null || true)
  [[ $status == installed ]] || missing+=("$package")
done
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
  if ! command -v sudo >/dev/null; then
    echo "Packages are missing. As root, run: apt-get install ${missing[*]}" >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi

echo "Installing ${missing[*]}" >&2
# An unrelated source that cannot be reached fails the update, but need not fail the install.
"${as_root[@]}" apt-get update -qq || true
"${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
