"""Debian's Chromium, and a record of everything that a page requests or complains of."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.real_data import skip_outside_ci

_WAIT_MILLISECONDS = 60_000  # For a busy machine, not a target.


@contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        skip_outside_ci("chromium is not installed")
    expect.set_options(timeout=_WAIT_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program)


@contextmanager
def watched_page(browser, origin):
    """Fails on a script's error, on a breach of the page's policy, and on any request beyond `origin`."""
    page, complaints = browser.new_page(), []
    page.set_default_timeout(_WAIT_MILLISECONDS)

    def keep_to_origin(route):
        complaints.append(f"requested {route.request.url}")
        route.abort()

    def note(message):
        if message.type == "error" and not message.text.startswith("Failed to load resource"):
            complaints.append(message.text)

    page.route(lambda url: not url.startswith(f"{origin}/"), keep_to_origin)
    page.on("console", note)
    page.on("pageerror", lambda error: complaints.append(str(error)))
    try:
        yield page
    finally:
        page.close()
    assert not complaints
