#!/usr/bin/env bash
# Installs the aarch64 wheel in an aarch64 Python under qemu-user, and traces a real inference there.
# Needs qemu-aarch64 (Debian: qemu-user) and micromamba. The Python is kept in .cache/aarch64.
set -euo pipefail
cd "$(dirname "$0")/.."
export OPENVINO_TELEMETRY_OPTOUT=1 PIP_ROOT_USER_ACTION=ignore

qemu=$(command -v qemu-aarch64) || { echo "This needs qemu-aarch64: apt-get install qemu-user" >&2; exit 2; }
prefix=$PWD/.cache/aarch64
python=$prefix/bin/emulated-python

if [ ! -x "$python" ]; then
    rm -rf "$prefix"
    CONDA_OVERRIDE_GLIBC=2.39 micromamba create --quiet --yes --prefix "$prefix" --platform linux-aarch64 --no-pyc \
        --override-channels --channel conda-forge python=3.12 pip libstdcxx sysroot_linux-aarch64=2.39
    # With -0, sys.executable is this script, so that Python's children are emulated too.
    cat >"$python" <<END
#!/bin/sh
exec "$qemu" -cpu cortex-a76 -L "$prefix/aarch64-conda-linux-gnu/sysroot" -0 "\$0" "$prefix/bin/python" "\$@"
END
    chmod +x "$python"
fi

wheel=$(scripts/wheels.sh manylinux_2_17_aarch64 2>&1 | grep '\.whl$')
"$python" -m pip uninstall --quiet --yes itttrace
"$python" -m pip install --quiet --no-compile --only-binary :all: "$wheel"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
example=$PWD/scripts/examples/googlenet.py
cd "$scratch" # or Python would import the checkout

# py-spy cannot read an emulated process.
"$python" -m itttrace run --stack-rate 0 -o result "$example" --runs 2
"$python" - <<'END'
import importlib.util
import platform

import itttrace

result = itttrace.load("result")
assert platform.machine() == "aarch64"
assert not importlib.util.find_spec("ittapi")
assert result.table("inferences")["shape"].tolist() == ["data[1,3,224,224]"] * 2
assert result.table("layers").set_index("layer")["count"]["conv2/3x3"] == 2
print("The aarch64 collector recorded both inferences, with their layers.")
END
