"""The domain and name of an event, as ITT had them before another tool wrote them down."""

from __future__ import annotations

import re

from itttrace import vocabulary
from itttrace.sources.chrome.stream import Event
from itttrace.trace.spans import Kind, Label

REGION_DOMAINS = (*vocabulary.PHASE_DOMAINS, vocabulary.PIPELINE[0])
KNOWN_DOMAINS = (
    vocabulary.PROBE_DOMAIN,
    vocabulary.LAYER_DOMAIN,
    vocabulary.LAYER_TYPE_DOMAIN,
    vocabulary.TYPE_ONLY_DOMAIN,
    vocabulary.GPU_ENQUEUE_DOMAIN,
    *vocabulary.EXECUTION_DOMAINS,
    *vocabulary.KERNEL_DOMAINS,
    *vocabulary.TBB_DOMAINS,
    *REGION_DOMAINS,
)

# unitrace files every ITT task under one category, as "DOMAIN::NAME". Both may hold "::", so only
# known domains are split off, the longest first.
UNITRACE_CATEGORIES = ("cpu_op", "")
LONGEST_FIRST = sorted(KNOWN_DOMAINS, key=len, reverse=True)
ANY_DOMAIN = "|".join(map(re.escape, LONGEST_FIRST))
UNITRACE_TASK = re.compile(f"({ANY_DOMAIN})::(.*)", re.DOTALL)
SEAPI_PARENT = re.compile(r"^0x[0-9A-Fa-f]+->")


class Labels:
    """Numbers the labels of a trace in the order in which they appear."""

    def __init__(self) -> None:
        self._number_of_label: dict[Label, int] = {}
        self._number_of_spelling: dict[tuple[object, object, Kind, str], int] = {}

    def number(self, event: Event, kind: Kind) -> int:
        category = event.get("cat", "")
        name = event.get("name", "")
        outer = _type_task(event) if category == vocabulary.LAYER_DOMAIN else ""
        spelling = (category, name, kind, outer)
        number = self._number_of_spelling.get(spelling)
        if number is None:
            label = _label(str(category), str(name), kind, outer)
            number = self._number_of_label.setdefault(label, len(self._number_of_label))
            self._number_of_spelling[spelling] = number
        return number

    def in_order(self) -> list[Label]:
        return list(self._number_of_label)


def _type_task(layer: Event) -> str:
    """The task that enclosed a layer. Our own export keeps it as the argument "type"."""
    arguments = layer.get("args")
    if isinstance(arguments, dict) and arguments.get("type"):
        return f"{arguments['type']}::execute"
    return ""


def _label(domain: str, name: str, kind: Kind, outer: str) -> Label:
    name = SEAPI_PARENT.sub("", name)
    task = UNITRACE_TASK.fullmatch(name)
    if task and domain in UNITRACE_CATEGORIES:
        domain, name = task.groups()
    if domain in REGION_DOMAINS and kind is not Kind.MARKER:
        kind = Kind.REGION
    return Label(domain, name, kind, outer)
