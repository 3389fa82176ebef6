"""Headless Chromium, and the console that it looks at."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from support import free_port, started

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
expect.set_options(timeout=60_000)


@contextmanager
def chromium(*flags):
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("the console's tests need chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=[*QUIET, *flags])


@contextmanager
def page_at(browser, address):
    """It must raise no error, and ask nothing of any other address."""
    page, faults = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.set_default_timeout(60_000)
    own = (address.split("?")[0], "data:")
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("request", lambda asked: asked.url.startswith(own) or faults.append(asked.url))
    page.goto(address)
    yield page
    page.close()
    assert not faults, faults


@contextmanager
def console(*words, host="127.0.0.1", **options):
    """Yields the process and its address."""
    listen = f"{host}:{free_port()}"
    with started("monitor", *words, "--web", "--listen", listen, **options) as process:
        yield process, process.stdout.readline().split()[-1]
