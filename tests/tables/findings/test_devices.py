"""Findings about GPUs and NPUs, on set times."""

import numpy as np
import pytest
from built import MAIN, PID, WORKER
from looping import MB, MS, US, Loop, raised

from itttrace import vocabulary
from itttrace.trace.facts import Form, GivenInput, Handover, RuntimeLayer
from itttrace.trace.offloads import Kernels
from itttrace.trace.scheduling import Period
from itttrace.trace.spans import Label

ON_GPU = {"device": "GPU", "execution_devices": ("GPU.0",)}


class GpuLoop(Loop):
    """Blocking calls of two layers on a GPU."""

    def __init__(self, **facts):
        super().__init__()
        self.model("net", **ON_GPU | facts)
        self._kernels = []

    def infer(self, before=10 * US, pause=0, layer=5 * MS, enqueuing=True, gap=US):
        """`pause` lies between the layers, and the host spends it `enqueuing` or waiting."""
        start = self.now + 1
        first = start + before
        second = first + layer + pause
        for name, enqueued, begun in (("a", first - 2, first), ("b", first - 1, second)):
            label = Label(vocabulary.GPU_ENQUEUE_DOMAIN, f"convolution:{name}")
            self.span(label, enqueued, enqueued + 1)
            self._kernels.append((self._labels[label], enqueued, begun, layer))
        self.device_call("net", start, second if enqueuing else first, second + layer)
        self.now = second + layer + gap

    def trace(self):
        trace = super().trace()
        kernels = Kernels((PID, MAIN), True, *np.array(self._kernels).T)
        trace.offloads.kernels.append(lambda: iter([kernels]))
        return trace

    def was_running(self, share):
        self.scheduling.sampled.append(Period(PID, MAIN, 0, self.now, int(share * self.now), 0))
        return self


def handed(size_bytes, output_bytes=0):
    given = GivenInput("x", "f32", Form.ARRAY, size_bytes // 4, size_bytes, "float32")
    return [Handover((given,), share_inputs=True, share_outputs=True, output_bytes=output_bytes)]


def test_a_device_that_is_kept_busy_raises_nothing():
    assert raised(GpuLoop().repeat(20, gap=2 * MS).was_running(1).result()) == {}


@pytest.mark.parametrize("gap", [5 * MS, 50 * MS])
def test_the_device_idles_while_the_host_works(gap):
    found = raised(GpuLoop().repeat(20, gap=gap).was_running(1).result())
    assert list(found) == ["device_idle"]
    idle = found["device_idle"]
    assert idle.at_stake_ns == pytest.approx(17 * gap, rel=0.001)  # all gaps but one
    assert idle.evidence.startswith("GPU.0 stood idle for")
    assert idle.advice.endswith("AsyncInferQueue, with two requests.")


def test_the_work_between_one_models_loop_and_the_next_is_no_habit():
    run = GpuLoop()
    for number in range(4):
        run.repeat(4)
        run.now += 100 * MS
        run.compile(f"next{number}", MS, **ON_GPU)
    assert raised(run.repeat(4).was_running(1).result()) == {}


def test_a_loop_that_sleeps_leaves_the_device_idle_on_purpose():
    assert raised(GpuLoop().repeat(20, gap=10 * MS).was_running(0.05).result()) == {}


def test_cpu_time_that_may_be_the_drivers_spinning_is_not_taken_for_work():
    found = raised(GpuLoop().repeat(20, gap=10 * MS).was_running(0.5).result())
    assert "If the loop sleeps there" in found["device_idle"].advice


@pytest.mark.parametrize(
    ("input_bytes", "output_bytes", "advice"),
    [(24 * MB, 4, "Send less"), (4, 24 * MB, "Fetch less")],
)
def test_transfers_that_the_bytes_account_for(input_bytes, output_bytes, advice):
    run = GpuLoop(handovers=handed(input_bytes, output_bytes)).repeat(11, before=10 * MS)
    found = raised(run.result())
    assert list(found) == ["device_transfers"]
    assert found["device_transfers"].at_stake_ns == pytest.approx(100 * MS, rel=0.001)
    assert "50% of a call" in found["device_transfers"].evidence
    assert found["device_transfers"].advice.startswith(advice)


def test_a_few_bytes_are_not_blamed_for_a_long_wait():
    run = GpuLoop(handovers=handed(64)).repeat(11, before=10 * MS)
    assert list(raised(run.result())) == ["outside_layers"]


def test_a_call_that_shares_the_device_may_be_waiting_for_the_others_layers():
    run = GpuLoop(handovers=handed(24 * MB)).repeat(11, before=10 * MS)
    run.model("other", **ON_GPU)
    run.task("infer", "other", 0, run.now, tid=WORKER)
    assert raised(run.result()) == {}


def test_the_device_starves_only_if_the_host_was_still_enqueuing():
    found = raised(GpuLoop().repeat(11, pause=10 * MS).result())
    assert list(found) == ["slow_enqueue"]
    assert found["slow_enqueue"].at_stake_ns == 100 * MS
    waiting = GpuLoop().repeat(11, pause=10 * MS, enqueuing=False)
    assert list(raised(waiting.result())) == ["outside_layers"]


@pytest.mark.parametrize(
    ("kind", "kernel", "rule"),
    [
        ("Convolution", "ocl:ref:any__i8", "reference_kernels"),
        ("gated_delta_net", "ocl::gated_delta_net::ref___", "reference_kernels"),
        ("ScaledDotProductAttention", "ocl::sdpa::ref__f16", "reference_kernels"),
        ("SoftMax", "softmax_gpu_ref__f16", "reference_kernels"),
        ("Convolution", "jit:ir__f16", None),
        ("Convolution", "ocl::prefetch::opt__f16", None),
        ("non_max_suppression", "non_max_suppression_impl__f32", "host_layers"),
        ("Reduce", "reduce_cpu_impl__f32", "host_layers"),
        ("Reorder", "reorder_data__f16", "reorders"),
    ],
)
def test_the_gpus_names_for_its_kernels(kind, kernel, rule):
    run = GpuLoop(runtime={"b": RuntimeLayer("b", kind, kernel)}).repeat(11)
    found = raised(run.result())
    assert list(found) == ([rule] if rule else [])
    assert all((one.layer, one.at_stake_ns) == ("b", 55 * MS) for one in found.values())


@pytest.mark.parametrize(("seconds", "rules"), [(0.5, []), (2, ["uncached_compile"])])
def test_a_devices_long_compilation_is_worth_a_cache_however_long_the_run(seconds, rules):
    run = GpuLoop()
    run.compile("net", int(seconds * 1e9), cache_hit=False, cache_enabled=False, **ON_GPU)
    assert list(raised(run.repeat(11, layer=500 * MS).result())) == rules
