"""Progress of long work: shown on a terminal, and nowhere else."""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from itttrace.trace import Trace
    from itttrace.trace.spans import Mask, Spans, SpanSource

PATIENCE_S = 0.5  # work that is done sooner shows nothing


@contextmanager
def progress(activity: str, trace: Trace | None = None) -> Iterator[None]:
    """A line on stderr, erased when the block ends. With a trace, its bar follows each pass through the spans.

    Print nothing to the terminal inside the block.
    """
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn(activity, markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    display = Progress(*columns, console=console, transient=True, redirect_stdout=False)
    task, timer = display.add_task(activity, total=None), threading.Timer(PATIENCE_S, display.start)
    source = trace and trace.source
    if trace and source:
        total = trace.run.span_count + 1  # never reached: the work goes on after a pass
        trace.source = _Counted(source, lambda done: display.update(task, total=total, completed=min(done, total - 1)))
    if console.is_interactive:
        timer.start()
    try:
        yield
    finally:
        timer.cancel()
        if timer.is_alive():
            timer.join()
        if display.live.is_started:
            display.stop()
        if trace and source:
            trace.source = source


@dataclass
class _Counted:
    source: SpanSource
    report: Callable[[int], None]

    def chunks(self, wanted: Mask | None) -> Iterator[Spans]:
        done = 0
        for spans in self.source.chunks(wanted):
            yield spans
            self.report(done := done + len(spans))
