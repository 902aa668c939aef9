"""The summary of a run, for a terminal."""

from __future__ import annotations

from rich.text import Text

from itttrace.names import printable
from itttrace.render.text.terminal import Terminal
from itttrace.views.document import Summary

LABEL_WIDTH = 8


def show(summary: Summary, terminal: Terminal) -> None:
    """Without the sections' titles, to fit one screen."""
    terminal.line()
    terminal.line(summary.document.title, "bold")
    for section in summary.document.sections:
        terminal.line()
        if section.table is not None:
            terminal.table(section.table)
        for line in section.lines:
            terminal.sentence(line, "yellow" if section.is_warning else "")

    terminal.line()
    terminal.line("Result".ljust(LABEL_WIDTH) + summary.path)
    for number, step in enumerate(summary.next_steps):
        label = "" if number else "Next"
        command = (printable(step.command), "cyan")
        purpose = (f"  # {step.purpose}", "dim")
        terminal.line(Text.assemble(label.ljust(LABEL_WIDTH), command, purpose))
