"""The blocks and records of one event file, as native/format.h lays them out. Nothing in the file is trusted."""

from __future__ import annotations

import struct
from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import IntEnum
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAGIC = b"ITT1"
PAGE = 4096
LARGEST_BLOCK = 1 << 24
HEADER = struct.Struct("<4sIII")
PROCESS = struct.Struct("<IIqqqqqqq16s")
LABEL = struct.Struct("<IIIIIIq")
USAGE = struct.Struct("<QQ")
TASK = np.dtype([("label", "<u4"), ("start", "<u4"), ("length", "<u4")])
EVENT = np.dtype([("op", "<u4"), ("label", "<u4"), ("tick", "<i8"), ("value", "<i8")])

LABEL_BASE = LENGTH_LONG = 0xFFFFFFFF
LENGTH_OPEN = 0
COUNTER, TEXT, DOMAIN = 6, 7, 8  # the kinds of label that are not a span's

Stream = IntEnum("Stream", "PROCESS LABELS TASKS EVENTS")
Op = IntEnum("Op", "BEGIN END MARK COUNT UNSIGNED SIGNED FLOAT TEXT BYTES THREAD_NAME PAUSE RESUME CLOCK LONG_END")


class Block(NamedTuple):
    offset: int  # of its records
    size: int


class ProcessRecord(NamedTuple):
    pid: int
    parent: int
    origin_tick: int
    origin_ns: int
    lost: int
    unmatched: int
    foreign: int
    stop_ns: int
    stop_errno: int
    name: bytes


class LabelRecord(NamedTuple):
    kind: int
    domain: int
    outer: int
    tid: int
    created_ns: int
    text: str


class EventFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.damaged = False
        self.blocks: dict[int, dict[int, list[Block]]] = {stream: defaultdict(list) for stream in Stream}  # by tid
        length = path.stat().st_size
        with path.open("rb", buffering=0) as file:
            offset = 0
            while offset < length:
                file.seek(offset)
                header = file.read(HEADER.size).ljust(HEADER.size, b"\xff")
                magic, size, stream, tid = HEADER.unpack(header)
                if magic == MAGIC and stream in self.blocks and 0 < size <= LARGEST_BLOCK and not size % PAGE:
                    self.damaged |= offset + size > length
                    self.blocks[stream][tid].append(
                        Block(offset + HEADER.size, min(size, length - offset) - HEADER.size)
                    )
                else:  # zeros are a block that was claimed as the process died; look for the next one
                    self.damaged |= any(magic)
                    size = PAGE
                offset += size

    def process(self) -> ProcessRecord | None:
        first = next(self._contents(Stream.PROCESS), b"")
        record = ProcessRecord(*PROCESS.unpack_from(first)) if len(first) >= PROCESS.size else None
        return record if record and record.pid else None

    def labels(self) -> dict[int, LabelRecord]:
        found = {}
        for content in self._contents(Stream.LABELS):
            offset = 0
            while offset + LABEL.size <= len(content):
                number, kind, domain, outer, tid, length, created_ns = LABEL.unpack_from(content, offset)
                offset += LABEL.size
                if not number:
                    break
                if kind > DOMAIN or offset + length > len(content):
                    self.damaged = True
                    break
                text = content[offset : offset + length].decode(errors="backslashreplace")
                found[number] = LabelRecord(kind, domain, outer, tid, created_ns, text)
                offset += (length + 7) & ~7
        return found

    def records(self, blocks: Sequence[Block], layout: np.dtype[Any]) -> NDArray[Any]:
        """The records of these blocks in a row, with the unused ones, which are zeros."""
        sizes = [block.size - block.size % layout.itemsize for block in blocks]
        content, filled = np.empty(sum(sizes), np.uint8), 0
        with self.path.open("rb", buffering=0) as file:
            for block, size in zip(blocks, sizes, strict=True):
                file.seek(block.offset)
                read = file.readinto(content[filled : filled + size].data)
                filled += read - read % layout.itemsize
        return content[:filled].view(layout)

    def _contents(self, stream: Stream) -> Iterator[bytes]:
        with self.path.open("rb") as file:
            for block in sorted(block for blocks in self.blocks[stream].values() for block in blocks):
                file.seek(block.offset)
                yield file.read(block.size)
