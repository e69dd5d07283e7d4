"""A real Chromium, driven by Playwright."""

import shutil
from contextlib import closing, contextmanager

import pytest

_QUIET = "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"


@contextmanager
def browser_page(**context_options):
    """Not a fixture: Playwright's event loop breaks Prefect's calls in this thread for as long as it runs."""
    sync_api = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on PATH")
    with (
        sync_api.sync_playwright() as playwright,
        closing(playwright.chromium.launch(executable_path=chromium, args=_QUIET.split())) as browser,
    ):
        yield browser.new_context(**context_options).new_page()
