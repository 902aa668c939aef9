#!/usr/bin/env bash
# Traces the example script, and writes its timeline and its report. Arguments go to the example: a model file, --runs N.
set -euo pipefail
caller=$PWD
. "$(dirname "$0")/setup.sh" ""
root=$PWD
cd "$caller"

result=itttrace-results/demo-$(date +%Y%m%d-%H%M%S)
itttrace run -o "$result" "$root/scripts/examples/googlenet.py" "$@"
itttrace plot "$result" -o itttrace-results/timeline.png
itttrace report "$result" -o itttrace-results/report.html
printf '\nWrote itttrace-results/timeline.png and itttrace-results/report.html.\n'
printf 'For the commands above: . %q\n' "$root/.venv/bin/activate"
