"""XML from other tools, read without entities, expansion or the network."""

from __future__ import annotations

import re
from pathlib import Path

from lxml import etree

from itttrace.errors import Error
from itttrace.sources.text import read_text

STAND_IN = 0x10FF00  # in a private-use plane


def parse(path: Path) -> etree._Element:
    text = read_text(path)
    # libxml2 expands entities in attributes whatever it is told, and no file that we read has a reason to declare any.
    if "<!DOCTYPE" in text:
        raise Error(f"{path} declares a DOCTYPE, which is not read: remove the declaration")
    text = re.sub(r"&#([12]?\d|3[01]);", lambda code: chr(STAND_IN + int(code[1])), text)
    # `recover`, because VTune's collection.cfg uses a prefix that it does not declare.
    parser = etree.XMLParser(resolve_entities=False, no_network=True, recover=True, encoding="utf-8")
    try:
        root = etree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", text).encode(), parser)
    except etree.XMLSyntaxError:
        root = None
    if root is None or any(not entry.type_name.startswith("NS_ERR") for entry in parser.error_log):
        raise Error(f"{path} is damaged XML: copy it again")
    return root


def exact(value: str) -> str:
    """An attribute's value with its control characters, which OpenVINO writes although XML forbids them."""
    return value if value.isascii() else value.translate({STAND_IN + code: code for code in range(32)})


def attribute(element: etree._Element, name: str) -> str:
    """An attribute under whichever prefix it has; VTune puts the value's type there."""
    return next((str(value) for key, value in element.items() if re.split("[}:]", str(key))[-1] == name), "")
