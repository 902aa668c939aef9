"""Every example in the docs runs, page by page and in order, and every link leads somewhere."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from constructed_vtune import install_stand_in

from support import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INTERPRETERS = {"sh": ["bash", "-ec"], "python": [sys.executable, "-c"]}
LOCAL_LINK = re.compile(r"\]\((?!https?:)(?P<file>[^)#]*)#?(?P<anchor>[^)]*)\)")


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def anchors(page):
    """Those that GitHub makes of the page's headings."""
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    unpunctuated = [re.sub(r"[^\w -]", "", heading) for heading in headings]
    return [heading.lower().replace(" ", "-") for heading in unpunctuated]


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path):
    (tmp_path / "scripts").symlink_to(ROOT / "scripts")
    vtune = install_stand_in(tmp_path / "bin")
    path = [Path(sys.executable).parent, vtune.parent, os.environ["PATH"]]
    env = {
        **os.environ,
        "PATH": os.pathsep.join(map(str, path)),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }
    for language, code in blocks(page):
        command = [*INTERPRETERS[language], code]
        done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in LOCAL_LINK.findall(page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            assert anchor in anchors(target)
