"""The command line. Each command is a module with `configure(parser)` and `main(args) -> exit status`."""

from __future__ import annotations

import argparse
import os
import sys

from itttrace import Error, __version__

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, NoReturn

COMMANDS = {
    "run": "trace a script, a module or a program",
    "report": "print or write the summary, a table or the HTML report",
    "plot": "draw a result as PNG, SVG or PDF",
    "compare": "set two results side by side",
    "export": "write a result for Perfetto, flame graph tools or a data warehouse",
    "model": "count a model's operations and memory without running it",
    "profile": "run a model on generated inputs and trace it",
    "wrap": "turn a script into an executable for VTune",
    "doctor": "check what this machine can measure",
}


class Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        # Asking the terminal for its width would import `shutil`, which delays every traced program.
        super().__init__(formatter_class=lambda prog: argparse.HelpFormatter(prog, width=79), **settings)

    def error(self, message: str) -> NoReturn:
        raise Error(f"{message} (see `{self.prog} --help`)")


def main(argv: list[str] | None = None) -> int:
    try:
        status = dispatch(sys.argv[1:] if argv is None else argv)
        if sys.stdout:
            sys.stdout.flush()
        return status
    except BrokenPipeError:  # as in `itttrace report | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (Error, OSError) as error:
        from itttrace.names import printable

        print(f"itttrace: {printable(str(error))}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def dispatch(argv: list[str]) -> int:
    """Import the chosen command alone, so that `run` starts the program without delay."""
    name = argv[0] if argv else "--help"
    if name not in COMMANDS:
        parser = Parser(prog="itttrace", description="Where time, memory and energy go in an OpenVINO script.")
        parser.add_argument("--version", action="version", version=f"itttrace {__version__}")
        commands = parser.add_subparsers(metavar="COMMAND", required=True)
        for command, purpose in COMMANDS.items():
            commands.add_parser(command, help=purpose)
        parser.parse_args([name])
    module = __import__(f"{__name__}.{name}", fromlist=["main"])
    parser = Parser(prog=f"itttrace {name}", description=module.__doc__, allow_abbrev=False)
    module.configure(parser)
    status: int = module.main(parser.parse_args(argv[1:]))
    return status
