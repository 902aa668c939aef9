"""The tables of the Parquet export. Columns may be added, but never changed."""

from __future__ import annotations

from datetime import datetime


def _of(kind: type, names: str) -> dict[str, type]:
    return dict.fromkeys(names.split(), kind)


ORIGIN = _of(str, "run host")  # every table starts with these
COLUMNS = {
    "runs": {
        **_of(datetime, "start"),
        **_of(str, "source command detail cpu os openvino python vtune itttrace"),
        **_of(int, "cores duration_ns exit_status"),
    },
    "spans": {
        **_of(int, "pid tid"),
        **_of(str, "domain name"),
        **_of(int, "start_ns duration_ns self_ns depth"),
        **_of(bool, "truncated"),
        **_of(str, "kind outer starts"),
    },
    "models": {
        **_of(str, "model device execution_devices inputs precision settings"),
        **_of(int, "pid inferences"),
    },
    "stages": {
        **_of(str, "model stage"),
        **_of(int, "count total_ns p50_ns p99_ns"),
        **_of(float, "per_second"),
    },
    "inferences": {
        **_of(str, "model shape stage mode phase"),
        **_of(int, "index pid tid start_ns duration_ns queue_ns run_ns layers_ns callback_ns"),
        **_of(bool, "failed truncated"),
    },
    "layers": {
        **_of(str, "model layer type kernel precision device fused source"),
        **_of(int, "count total_ns self_ns first_ns p50_ns p99_ns"),
        **_of(int, "flops iops weight_bytes input_bytes output_bytes"),
        **_of(float, "share gflops_per_s gbytes_per_s"),
    },
    "budget": {
        **_of(str, "part"),
        **_of(int, "total_ns"),
        **_of(float, "share"),
    },
    "functions": {
        **_of(str, "function module"),
        **_of(int, "cpu_ns"),
        **_of(float, "share"),
        **_of(str, "file"),
        **_of(int, "line self_ns total_ns"),
    },
    "counters": {
        **_of(str, "name unit"),
        **_of(int, "pid time_ns"),
        **_of(float, "value"),
    },
    "energy": {
        **_of(str, "domain stage basis"),
        **_of(float, "joules watts joules_per_inference"),
    },
}
