"""The console's figures, at 4,096 cells."""

import os
import sys
import time
from contextlib import ExitStack

import numpy as np
import psutil
import pytest
from browsing import chromium, console, page_at
from playwright.sync_api import expect
from radar import Radar, live_run
from support import floater, stages_of, started

pytestmark = [pytest.mark.figures, pytest.mark.timeout(4 * 3600)]
COUNT_FRAMES = """
window.frames_drawn = 0;
const send = WebSocket.prototype.send;
WebSocket.prototype.send = function (text) {
  frames_drawn += text.includes("drawn");
  send.call(this, text);
};
"""
# A browser on another machine: it selects a cell, and says that it has drawn each frame.
STAND_IN = """
import asyncio, sys, tornado.websocket
async def main():
    socket = await tornado.websocket.websocket_connect("ws" + sys.argv[1][4:] + "pictures")
    socket.write_message('{"cell": %s}' % sys.argv[2])
    while await socket.read_message():
        socket.write_message('{"drawn": true}')
asyncio.run(main())
"""


@pytest.fixture
def wide(endpoint, tmp_path):
    targets = [floater(cell, 10) for cell in range(10, 4096, 800)]
    with (
        Radar(endpoint, 4096, 1, 20, 32, targets=targets) as radar,
        live_run(endpoint, tmp_path) as run,
    ):
        run.detects()
        yield radar, run
        radar.end()
        run.finish()


def test_half_an_hour_in_one_page(wide):
    """Memory is read after a collection: the script's heap, and the page's whole process."""
    with chromium() as browser, console() as (server, address), page_at(browser, address) as page:
        page.set_viewport_size({"width": 1920, "height": 1080})
        page.evaluate(f"() => {{ {COUNT_FRAMES} }}")
        page.locator("#tracks tr.confirmed").first.click()
        tools, start, rows = page.context.new_cdp_session(page), time.monotonic(), []
        family = psutil.Process(os.getpid()).children(recursive=True)
        renderers = [each for each in family if "--type=renderer" in " ".join(each.cmdline())]
        for _ in range(15):
            page.wait_for_timeout(120_000)
            tools.send("HeapProfiler.collectGarbage")
            heap = tools.send("Runtime.getHeapUsage")["usedSize"]
            rows.append(
                [heap, max(r.memory_info().rss for r in renderers), server.memory_info().rss]
            )
        rate = page.evaluate("frames_drawn") / (time.monotonic() - start)
    megabytes = np.array(rows).T / 1e6
    print(f"\n{rate:.1f} updates a second. MB of heap, page and server:\n{megabytes.round(1)}")
    assert rate >= 10 and np.all(megabytes[:, -3:].mean(1) < 1.1 * megabytes[:, 1:4].mean(1))


def test_the_cost_of_five_consoles(wide):
    """The stages' CPU time, in turns with and without. Each console has its own server and its own
    selected cell, and one server is stopped.

    A machine's speed can wander by more than the cost. The feature workers do the same work with
    or without consoles, so each turn's time is taken over theirs.
    """
    radar, run = wide
    stages = {name: stage for name, stage in stages_of(run.process).items() if name != "retrain"}
    workers = np.char.startswith(list(stages), "features")

    def cpu_s():
        return np.array([sum(each.cpu_times()[:2]) for each in stages.values()])

    def cost():
        time.sleep(2)
        pulse, before = radar.pulse, cpu_s()
        time.sleep(10)
        used = cpu_s() - before
        return used.sum() / used[workers].sum(), used.sum() / (radar.pulse - pulse)

    time.sleep(30)
    costs = []
    for _ in range(6):
        alone = cost()
        with ExitStack() as stack:
            for cell in range(10, 4096, 820):
                server, address = stack.enter_context(console())
                stack.enter_context(
                    started("-c", STAND_IN, address, cell, command=[sys.executable])
                )
            time.sleep(2)
            server.suspend()
            costs.append((alone, cost()))
    (alone, watched), plain = np.array(costs).T
    print(f"\nby the plain CPU time of a pulse: {plain[1].sum() / plain[0].sum() - 1:+.1%}")
    print(f"\nfive consoles cost {watched.sum() / alone.sum() - 1:+.1%}:", watched / alone - 1)
    assert watched.sum() < 1.05 * alone.sum()


def test_how_soon_a_lost_feed_shows(wide):
    radar, seconds = wide[0], []
    with chromium() as browser, console() as (_, address), page_at(browser, address) as page:
        for _ in range(10):
            expect(page.locator("#cover")).to_be_hidden()
            page.wait_for_timeout(1130)
            radar.silent, start = True, time.monotonic()
            page.wait_for_function(
                "() => document.getElementById('banner').textContent.includes('NO FEED')"
            )
            radar.silent = False
            seconds.append(time.monotonic() - start)
    print(f"\na lost feed shows after {min(seconds):.1f} to {max(seconds):.1f} s")
    assert max(seconds) < 3
