"""Tasks around reading, converting, compiling and importing a model."""

from __future__ import annotations

import os
import re
import sys
import time
from types import ModuleType
from typing import Any

from . import counters, hook, inference, journal, snapshot
from .compiled import TAG, Compiled
from .tasks import Arguments, Keywords, Task, attach, own, traced, working

GENERIC_NAME = re.compile(r"(Model\d+|main_graph|torch[-_]jit(-export)?|tf2onnx|\w+_Frontend_IR)?")

_read_names: dict[str, str] = {}  # OpenVINO's unique name of a model that was read: what we call it


def annotate(openvino: ModuleType) -> None:
    attach()
    core = openvino.Core
    core.read_model = traced(core.read_model, _read)
    core.compile_model = traced(core.compile_model, lambda *call: Compile("compile", *call))
    core.import_model = traced(core.import_model, lambda *call: Compile("import", *call))
    if original := getattr(openvino, "convert_model", None):
        convert = traced(original, _convert)
        for name in ("openvino", "openvino.tools.ovc", "openvino.tools.ovc.convert"):
            if getattr(sys.modules.get(name), "convert_model", None) is original:
                sys.modules[name].convert_model = convert  # type: ignore[attr-defined]
    inference.annotate(openvino)


class Stage(Task):
    def __init__(self, action: str, name: str) -> None:
        super().__init__(action, name)
        if hook.timing_imports:
            hook.timing_imports = False
            journal.write("imports", time_ns=hook.imports_end_ns)
        self.memory = journal.memory()
        self.start_ns = time.monotonic_ns()

    def done(self, arguments: Arguments, result: Any) -> None:
        after = journal.memory()
        with own():
            journal.write("memory", readings=[self.memory, after])
            self.describe(arguments, result)

    def describe(self, arguments: Arguments, result: Any) -> None:
        raise NotImplementedError


class Read(Stage):
    def __init__(self, action: str, source: Any) -> None:
        self.file = _file_name(source)
        super().__init__(action, self.file)

    def describe(self, arguments: Arguments, result: Any) -> None:
        name = _read_names[result.get_name()] = _readable(result.get_friendly_name(), self.file)
        journal.write("read", site=self.site, name=name, source=result.get_name())


def _read(arguments: Arguments, keywords: Keywords) -> Task | None:
    return None if working() else Read("read", _argument(arguments, keywords, 1, "model"))


def _convert(arguments: Arguments, keywords: Keywords) -> Task:
    return Read("convert", _argument(arguments, keywords, 0, "input_model"))


class Compile(Stage):
    def __init__(self, action: str, arguments: Arguments, keywords: Keywords) -> None:
        self.source: Any = None
        if action == "compile":
            self.source = _argument(arguments, keywords, 1, "model")
        self.weights = keywords.get("weights")
        self.device = _device_name(_argument(arguments, keywords, 2, "device_name"))
        self.config = _argument(arguments, keywords, 3, "config") or {}
        self.file = _file_name(self.source)
        self.name = self.file
        unique = ""
        if self.source is not None and hasattr(self.source, "get_friendly_name"):
            unique = self.source.get_name()
            self.name = _readable(self.source.get_friendly_name(), _read_names.get(unique, ""))
        with own():
            if counters.wanted(arguments[0], self.device, self.config):
                config = {**self.config, counters.SETTING: "YES"}
                if len(arguments) > 3:
                    self.arguments = (*arguments[:3], config, *arguments[4:])
                else:
                    keywords["config"] = config
        super().__init__(action, self.name)
        journal.write("model", key=self.site, name=self.name, device=self.device, source=unique)

    def describe(self, arguments: Arguments, result: Any) -> None:
        if not hasattr(self.source, "get_friendly_name"):
            self.name = _readable(str(result.get_property("NETWORK_NAME")), self.file)
        compiled = Compiled(self.site, self.name, self.device, result)
        setattr(result, TAG, compiled)
        compiled.claim_names(self.start_ns)
        compiled.describe(result)
        if self.source is not None:
            self.save_graph(core=arguments[0])

    def save_graph(self, core: Any) -> None:
        stem = os.path.join(journal.FOLDER, self.site)
        graph = snapshot.save(core, self.source, self.weights, stem)
        journal.write("model", key=self.site, graph=graph)
        if self.device.startswith("HETERO"):
            devices = snapshot.placement(core, self.source, self.device, self.config, self.weights)
            journal.write("model", key=self.site, placement=devices)


def _argument(arguments: Arguments, keywords: Keywords, position: int, name: str) -> Any:
    return arguments[position] if position < len(arguments) else keywords.get(name)


def _device_name(device: Any) -> str:
    if isinstance(device, str):
        return device
    return str(device.get_device_name()) if device else "AUTO"


def _file_name(source: Any) -> str:
    # A string may also be the model's XML.
    if not isinstance(source, (str, os.PathLike)) or "\n" in str(source):
        return ""
    folder, file = os.path.split(os.path.abspath(source))
    stem = os.path.splitext(file)[0]
    return os.path.basename(folder) if stem == "openvino_model" else stem


def _readable(friendly: str, file: str) -> str:
    """The model's own name, unless that is one which exporters give to every model."""
    if file and GENERIC_NAME.fullmatch(friendly):
        return file
    return friendly
