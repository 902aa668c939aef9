from contextlib import ExitStack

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
        if not hasattr(what, "as_uri"):
            text, what = html.page(what), tmp_path / "report.html"
            what.write_text(text, "utf-8")
        return pages.enter_context(opened(browser, what, **options))

    with ExitStack() as pages:
        yield page_of
