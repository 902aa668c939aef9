"""Where things lie in a result directory. docs/format.md describes each file."""

FORMAT_VERSION = 1

RESULTS = "itttrace-results"  # holds the runs that were given no -o, under the current folder
MANIFEST = "run.json"
EVENTS = "events"
FACTS = "facts"
SAMPLES = "samples.jsonl"
VTUNE = "vtune"
