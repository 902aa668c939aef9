from contextlib import ExitStack
from pathlib import Path

import pytest
from browser import chromium, opened

from itttrace.render import html


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def show(browser, tmp_path):
    """Opens an HTML file, or the report of a Trace."""

    def page_of(what, **options):
        if isinstance(what, Path):
            path = what
        else:
            path = tmp_path / "report.html"
            path.write_text(html.page(what), "utf-8")
        return pages.enter_context(opened(browser, path, **options))

    with ExitStack() as pages:
        yield page_of
