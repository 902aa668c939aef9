"""Where things lie in a result directory. docs/format.md describes each file."""

FORMAT_VERSION = 1

RESULTS = "itttrace-results"  # holds the runs that were given no -o, under the current folder
MANIFEST = "run.json"
EVENTS = "events"
FACTS = "facts"
SAMPLES = "samples.jsonl"
VTUNE = "vtune"

# Among the facts: the probe could not annotate a Python that imported OpenVINO.
NO_ITTAPI = "no-ittapi"
NO_ITTAPI_NOTICE = (
    "A Python of this run has no ittapi, so it gave OpenVINO's own events only: "
    "no shapes, graphs or model names. Run `pip install ittapi` in its environment."
)
