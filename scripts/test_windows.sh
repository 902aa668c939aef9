#!/usr/bin/env bash
# test_windows.sh [PYTEST ARGUMENT...]: under Wine, installs the Windows wheel into a new virtual
# environment, traces GoogLeNet, and runs the tests marked `portable`. tests/rigs/wine.sh has the needs.
set -euo pipefail
cd "$(dirname "$0")/.."
export OPENVINO_TELEMETRY_OPTOUT=1 ITTTRACE_TEST_ALL=1

rig=$(realpath -m "${ITTTRACE_WINE:-.cache/wine}")
drive=$rig/prefix/drive_c
installed() { "$rig/wine" "C:\\venv\\Scripts\\$1.exe" "${@:2}" </dev/null; }
pip_install() { installed pip install --quiet --disable-pip-version-check --no-compile --only-binary :all: "$@"; }

compile() {
    rm -f dist/*-win_amd64.whl
    scripts/wheels.sh win_amd64
    scripts/windows_clients.sh
    . scripts/build_tools.sh
    local cc=("$build_python" -m ziglang cc -target x86_64-windows-gnu -shared -s -O2 -Wall -Werror)
    mkdir -p .cache/windows-rigs
    "${cc[@]}" tests/rigs/bcryptprimitives.c -o .cache/windows-rigs/bcryptprimitives.dll
    "${cc[@]}" tests/rigs/windows_sensors.c -o .cache/windows-rigs/sensors.dll
}

make_environment() {
    tests/rigs/wine.sh "$rig"
    rm -rf "$drive/venv"
    "$rig/python" -m venv 'C:\venv' </dev/null
    pip_install hypothesis pytest pytest-xdist
}

compile &
make_environment
wait $!
cp .cache/windows-rigs/bcryptprimitives.dll "$rig/py"

# The tests work in a copy on drive C, without the package's sources. Drive Z shows Linux's /proc.
rm -rf "$drive/project" "$drive/temp"
mkdir -p "$drive/project/.cache"
cp -r tests scripts pyproject.toml dist/*-win_amd64.whl "$drive/project"
cp -r .cache/windows-clients .cache/windows-rigs "$drive/project/.cache"
cd "$drive/project"
pip_install ./*.whl

installed itttrace run --stack-rate 10 scripts/examples/googlenet.py --runs 5 2>&1 | tee summary.txt
grep -q '^conv2/3x3 .*Convolution' summary.txt

# The other files need not even import on Windows.
mapfile -t files < <(grep -rlw --include='test_*.py' portable tests)
installed pytest -q -m portable --numprocesses 2 --basetemp 'C:\temp' "${files[@]}" "$@"
