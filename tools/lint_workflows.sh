#!/usr/bin/env bash
# Checks the GitHub workflows with actionlint. Debian lacks it, so it comes from conda-forge.
# Usage: tools/lint_workflows.sh FOLDER
set -euo pipefail

environment=${1:?name a folder for the linter}
PATH=$PATH:$environment/bin
if ! command -v actionlint >/dev/null; then
  if ! command -v micromamba >/dev/null; then
    echo "The workflows are not checked: install actionlint or micromamba." >&2
    exit 0
  fi
  micromamba create -y -q -p "$environment" -c conda-forge actionlint
fi
actionlint
