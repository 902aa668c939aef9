"""Waits for the program to import a library that we annotate.

Every traced interpreter loads this: keep it light.
"""

import os
import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# A library's module: the module of ours whose `annotate` it is handed to.
ANNOTATED = {
    "openvino": "stages",
    "openvino_genai": "generation",
    "optimum.intel.openvino.modeling_decoder": "generation",
}
NO_ITTAPI = "no-ittapi"  # a file among the facts, naming an interpreter that lacks it

layer_callbacks: "list[Callable[..., object]]" = []
imports_end_ns = 0  # when an import statement of the script itself last loaded a module
timing_imports = True


class Finder:
    def __init__(self) -> None:
        self.searching: set[str] = set()

    def find_spec(
        self, name: str, path: "Sequence[str] | None" = None, target: object = None
    ) -> "ModuleSpec | None":
        if timing_imports:
            _note_import()
        # Other hooks may ask every finder in turn, as we do.
        if name not in ANNOTATED or name in self.searching:
            return None
        from importlib.util import find_spec

        self.searching.add(name)
        try:
            spec = None if name in sys.modules else find_spec(name)
        finally:
            self.searching.discard(name)
        if spec and hasattr(spec.loader, "get_filename"):
            _annotate_after(spec.loader, name)
        return spec


def install() -> None:
    if os.environ.get("ITTTRACE_FACTS"):
        sys.meta_path.insert(0, Finder())


def _note_import() -> None:
    global imports_end_ns
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__") != "__main__":
        frame = frame.f_back
    if frame.f_code.co_code[frame.f_lasti] in _IMPORT_OPCODES:
        imports_end_ns = time.monotonic_ns()


def _opcodes(statement: str) -> set[int]:
    return set(compile(statement, "", "exec").co_code[::2])


# `opcode` is slow to import; `import x` compiles to two loads, the import, a store and a return.
_IMPORT_OPCODES = _opcodes("import x") - _opcodes("x = 0")


def _annotate_after(loader: "Any", name: str) -> None:
    load = loader.exec_module

    def exec_module(module: "ModuleType") -> None:
        try:
            load(module)
        except BaseException as error:
            from .errors import hide_frames

            hide_frames(error)
            raise
        if module.__name__ == name:  # a zip file has one loader for all its modules
            _annotate(module)

    loader.exec_module = exec_module


def _annotate(module: "ModuleType") -> None:
    global imports_end_ns
    try:
        try:
            import ittapi.native  # noqa: F401
        except ImportError:
            path = os.path.join(os.environ["ITTTRACE_FACTS"], NO_ITTAPI)
            with open(path, "w", encoding="utf-8") as note:
                note.write(sys.executable)
            return
        from .tasks import guarded

        ours = __import__(f"{__package__}.{ANNOTATED[module.__name__]}", fromlist=["annotate"])
        guarded(ours.annotate, module)
        if timing_imports:
            imports_end_ns = time.monotonic_ns()
    except Exception as error:  # the facts cannot be written, so there is nowhere to say so
        from .errors import pass_on

        pass_on(error)
