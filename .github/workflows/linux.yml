# This has not yet run on GitHub.
name: Linux

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        include:
          - {name: lint and test, command: .ci/run}
          - {name: Clang, command: tools/install_packages.sh fuzz && CXX=clang++-19 make demo}
          - {name: Arm, command: make test-aarch64}
          - {name: Windows, command: make test-windows}
    name: ${{ matrix.name }}
    runs-on: ubuntu-24.04
    container: debian:12
    timeout-minutes: 90
    steps:
      - run: apt-get update && apt-get install -y --no-install-recommends ca-certificates git make
      - uses: actions/checkout@v4
        with:
          # clang-tidy checks what changed.
          fetch-depth: 0
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: actions/cache@v4
        with:
          path: ~/.cache/ccache
          key: linux-${{ matrix.name }}-${{ github.sha }}
          restore-keys: linux-${{ matrix.name }}-
      - run: ${{ matrix.command }}
