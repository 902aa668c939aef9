#!/usr/bin/env bash
# Runs the tests; arguments go to pytest. Those that need scripts/fixtures.sh or Chromium skip, and say so.
set -euo pipefail
. "$(dirname "$0")/setup.sh" "[dev]"
exec pytest "$@"
