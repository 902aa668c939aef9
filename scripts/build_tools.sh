# Sourced at the checkout's root: makes .cache/build, whose Python, $build_python, has hatchling and Zig.
# Zig compiles a C library for each target, which takes minutes, and does so again whenever it has moved.
build_python=$PWD/.cache/build/bin/python
[ -x "$build_python" ] || "${PYTHON:-python3}" -m venv .cache/build
"$build_python" -m pip install --quiet --disable-pip-version-check hatchling
"$build_python" -m pip install --quiet --disable-pip-version-check "$("$build_python" -c 'from hatch_build import ZIG; print(ZIG)')"
