"""A task around a language model's `generate`, in which analysis tells prefill from decode."""

from __future__ import annotations

from types import ModuleType
from typing import Any

from . import files, journal, passive
from .tasks import Arguments, Keywords, Task, followed, replace, traced

_names: dict[int, str] = {}  # by the id of a pipeline


def annotate(module: ModuleType) -> None:
    if optimum := vars(module).get("OVModelForCausalLM"):
        replace(optimum, "generate", traced, _generate)
    if pipeline := vars(module).get("LLMPipeline"):
        replace(pipeline, "__init__", followed, _pipeline_made)
        replace(pipeline, "generate", traced, _generate)
        replace(pipeline, "__call__", traced, _generate)


class Generate(Task):
    def done(self, arguments: Arguments, result: Any) -> None:
        # A long prompt may be fed in several inferences; only GenAI knows after which the first
        # token came.
        if passive.definer(result, "perf_metrics") != "openvino_genai":
            return
        raw_metrics = result.perf_metrics.raw_metrics
        if hasattr(raw_metrics, "m_new_token_times"):
            journal.write("site", site=self.site, token_steps=len(raw_metrics.m_new_token_times))


def _generate(arguments: Arguments, keywords: Keywords) -> Task | None:
    if journal.window_over():
        return None
    return Generate("generate", _names.get(id(arguments[0]), ""))


def _pipeline_made(arguments: Arguments, _: None, start_ns: int) -> None:
    source = passive.path(arguments[1])
    name = "language model"
    if source and files.is_stored(source):
        name = files.parts(source)[-1]
    _names[id(arguments[0])] = name
