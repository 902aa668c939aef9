"""The events in a Chrome trace's file: plain or gzipped, whole or cut off."""

from __future__ import annotations

import gzip
import json
import re
import zlib
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Any

from itttrace import units, vocabulary
from itttrace.errors import Error
from itttrace.sources import text

Event = dict[str, Any]

LIMIT = 2_000_000_000  # bytes of JSON
MOST_DAMAGED = 100  # events; finding each costs a pass over the file
GZIP_MAGIC = b"\x1f\x8b"
GZIP_BLOCK = 1 << 16
# Of our own export. As tasks, the one would pass for measured, and the other count a second time.
PASSED_OVER = (vocabulary.SAMPLED_CATEGORY, vocabulary.DEVICE_CATEGORY)

START_OF_EVENTS = re.compile(
    r'"traceEvents"\s*:\s*\['  # in an object
    r'|^ *\[(?=\s*\{[\s\S]{0,4000}?"ph"\s*:)',  # or a bare array, whose first item has a phase
    re.MULTILINE,
)
START_OF_ITEM = re.compile(r"[^\s,]")
LIKELY_EVENT = re.compile(r"(?<=[,\n])[ \t]*\{")


def has_events(path: Path) -> bool:
    head = _unpack(path, text.HEAD) if _is_gzip(path) else text.head(path)
    return START_OF_EVENTS.search(head) is not None


def events(path: Path, notices: list[str]) -> Iterator[Event]:
    """One by one, so that a trace needs little memory and may stop anywhere."""
    content = text.sound_json(_content(path))
    # Decimal, because microseconds since 1970 leave a float no room for nanoseconds.
    decode = json.JSONDecoder(parse_float=Decimal, strict=False).raw_decode
    opening = START_OF_EVENTS.search(content)
    position = opening.end() if opening else len(content)
    damaged = 0
    closed = False
    while item := START_OF_ITEM.search(content, position):
        position = item.start()
        if content[position] == "]":
            closed = True
            break
        try:
            event, position = decode(content, position)
        except (ValueError, RecursionError, ArithmeticError):
            following = LIKELY_EVENT.search(content, position + 1)
            if following is None:
                break
            position = following.start()
            damaged += 1
            _refuse_too_many(path, damaged)
            continue
        if isinstance(event, dict) and event.get("cat") not in PASSED_OVER:
            yield event
    if damaged:
        notices.append(f"Left out: {units.plural(damaged, 'event')} of damaged JSON.")
    if not closed:
        notices.append("The trace is cut off: every whole event before the cut was read.")


def _refuse_too_many(path: Path, damaged: int) -> None:
    if damaged > MOST_DAMAGED:
        raise Error(
            f"{path} is a Chrome trace with over {MOST_DAMAGED} damaged events: write it again"
        ) from None


def _content(path: Path) -> str:
    if _is_gzip(path):
        return _unpack(path, LIMIT)
    return text.read_text(path, LIMIT)


def _is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(GZIP_MAGIC)) == GZIP_MAGIC


def _unpack(path: Path, most: int) -> str:
    """The text of up to about `most` bytes. Empty if the archive holds no text."""
    data = bytearray()
    try:
        with gzip.open(path) as archive:
            while block := archive.read1(GZIP_BLOCK):
                data += block
                if len(data) > most:
                    break
    except EOFError:
        pass  # the archive is cut off: keep what could be unpacked
    except (zlib.error, gzip.BadGzipFile) as error:
        raise Error(f"{path} is a damaged gzip archive ({error}): copy it again") from None
    if len(data) > LIMIT:
        raise Error(
            f"{path} unpacks to more than the limit of {LIMIT / 1e6:,.0f} MB: "
            "record a shorter trace"
        )
    return text.decode(bytes(data)) or ""
