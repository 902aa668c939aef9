"""Chrome trace JSON, as SEAPI, unitrace and many others write it: plain or gzipped, whole or cut off."""

from __future__ import annotations

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from itttrace import layout, vtune_tool
from itttrace.errors import Error
from itttrace.sources import facts, text
from itttrace.sources.chrome.timeline import Timeline
from itttrace.trace import Metadata, Run, Trace
from itttrace.units import plural

LIMIT = 2_000_000_000  # bytes of JSON
MOST_DAMAGED = 100  # events; finding each costs a pass over the file
EVENTS = re.compile(r'"traceEvents"\s*:\s*\[|^ *\[(?=\s*\{[\s\S]{0,4000}?"ph"\s*:)', re.MULTILINE)
BETWEEN = re.compile(r"[\s,]*")
NEXT_EVENT = re.compile(r"(?<=[,\n])[ \t]*\{")


def recognises(path: Path) -> bool:
    return path.is_file() and bool(EVENTS.search(_content(path, text.HEAD)))


def read(path: Path) -> Trace:
    trace = Trace(Run(path, "Chrome trace"))
    timeline = Timeline(trace)
    unusable = 0
    for event in _events(path, trace.notices):
        try:
            timeline.add(event)
        except (LookupError, TypeError, ValueError, ArithmeticError):
            unusable += 1
    if unusable:
        trace.notices.append(f"Left out: {plural(unusable, 'event')} without a valid time or value.")
    if not timeline.finish():
        raise Error(f"{path} is a Chrome trace without one whole event that has a time: record it again")

    def metadata() -> Iterator[Metadata]:  # read again on request: arguments can be most of a trace
        return (item for event in _events(path, []) for item in timeline.arguments(event))

    trace.metadata = metadata
    facts.attach(trace, [path.parent / layout.FACTS, vtune_tool.wrapped_facts()])
    return trace


def _content(path: Path, most: int) -> str:
    """The text of up to about `most` bytes, and of a damaged archive as much as can be unpacked."""
    with path.open("rb") as file:
        if file.peek(2)[:2] != b"\x1f\x8b":
            return text.head(path) if most <= text.HEAD else text.read_text(path, most)
        data = bytearray()
        try:
            with gzip.open(file) as archive:
                while len(data) <= most and (block := archive.read1(1 << 16)):
                    data += block
        except EOFError:
            pass
        except (zlib.error, gzip.BadGzipFile) as error:
            raise Error(f"{path} is a damaged gzip archive ({error}): copy it again") from None
    if len(data) > LIMIT:
        raise Error(f"{path} unpacks to more than the limit of {LIMIT / 1e6:,.0f} MB: record a shorter trace")
    return text.decode(bytes(data)) or ""


def _events(path: Path, notices: list[str]) -> Iterator[dict[str, Any]]:
    """One by one, so that a trace needs little memory and may stop anywhere."""
    content = text.sound_json(_content(path, LIMIT))
    # Decimal, because microseconds since 1970 leave a float no room for nanoseconds.
    decode = json.JSONDecoder(parse_float=Decimal, strict=False).raw_decode
    opening = EVENTS.search(content)
    position, damaged = opening.end() if opening else len(content), 0
    while (position := BETWEEN.match(content, position).end()) < len(content) and content[position] != "]":  # type: ignore[union-attr]
        try:
            event, position = decode(content, position)
        except (ValueError, RecursionError, ArithmeticError):
            following = NEXT_EVENT.search(content, position + 1)
            position = following.start() if following else len(content)
            damaged += bool(following)
            if damaged > MOST_DAMAGED:
                raise Error(
                    f"{path} is a Chrome trace with over {MOST_DAMAGED} damaged events: write it again"
                ) from None
        else:
            if isinstance(event, dict):
                yield event
    if damaged:
        notices.append(f"Left out: {plural(damaged, 'event')} of damaged JSON.")
    if position >= len(content):
        notices.append("The trace is cut off: every whole event before the cut was read.")
