"""The cost of a begin/end pair from a C client, beside two clock reads and other collectors.

On Windows, or under Wine, the client is the one that scripts/windows_clients.sh has built.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import itttrace

HERE = Path(__file__).resolve().parent
ITTAPI = HERE.parents[1] / ".cache" / "ittapi"
WINDOWS_CLIENT = HERE.parents[1] / ".cache" / "windows-clients" / "bench.exe"
BLOCKS = 20


class Cost(NamedTuple):
    """Of a pair, as means: the occasional new block of the file is part of the cost."""

    floor_ns: float  # two bare clock reads
    pair_ns: float
    bytes: float


class Load(NamedTuple):
    """What the client is to do."""

    client: Path
    threads: int
    block_pairs: int

    def command(self) -> list[str]:
        return [str(self.client), str(self.threads), str(BLOCKS), str(self.block_pairs)]

    def pairs(self) -> int:
        return self.threads * BLOCKS * self.block_pairs + 1  # one more loads the collector


def provide_client(folder: Path, ittapi: Path) -> Path:
    if sys.platform == "win32":
        if not WINDOWS_CLIENT.exists():
            sys.exit(f"{WINDOWS_CLIENT} is missing: run scripts/windows_clients.sh on Linux")
        return WINDOWS_CLIENT
    if not (ittapi / "lib" / "libittnotify.a").exists():
        sys.exit(f"{ittapi} has no lib/libittnotify.a: run scripts/fixtures.sh")
    client = folder / "client"
    flags = ["-O2", "-Wall", "-Werror", f"-I{ittapi}/include"]
    libraries = [ittapi / "lib" / "libittnotify.a", "-ldl", "-pthread"]
    subprocess.run(["cc", *flags, HERE / "collector.c", *libraries, "-o", client], check=True)
    return client


def cost(output: str, folder: Path, load: Load) -> Cost:
    floors = []
    pairs = []
    for line in output.splitlines():
        if line.startswith("block "):
            _, floor_ns, pair_ns = line.split()
            floors.append(float(floor_ns))
            pairs.append(float(pair_ns))
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    return Cost(mean(floors), mean(pairs), size / load.pairs())


def time_ours(load: Load, folder: Path) -> Cost:
    command = [sys.executable, "-m", "itttrace", "run", "-q", "-o", "result", "--", *load.command()]
    output = subprocess.check_output(command, cwd=folder, text=True)
    recorded = itttrace.load(folder / "result").table("hotspots")["count"].sum()
    assert recorded == load.pairs(), f"{recorded} of {load.pairs()} pairs were recorded"
    return cost(output, folder, load)


def time_other(library: Path, load: Load, folder: Path) -> Cost:
    env = {
        **os.environ,
        "INTEL_LIBITTNOTIFY64": str(library.resolve()),
        "INTEL_LIBITTNOTIFY_LOG_DIR": str(folder),  # where the reference collector writes
        "INTEL_SEA_SAVE_TO": f"{folder}/sea",  # where SEAPI does
    }
    output = subprocess.check_output(load.command(), cwd=folder, env=env, text=True)
    return cost(output, folder, load)


def print_row(name: str, threads: int, row: Cost, ours: Cost) -> None:
    times = f"{row.floor_ns:7.1f} ns{row.pair_ns:7.1f} ns"
    ratios = f"{row.pair_ns / row.floor_ns:9.2f}{row.pair_ns / ours.pair_ns:8.1f}"
    print(f"{name:24}{threads:8}{times}{ratios}{row.bytes:7.1f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("others", nargs="*", type=Path, metavar="COLLECTOR.so", help="they run in a scratch folder")
    add("--pairs", type=int, default=10_000_000, help="on each thread; the others get a tenth")
    add("--ittapi", type=Path, default=ITTAPI, help="its install prefix")
    args = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        client = provide_client(Path(scratch), args.ittapi)
        print("collector                threads     floor      pair  × floor  × ours  bytes")
        for threads in (1, 2):
            load = Load(client, threads, args.pairs // BLOCKS)
            ours = time_ours(load, Path(tempfile.mkdtemp(dir=scratch)))
            print_row("itttrace", threads, ours, ours)
            tenth = load._replace(block_pairs=load.block_pairs // 10)
            for library in args.others:
                theirs = time_other(library, tenth, Path(tempfile.mkdtemp(dir=scratch)))
                print_row(library.name, threads, theirs, ours)


if __name__ == "__main__":
    main()
