"""XML from other tools, read without entities, expansion or the network."""

from __future__ import annotations

import re
from pathlib import Path

from lxml import etree

from itttrace.errors import Error
from itttrace.sources.text import read_text

# OpenVINO writes the control characters of a name as "&#07;", which XML forbids and libxml2 drops.
# Each passes through the parser as a stand-in from a private-use plane.
CONTROL_REFERENCE = re.compile(r"&#0*([12]?\d|3[01]);")
FIRST_STAND_IN = 0x10FF00
CONTROL_OF_STAND_IN = {FIRST_STAND_IN + code: code for code in range(32)}


def parse(path: Path) -> etree._Element:
    content = read_text(path)
    # libxml2 expands entities in attributes whatever it is told, and no file that we read has a
    # reason to declare any.
    if "<!DOCTYPE" in content:
        raise Error(f"{path} declares a DOCTYPE, which is not read: remove the declaration")
    content = CONTROL_REFERENCE.sub(_stand_in, content)
    # `recover`, because VTune's collection.cfg uses a prefix that it does not declare.
    parser = etree.XMLParser(
        resolve_entities=False, no_network=True, recover=True, encoding="utf-8"
    )
    try:
        root = etree.fromstring(content.lstrip().encode(), parser)
    except etree.XMLSyntaxError:
        root = None
    faults = [entry for entry in parser.error_log if not entry.type_name.startswith("NS_ERR")]
    if root is None or faults:
        raise Error(f"{path} is damaged XML: copy it again")
    return root


def _stand_in(reference: re.Match[str]) -> str:
    return chr(FIRST_STAND_IN + int(reference[1]))


def exact(value: str) -> str:
    """An attribute's value with its control characters."""
    if value.isascii():
        return value
    return value.translate(CONTROL_OF_STAND_IN)


def attribute(element: etree._Element, name: str) -> str:
    """An attribute under whichever prefix it has; VTune puts the value's type there."""
    for key, value in element.items():
        # Not etree.QName, which refuses a prefix that was never declared.
        local_name = re.split("[}:]", str(key))[-1]
        if local_name == name:
            return str(value)
    return ""
