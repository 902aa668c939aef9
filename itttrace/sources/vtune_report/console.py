"""Taking out of a capture what VTune and the terminal mixed into the report."""

from __future__ import annotations

import re

# A report's first line is glued to the last word of progress.
PROGRESS = re.compile(
    r"(?:vtune|amplxe): Executing actions +\d+ % "
    r"(?:Generating a report *|.*?(?=vtune: |amplxe: |$))"
)
MESSAGE = re.compile(r"\s*(?:vtune|amplxe): |war:")
COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def report_lines(content: str) -> list[str]:
    plain = COLOUR.sub("", content).replace("\xa0", " ")
    lines = []
    for line in plain.split("\n"):
        if "Executing actions" in line:
            line = PROGRESS.sub("", line)
            if not line.strip():
                continue
        if not MESSAGE.match(line):
            lines.append(line)
    return lines
