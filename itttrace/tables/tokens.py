"""A row for each token that a language model generated."""

from __future__ import annotations

from itttrace.analysis import Analysis
from itttrace.analysis.calls import measures
from itttrace.analysis.calls.generation import NO_GENERATION
from itttrace.errors import Unavailable
from itttrace.tables.selection import of_models
from itttrace.tables.table import Table

COLUMNS = ["model", "generation", "token", "phase", "start_ns", "duration_ns", "infer_ns"]


def tokens(analysis: Analysis, model: str | None = None) -> Table:
    """A token is there when its inference ends. The first counts from the start of `generate`."""
    calls = measures.completed(analysis.calls[analysis.calls["generation"] != NO_GENERATION])
    if calls.empty:
        raise Unavailable(
            f"{analysis.trace.run.path} has no tokens: "
            "they come from `generate` of LLMPipeline or optimum-intel"
        )
    token = (calls["phase"] == "decode").groupby(calls["generation"]).cumsum().rename("token")
    frame = calls.groupby(["generation", token]).agg(
        model=("model", "first"),
        phase=("phase", "first"),
        end_ns=("end_ns", "max"),
        infer_ns=("duration_ns", "sum"),
    )
    frame = frame.reset_index().astype({"model": str, "phase": str})

    activities = analysis.attribution.activities
    generation_starts = activities["start_ns"][activities["action"] == "generate"].to_numpy()
    follows_a_token = frame["generation"].duplicated()
    previous_end = frame["end_ns"].shift(fill_value=0)
    frame["start_ns"] = previous_end.where(follows_a_token, generation_starts[frame["generation"]])
    frame["duration_ns"] = frame["end_ns"] - frame["start_ns"]
    return Table(of_models(analysis, frame[COLUMNS], model).reset_index(drop=True))
