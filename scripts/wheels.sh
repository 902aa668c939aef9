#!/usr/bin/env bash
# wheels.sh [PACKAGE...]: builds these into dist/, or else all of them, on any one Linux machine.
set -euo pipefail
cd "$(dirname "$0")/.."

packages=("$@")
[ $# -gt 0 ] || packages=(source win_amd64 manylinux_2_17_x86_64 manylinux_2_17_aarch64)

. scripts/build_tools.sh
for package in "${packages[@]}"; do
    if [ "$package" = source ]; then
        "$build_python" -m hatchling build --target sdist
    else
        ITTTRACE_TARGET=$package ITTTRACE_WERROR=1 "$build_python" -m hatchling build --target wheel
    fi
done
