"""`language_model.py LIBRARY FOLDER`: two generations of 12 tokens. Prints GenAI's own figures, in nanoseconds."""

import json
import sys

library, folder = sys.argv[1:]
PROMPT = "Explain, step by step and in plain words, why the sky is blue by day and red at dusk. " * 3

if library == "optimum":
    from optimum.intel import OVModelForCausalLM
    from transformers import AutoTokenizer

    model, inputs = (
        OVModelForCausalLM.from_pretrained(folder),
        AutoTokenizer.from_pretrained(folder)(PROMPT, return_tensors="pt"),
    )
    for _ in range(2):
        model.generate(**inputs, min_new_tokens=12, max_new_tokens=12)
else:
    import openvino_genai

    settings = {}
    if library == "chunked":
        settings["scheduler_config"] = scheduler = openvino_genai.SchedulerConfig()
        scheduler.max_num_batched_tokens, scheduler.enable_prefix_caching = 32, False
    pipeline = openvino_genai.LLMPipeline(folder, "CPU", **settings)
    metrics = [pipeline.generate([PROMPT + end], max_new_tokens=12, ignore_eos=True).perf_metrics for end in "AB"]
    print(json.dumps([{"first": m.get_ttft().mean * 1e6, "later": m.get_tpot().mean * 1e6} for m in metrics]))
