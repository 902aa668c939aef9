"""benchmark_app's output, constructed after its sources of each release."""

import itttrace

# Name, type and microseconds.
LAYERS = [("embed", "Gather", 300), ("attend", "MatMul", 4200), ("project", "MatMul", 1500)]


def todays_line(name, kind, microseconds):
    time = f"{microseconds / 1000:<10.3f}"
    return (
        f"{name:<20} {'EXECUTED':<20} layerType: {kind:<20} execType: {'jit_f32':<20} "
        f"realTime (ms): {time} cpuTime (ms): {time}"
    )


def log(median=7.5, mean=8.0, least=7.2, most=9.1, layers=LAYERS, **options):
    """Of 1,000 iterations. Latencies are in milliseconds."""
    iterations = options.get("iterations", 1000)
    batch = options.get("batch", 1)
    duration = iterations * mean / options.get("requests", 1)
    lines = [
        "[Step 1/11] Parsing and validating input arguments",
        "[ INFO ] Read model took 31.00 ms",
        f"[ INFO ] Model batch size: {batch}",
        "[ INFO ] Compile model took 410.50 ms",
        "[ INFO ]   NETWORK_NAME: encoder",
        f"[ INFO ]   NUM_STREAMS: {options.get('streams', 1)}",
        f"[ INFO ] First inference took {options.get('first', 21):.2f} ms",
        "[Step 11/11] Dumping statistics report",
        *(todays_line(*layer) for layer in layers),
    ]
    if layers:
        total = sum(microseconds for _, _, microseconds in layers) / 1000
        lines.append(f"Total time:              {total:.3f} milliseconds")
    lines += [
        f"[ INFO ] Execution Devices: [ {options.get('device', 'CPU')} ]",
        f"[ INFO ] Count:               {iterations} iterations",
        f"[ INFO ] Duration:            {duration:.2f} ms",
        "[ INFO ] Latency:",
        f"[ INFO ]    Median:           {median:.2f} ms",
        f"[ INFO ]    Average:          {mean:.2f} ms",
        f"[ INFO ]    Min:              {least:.2f} ms",
        f"[ INFO ]    Max:              {most:.2f} ms",
        f"[ INFO ] Throughput:          {1000 * batch * iterations / duration:.2f} FPS",
    ]
    return "\n".join(lines) + "\n"


def results_of_2021(median=7.5):
    return (
        "Count:      1000 iterations\n"
        "Duration:   8000.00 ms\n"
        f"Latency:    {median:.2f} ms\n"
        "Throughput: 125.00 FPS\n"
    )


def saved(path, content):
    path.write_text(content, encoding="utf-8")
    return itttrace.load(path)
