"""How much of the time in an NPU's layers its engines were at work."""

from __future__ import annotations

from collections.abc import Iterable

from itttrace import units
from itttrace.analysis import Analysis
from itttrace.trace.devices import DeviceTrack
from itttrace.trace.intervals import Intervals


def engines_sentence(analysis: Analysis) -> str:
    """Empty without engines. Layers of calls whose engines were not recorded do not count."""
    engines = [track for track in analysis.device_tracks if track.engine]
    models = {track.model for track in engines}
    layers = [track for track in analysis.device_tracks if track.model in models]
    tasks = _covered(engines)
    stretches = _covered(track for track in layers if not track.engine)
    has_tasks = tasks.overlap(stretches.start, stretches.end) > 0
    layers_ns = int((stretches.end - stretches.start)[has_tasks].sum())
    if not layers_ns:
        return ""
    return (
        "A layer lasts from its first task to its last. The engines' recorded tasks fill "
        f"{units.duration(tasks.length())} of those {units.duration(layers_ns)}."
    )


def _covered(tracks: Iterable[DeviceTrack]) -> Intervals:
    chunks = (spans for track in tracks for spans in track.chunks())
    return Intervals.covering().union(*(Intervals.covering(own.start, own.end) for own in chunks))
