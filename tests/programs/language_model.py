"""`language_model.py LIBRARY FOLDER`: two generations of 12 tokens.

With GenAI, it prints that library's own figures, in nanoseconds.
"""

import json
import sys

PROMPT = (
    "Explain, step by step and in plain words, why the sky is blue by day and red at dusk. " * 3
)
TOKENS = 12


def optimum(folder):
    from optimum.intel import OVModelForCausalLM
    from transformers import AutoTokenizer

    model = OVModelForCausalLM.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer(PROMPT, return_tensors="pt")
    for _ in range(2):
        model.generate(**inputs, min_new_tokens=TOKENS, max_new_tokens=TOKENS)


def genai(folder, **settings):
    import openvino_genai

    pipeline = openvino_genai.LLMPipeline(folder, "CPU", **settings)
    figures = []
    for end in "AB":
        answer = pipeline.generate([PROMPT + end], max_new_tokens=TOKENS, ignore_eos=True)
        first_ms = answer.perf_metrics.get_ttft().mean
        later_ms = answer.perf_metrics.get_tpot().mean
        figures.append({"first": first_ms * 1e6, "later": later_ms * 1e6})
    print(json.dumps(figures))


def chunked(folder):
    """GenAI, which takes the prompt in several inferences."""
    import openvino_genai

    scheduler = openvino_genai.SchedulerConfig()
    scheduler.max_num_batched_tokens = 32
    scheduler.enable_prefix_caching = False
    genai(folder, scheduler_config=scheduler)


library, folder = sys.argv[1:]
globals()[library](folder)
