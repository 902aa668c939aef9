"""A task around a language model's `generate`, in which analysis tells prefill from decode."""

from __future__ import annotations

import os
from contextlib import suppress
from types import ModuleType
from typing import Any

from . import journal
from .tasks import Arguments, Keywords, Task, followed, traced

_names: dict[int, str] = {}  # by the id of a pipeline, which takes no attributes


def annotate(module: ModuleType) -> None:
    if optimum := getattr(module, "OVModelForCausalLM", None):
        optimum.generate = traced(optimum.generate, _generate)
    if pipeline := getattr(module, "LLMPipeline", None):
        pipeline.__init__ = followed(pipeline.__init__, _pipeline_made)
        pipeline.generate = traced(pipeline.generate, _generate)
        pipeline.__call__ = traced(pipeline.__call__, _generate)


class Generate(Task):
    def done(self, arguments: Arguments, result: Any) -> None:
        # A long prompt may be fed in several inferences; only GenAI knows after which the first
        # token came.
        with suppress(AttributeError, IndexError):
            steps = len(result.perf_metrics.raw_metrics.m_new_token_times)
            journal.write("site", site=self.site, token_steps=steps)


def _generate(arguments: Arguments, keywords: Keywords) -> Task | None:
    if journal.window_over():
        return None
    return Generate("generate", _names.get(id(arguments[0]), ""))


def _pipeline_made(arguments: Arguments, _: None, start_ns: int) -> None:
    source = arguments[1]
    name = "language model"
    if isinstance(source, (str, os.PathLike)) and os.path.exists(source):
        name = os.path.basename(os.path.abspath(source))
    _names[id(arguments[0])] = name
