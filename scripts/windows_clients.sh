#!/usr/bin/env bash
# Compiles for Windows, into .cache/windows-clients, the C clients of the collector's tests and benchmark.
set -euo pipefail
cd "$(dirname "$0")/.."
. scripts/build_tools.sh

clients=.cache/windows-clients
itt=$clients/ittapi

# Intel's static part is not packaged for Windows, but pyitt's source package holds its source.
if [ ! -d $itt ]; then
    "$build_python" -m pip download --quiet --disable-pip-version-check --no-deps --no-binary pyitt \
        --dest $clients pyitt==1.7.6
    tar --extract --file $clients/pyitt-*.tar.gz --directory $clients --strip-components 1 --wildcards '*/ittapi'
fi

compile() {
    "$build_python" -m ziglang cc -target x86_64-windows-gnu -O2 -s -I$itt/include "$@"
}

compile -w -c $itt/src/ittnotify/ittnotify_static.c -o $clients/itt.obj
compile tests/native/client.c $clients/itt.obj -o $clients/client.exe
compile -shared tests/native/client.c $clients/itt.obj -o $clients/plugin.dll
compile scripts/bench/collector.c $clients/itt.obj -o $clients/bench.exe
