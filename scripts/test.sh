#!/usr/bin/env bash
# test.sh [--all] [PYTEST ARGUMENT...]: runs the quick tests, or with --all the slow ones too.
# Those that need scripts/fixtures.sh, Chromium or ../shared/data skip without them, and say so.
set -euo pipefail

selection=(-m "not slow")
if [ "${1:-}" = --all ]; then
    selection=()
    shift
fi

. "$(dirname "$0")/setup.sh" "[dev]"
# A file stays on one worker, so that its fixtures are made once. Each worker starts programs that
# use every core, so more than a few would only crowd each other.
exec pytest --numprocesses auto --maxprocesses 4 --dist loadfile "${selection[@]}" "$@"
