"""Pages in headless Chromium, where any console message, script error or request fails the test."""

import shutil
from contextlib import contextmanager

from support import HUNG_SECONDS, missing

PROGRAM_NAMES = ("chromium", "chromium-browser", "google-chrome")
HUNG_MILLISECONDS = HUNG_SECONDS * 1000 // 5  # less than for a program: a wrong selector waits too


def find_chromium():
    for name in PROGRAM_NAMES:
        if program := shutil.which(name):
            return program
    return missing("chromium is not on PATH")


@contextmanager
def chromium(flags=()):
    program = find_chromium()
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=list(flags))
        yield browser
        browser.close()


@contextmanager
def opened(browser, path, **options):
    complaints = []

    def on_dialog(dialog):
        complaints.append(dialog.message)
        dialog.dismiss()

    def on_request(request):
        if request.url != path.as_uri():
            complaints.append(request.url)

    page = browser.new_page(viewport={"width": 1300, "height": 900}, offline=True, **options)
    page.set_default_timeout(HUNG_MILLISECONDS)
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("dialog", on_dialog)
    page.on("request", on_request)
    page.goto(path.as_uri())
    yield page
    page.close()
    assert complaints == []
