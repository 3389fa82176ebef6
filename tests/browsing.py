"""Headless Chromium, and the console that it looks at."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright
from seastare.tools.monitor.web.server import web_console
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


@contextmanager
def console_page(browser, source=None, coastline=None):
    """A console served from this process, which starts far sooner than the command does."""
    with (
        web_console(source and str(source), "127.0.0.1", 0, None, coastline) as address,
        page_at(browser, address) as page,
    ):
        yield page


def point_of(page, place, at):
    """Where the picture shows that range at that time, if it follows the latest minute."""
    scene = page.request.get(f"{page.url}scene?columns=1").json()
    box, (near, far, *_) = page.locator("#waterfall .u-over").bounding_box(), scene["shown"]
    down = (scene["until"] - at) / scene["span_s"]
    return box["x"] + box["width"] * (place - near) / (far - near), box["y"] + box["height"] * down
