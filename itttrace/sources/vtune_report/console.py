"""Taking out of a capture what VTune and the terminal mixed into the report."""

from __future__ import annotations

import re

# A report's first line is glued to the last word of progress.
PROGRESS = re.compile(
    r"(?:(?:vtune|amplxe): )?Executing actions +\d+ % "
    r".*?(?=vtune: |amplxe: |Elapsed Time|$)"
)
# A terminal overwrites the progress in place, so a copy from it may have only the last words.
LAST_PROGRESS = re.compile(r"^.*Generating a report[ \x08]*")
MESSAGE = re.compile(r"\s*(?:vtune|amplxe): |war:")
COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def report_lines(content: str) -> list[str]:
    plain = COLOUR.sub("", content).replace("\xa0", " ")
    lines = []
    for line in plain.split("\n"):
        if "Executing actions" in line or "Generating a report" in line:
            line = PROGRESS.sub("", LAST_PROGRESS.sub("", line))
            if not line.strip():
                continue
        if not MESSAGE.match(line):
            lines.append(line)
    return lines
