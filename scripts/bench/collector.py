"""The cost of a begin/end pair from a real C client, beside two bare clock reads and beside any other collector."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import mean

import itttrace

SCRIPTS = Path(__file__).resolve().parent
BLOCKS = 20


def timed(command: list[str], folder: Path, env: dict[str, str] | None = None) -> tuple[float, float]:
    """The floor and the pair, as means: the occasional new block of the file is part of the cost."""
    lines = subprocess.check_output(command, cwd=folder, env=env, text=True).splitlines()
    floors, pairs = zip(*(map(float, line.split()[1:]) for line in lines if line.startswith("block ")), strict=True)
    return mean(floors), mean(pairs)


def size(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("others", nargs="*", type=Path, metavar="COLLECTOR.so", help="they run in a scratch folder")
    parser.add_argument("--pairs", type=int, default=10_000_000, help="on each thread; other collectors get a tenth")
    parser.add_argument("--ittapi", type=Path, default=SCRIPTS.parents[1] / ".cache" / "ittapi", help="its install prefix")
    args = parser.parse_args()
    if not (args.ittapi / "lib" / "libittnotify.a").exists():
        parser.error(f"{args.ittapi} has no lib/libittnotify.a: run scripts/fixtures.sh")

    with tempfile.TemporaryDirectory() as scratch:
        client = f"{scratch}/client"
        sources = [SCRIPTS / "collector.c", args.ittapi / "lib" / "libittnotify.a"]
        subprocess.run(
            ["cc", "-O2", "-Wall", "-Werror", f"-I{args.ittapi}/include", *sources, "-ldl", "-pthread", "-o", client],
            check=True,
        )
        print(f"{'collector':24}{'threads':>8}{'floor':>10}{'pair':>10}{'× floor':>9}{'× ours':>8}{'bytes':>7}")
        for threads in (1, 2):
            ours = 0.0
            for library in (None, *args.others):
                folder = Path(tempfile.mkdtemp(dir=scratch))
                each = args.pairs // BLOCKS // (10 if library else 1)
                command, pairs = [client, str(threads), str(BLOCKS), str(each)], threads * BLOCKS * each + 1
                if library:
                    # Where the reference collector and SEAPI write.
                    settings = {"INTEL_LIBITTNOTIFY_LOG_DIR": str(folder), "INTEL_SEA_SAVE_TO": f"{folder}/sea"}
                    floor, pair = timed(
                        command, folder, {**os.environ, **settings, "INTEL_LIBITTNOTIFY64": str(library.resolve())}
                    )
                else:
                    floor, pair = timed(
                        [sys.executable, "-m", "itttrace", "run", "-q", "-o", "result", "--", *command], folder
                    )
                    ours, recorded = pair, itttrace.load(folder / "result").table("hotspots")["count"].sum()
                    assert recorded == pairs, f"{recorded} of {pairs} pairs were recorded"
                name = library.name if library else "itttrace"
                ratios = f"{pair / floor:9.2f}{pair / ours:8.1f}{size(folder) / pairs:7.1f}"
                print(f"{name:24}{threads:8}{floor:7.1f} ns{pair:7.1f} ns{ratios}")


if __name__ == "__main__":
    main()
