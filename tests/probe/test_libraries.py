"""Programs that reach OpenVINO through a library, or without Python."""

import json
import subprocess
import sys
from pathlib import Path

import openvino
import pytest

import itttrace
from support import PROGRAMS, cli, fixture, onnx_topology


def generate(directory, library):
    done = cli("run", "-o", directory, "--python", fixture("genai"), "language_model.py", library, fixture("smollm2"))
    return done, itttrace.load(directory)


@pytest.mark.parametrize("library", ["genai", "chunked"])
def test_token_times_agree_with_genais_own(tmp_path, library):
    done, result = generate(tmp_path, library)
    for (_, tokens), theirs in zip(result.table("tokens").groupby("generation"), json.loads(done.stdout), strict=True):
        assert list(tokens["phase"]) == ["prefill"] + ["decode"] * 11
        assert tokens["duration_ns"].iloc[0] == pytest.approx(theirs["first"], rel=0.1)
        assert tokens["duration_ns"].iloc[1:].mean() == pytest.approx(theirs["later"], rel=0.1)
    assert set(result.table("models")["model"]) == {"smollm2", "tokenizer", "detokenizer"}
    phases = result.table("inferences", model="smollm2")["phase"].value_counts()
    assert phases["decode"] == 22
    assert phases["prefill"] == 2 if library == "genai" else phases["prefill"] > 2
    attention = result.table("layers", by="phase,module", name="layers.*.self_attn").set_index(["phase", "module"])
    assert sorted(attention.index) == [(phase, "model.layers.*.self_attn") for phase in ("decode", "prefill")]
    queries = result.table("layers", by="phase,submodule", name="q_proj").set_index(["phase", "submodule"])
    assert queries.loc[("decode", "model.layers.*.self_attn.q_proj"), ["layers", "count"]].tolist() == [30, 22]
    assert "smollm2: 24 tokens, the first after" in done.stderr


def test_optimum_intel(tmp_path):
    _, result = generate(tmp_path, "optimum")
    inferences = result.table("inferences")
    assert list(inferences["phase"]) == (["prefill"] + ["decode"] * 11) * 2
    assert inferences["shape"].str.contains("input_ids[1,1]", regex=False).tolist() == ([False] + [True] * 11) * 2
    assert len(result.table("tokens")) == 24
    counts = result.table("layers", by="phase", name="*layers.0.mlp.up_proj/*MatMul").set_index("phase")["count"]
    assert counts.to_dict() == {"prefill": 2, "decode": 22}


@pytest.mark.parametrize("api", ["sync", "async"])
def test_benchmark_app(tmp_path, api):
    program = Path(sys.executable).with_name("benchmark_app")
    done = cli("run", "-q", "-o", tmp_path, "--", program, "-m", onnx_topology("squeezenet"), "-niter", 8, "-api", api)
    iterations = int(done.stdout.partition("Count:")[2].split()[0])
    result = itttrace.load(tmp_path)
    assert len(result.table("inferences")) == iterations + 1  # and its warm-up
    assert set(result.table("layers")["count"]) == {iterations + 1}
    assert result.notices == []


def test_a_cpp_program(tmp_path):
    wheel = Path(openvino.__file__).parent
    library = next((wheel / "libs").glob("libopenvino.so*"))
    abi = f"-D_GLIBCXX_USE_CXX11_ABI={int(b'__cxx11' in library.read_bytes())}"
    command = [
        "c++",
        "-std=c++17",
        abi,
        f"-I{wheel}/include",
        PROGRAMS / "infer.cpp",
        library,
        f"-Wl,-rpath,{library.parent}",
    ]
    subprocess.run([*command, "-o", tmp_path / "infer"], check=True)
    cli("run", "-q", "-o", tmp_path / "result", "--", tmp_path / "infer", onnx_topology("squeezenet"))
    result = itttrace.load(tmp_path / "result")
    stages = (
        result.table("stages").groupby("model", sort=False)[["stage", "count"]].apply(lambda own: own.values.tolist())
    )
    assert list(stages) == [[["read", 1], ["compile", 1], ["first_infer", 1], ["infer", steady]] for steady in (2, 4)]
    layers = result.table("layers")
    assert sorted(layers.groupby("model")["count"].max()) == [3, 5]
    assert "Convolution" in set(layers["type"])
