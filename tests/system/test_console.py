"""The console in a real browser and a real terminal, against live runs."""

import http.client
import os
import pty
import re
import sys
import threading
from contextlib import suppress
from urllib.parse import urlsplit

import numpy as np
import pytest
import zmq
from browsing import chromium, console, console_page, page_at
from histories import Scribe
from playwright.sync_api import expect
from radar import TARGET, Radar, live_run
from seastare.pipeline.links import Links
from seastare.pipeline.wire import Message, fields_of
from seastare.stages.records.events import Resumed
from seastare.stages.records.published import Records, RunState, Strip
from seastare.stages.records.results import Classification
from seastare.stages.records.status import Status
from seastare.stages.records.stream import Stream
from seastare.stages.track.track import Track
from seastare.stages.track.zones import Guard
from seastare.tools.monitor.web.inspection import Spectrogram
from seastare.tools.monitor.web.report import report_page
from support import report, started, summary, swapped, wait_for

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>&amp;"
# The share of the picture's width at which most pixels have the detections' colour.
ORANGE_AT = """() => {
  const canvas = document.querySelector('#waterfall canvas'), { width, height } = canvas;
  const data = canvas.getContext('2d').getImageData(0, 0, width, height).data;
  const counts = new Array(width).fill(0), plot = document.querySelector('#waterfall .u-over');
  for (let at = 0; at < data.length; at += 4)
    counts[at / 4 % width] += data[at] > 250 && data[at + 1] > 160 && data[at + 2] < 170;
  const most = Math.max(...counts);
  return most > 20 && (counts.indexOf(most) - plot.offsetLeft) / plot.clientWidth;
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def add(page, kind, near, far):
    page.fill("#near", near), page.fill("#far", far), page.click(f"#add-{kind}")


def give_orders(page, other):
    """With a floater at 2,724 m in the zone of cells 6 to 10, whose alarm has been raised."""
    reply, chips = page.locator("#reply"), page.locator("#spans button")
    page.locator("#standing .ack").dblclick()
    expect(reply).to_have_text("Confirmed: alarm 1 acknowledged")
    expect(page.locator("#alarms")).to_be_hidden()

    for each, near, far in ((page, "2,900", "2,930"), (other, "2950", "2 980 m")):
        each.fill("#near", near), each.fill("#far", far), each.press("#far", "Enter")
    expect(reply).to_contain_text("Choose Guard")
    page.dblclick("#add-zone"), other.click("#add-zone")
    expect(chips).to_have_count(3)
    page.get_by_text("guard zone 2,664–2,724 m").wait_for()  # noqa: RUF001
    chips.filter(has_text="2,900").dblclick(delay=150)
    expect(reply).to_have_text("Confirmed: guard zone 2900-2930 m removed")
    expect(chips).to_have_count(2)
    page.click("#undo")
    expect(chips).to_have_count(3)

    add(page, "mask", "2940", "2990")
    expect(page.locator("#troubles")).to_contain_text("masked part of guard zone 2950-2980 m")
    page.click("#spans .mask")
    expect(page.locator("#troubles")).not_to_contain_text("masked part")
    add(page, "mask", "25000", "26000")
    expect(reply).to_contain_text("Not done: the run refused: the mask 25000-26000 m lies outside")
    add(page, "mask", "1", "1e30")
    expect(reply).to_have_text("Not done: a range must be from 0 to 10,000,000")
    add(page, "mask", "2739", "")
    expect(reply).to_contain_text("Track 1 is at a mask's edge, and may live on: to end it, mask")
    page.click("#undo")
    expect(reply).to_contain_text("removed")
    page.fill("#pfa", "0.5"), page.press("#pfa", "Enter")
    expect(reply).to_have_text("Not done: the run refused: `pfa` must be at most 0.1, not 0.5")
    page.fill("#pfa", "0,0002"), page.press("#pfa", "Enter")
    expect(reply).to_have_text("Confirmed: Pfa set to 0.0002, from 0.001")
    expect(page.locator("#rate")).to_contain_text("2.0e-4 set")
    expect(page.locator("#alarms")).to_be_hidden()


def test_a_watch_from_first_light_through_a_lost_feed_to_the_next_run(browser, endpoint, tmp_path):
    with console() as (server, address), page_at(browser, address) as page:
        banner, reply, cover = map(page.locator, ("#banner", "#reply", "#cover"))
        expect(cover).to_contain_text("waiting for a run")
        with live_run(endpoint, tmp_path, "--zone-cells", "6-10") as run:
            expect(banner).to_contain_text("no pulses have come yet", timeout=180_000)
            with Radar(endpoint, speed=2) as radar:
                radar.header["cell_spacing_m"] = 14.98962
                expect(page.locator("#standing")).to_contain_text(re.compile(r"\d\d:\d\d:\d\d"))
                page.locator("#tracks tr.confirmed").first.click()
                expect(page.locator("#selection-title")).to_contain_text(
                    f"cell {TARGET} at 2,724 m"
                )
                wait_for(lambda: int(page.get_attribute("#spectrogram", "data-columns")) > 30)
                expect(page.locator("#verdict")).to_contain_text("of its last")
                expect(page.locator("#features")).to_contain_text("slow echo's coherence")
                assert "_" not in page.inner_text("#features")
                with page_at(browser, address) as other:  # it opens late, and has the past
                    expect(other.locator("#events")).to_contain_text("entered the guard zone")
                    give_orders(page, other)

                page.click("#retrain")
                radar.speed = 10
                expect(page.locator("#events")).to_contain_text("the operator asked")
                swapped(tmp_path)
                expect(page.locator("#events")).to_contain_text("model swapped")
                radar.speed = 2
                page.click("#rollback")
                expect(reply).to_contain_text("rolled back")

                radar.silent = True
                expect(cover).to_contain_text("NO FEED for")
                wait_for(lambda: run.events("feed_lost"))
                assert b"Blind: the feed was lost" in wait_for(lambda: blind_report(tmp_path))
                radar.silent = False
                expect(cover).to_be_hidden()
                run.stage("publish").kill()
                restarts = page.locator("#stages tr", has_text="publish").locator("td").last
                expect(restarts).to_have_text("1")
                # The silence outlasted the track, so the floater has alarmed again as a new one.
                expect(page.locator("#standing")).to_contain_text("ALARM 2")
                add(page, "zone", "2700", "2760")
                expect(page.locator("#standing li")).to_have_count(2)
                radar.end()
                run.finish()
        expect(banner).to_have_text("ENDED: the run is over, because its source ended the stream")
        expect(page.locator("#rate")).to_have_text("2.0e-4 was set when the run ended")
        expect(page.locator("#stages tbody tr").first).to_contain_text("ended")
        expect(page.locator("#tracks tr.ended").first).to_contain_text("2,72")
        page.locator("#standing .ack").first.click()
        expect(page.locator("#standing li")).to_have_count(1)
        standing = page.inner_text("#standing")
        orders = [event["command"]["command"] for event in run.events("command")]
        assert orders[:5] == ["ack", "add_zone", "add_zone", "remove_zone", "add_zone"]
        assert summary(tmp_path)["pfa"] == 2e-4 and len(run.events("alarm")) == 3

        with live_run(endpoint, tmp_path) as run:  # the next run, before its feed
            expect(banner).to_contain_text("no pulses have come yet")
            expect(page.locator("#spans .zone")).to_have_count(4)
            expect(page.locator("#standing")).to_have_text(standing, use_inner_text=True)
            page.locator("#spans .zone").first.click()
            expect(reply).to_contain_text("refused: no pulses have come yet")
            page.locator("#standing .ack").click()
            expect(page.locator("#alarms")).to_be_hidden()
            run.process.terminate()
            expect(banner).to_contain_text("ENDED: the run is over, because it was told to stop")
            run.finish()
        server.kill()
        expect(banner).to_contain_text("NO CONTACT with the console's server")


def blind_report(folder):
    page = report_page(folder)
    return b"feed was lost" in page and page


def test_one_cell_among_thousands_is_seen_and_can_be_clicked(browser, tmp_path):
    scribe = Scribe(tmp_path / "history.sqlite", cells=4096)
    for _ in range(40):
        scribe.watch(0.25, blips=[3000])
    scribe.writer.finish("finished")
    with console_page(browser, tmp_path) as page:
        wait_for(lambda: abs(page.evaluate(ORANGE_AT) - 3000 / 4096) < 0.01)
        plot = page.locator("#waterfall .u-over")
        plot.click(position={"x": plot.bounding_box()["width"] * 3000 / 4096 + 3, "y": 20})
        expect(page.locator("#selection-title")).to_contain_text("31,000 m")
        box = plot.bounding_box()
        page.mouse.move(box["x"] + 0.72 * box["width"], box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.77 * box["width"], box["y"] + 50, steps=5)
        page.mouse.up()
        wait_for(lambda: abs(page.evaluate(ORANGE_AT) - (3000 / 4096 - 0.72) / 0.05) < 0.05)
        expect(page.locator("#selection-title")).to_contain_text("31,000 m")
        assert abs(int(page.input_value("#near").replace(",", "")) - 1000 - 0.72 * 40_960) < 150


class Terminal:
    """A command that runs on a terminal of its own."""

    def __init__(self, *words):
        self.ours, self.theirs = pty.openpty()
        self.screen = bytearray()
        login = f"import os; os.login_tty({self.theirs})\nfrom seastare.tools.cli import main"
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
        options = {"command": [sys.executable], "pass_fds": [self.theirs], "env": environment}
        self.running = started(
            "-P", "-c", f"{login}; raise SystemExit(main({list(words)}))", **options
        )

    def __enter__(self):
        self.process = self.running.__enter__()
        threading.Thread(target=self._read, daemon=True).start()
        return self

    def __exit__(self, *error):
        self.running.__exit__(*error)
        os.close(self.theirs)

    def _read(self):
        with suppress(OSError), os.fdopen(self.ours, "rb", 0) as screen:
            while data := screen.read(1 << 16):
                self.screen.extend(data)

    def shows(self, pattern):
        return wait_for(lambda: re.search(pattern.encode(), bytes(self.screen)), 180)[0].decode()

    def type(self, keys):
        os.write(self.ours, keys)


def test_the_demo_starts_calmly_and_its_page_stays_until_ctrl_c(browser, endpoint):
    with (
        Terminal("demo", "--seconds", "24", "--speed", "4") as demo,
        page_at(browser, demo.shows(r"http://[\d.:]+/")) as page,
    ):
        demo.shows("Starting")  # a browser may open too late to see it
        page.locator("#tracks tr.confirmed", has_text="ferry").first.click()
        expect(page.locator("#chip")).to_be_visible()
        demo.shows("stays at .* until Ctrl-C")
        assert b"NO FEED" not in demo.screen and b"NO CONTACT" not in demo.screen
        page.reload()
        page.locator("#tracks tr.ended", has_text="ferry").first.click()
        expect(page.locator("#story")).to_contain_text("Taken for ferry")
        expect(page.locator("#spectrogram-title")).to_have_text("Doppler, from its clip")
        demo.type(b"\x03")
        assert demo.process.wait(30) == 0


class Publisher:
    """Stands in for a run on another machine, whose folder the console cannot read."""

    def __init__(self, links, endpoint, **status):
        self.link, self.pulse = links.bind(zmq.XPUB, endpoint, 1000), 0
        self.header = Stream(200, 1000, 9.4, 1000, 10, 128)
        self.status = Status(header=self.header, hop=250, pfa=1e-3, windows_tested=1, **status)
        self.awaits(b"state")
        state = RunState(
            "far", endpoint, self.header, self.status, {}, [], [], [], [], "/elsewhere"
        )
        self.link.send(Message.of(state))
        self.awaits(b"strip")

    def awaits(self, topic, subscribed=b"\1"):
        self.link.socket.rcvtimeo = 60_000
        while self.link.socket.recv() != subscribed + topic:
            pass

    def send(self, topic, *records):
        self.link.send(Message(topic, self.pulse, fields_of(Records(list(records)))))

    def second(self, cells, state="confirmed"):
        """With a track in each of `cells`, by its number."""
        time_s, margin = self.pulse / 1000, np.full((4, 200), -5, "f4")
        margin[:, list(cells.values())] = 5
        self.status.pulses_processed, self.status.time_s = self.pulse + 1, time_s
        self.link.send(Message.of(self.status))
        places = {
            n: {"cell": cell, "range_m": self.header.range_m(cell)} for n, cell in cells.items()
        }
        self.send("tracks", *(report(n, time_s, state, **place) for n, place in places.items()))
        arrays = {"pulse": self.pulse + 250 * np.arange(4), "score": margin, "margin": margin}
        self.link.send(Message.of(Strip(0.0), self.pulse, arrays))
        self.pulse += 1000


def test_a_far_run_with_dozens_of_moving_tracks(browser, endpoint):
    with Links() as links, console_page(browser, endpoint) as page:
        recent = {"recent_pfa": 6e-3, "recent_pfa_interval": (5e-3, 7e-3), "recent_set_pfa": 6e-3}
        status = recent | {"recent_span_s": 30.0, "faults": {"x": MARKUP}}
        far, title = Publisher(links, endpoint, **status), page.locator("#selection-title")

        def move():
            step = far.pulse // 1000 % 10
            far.second({track: 4 * track + step for track in range(1, 41)})

        move()
        far.send("events", Resumed(reason=MARKUP))
        far.send("classifications", Classification(7, 0.0, "ship", MARKUP, 0.9, 1, "user"))
        for part in ("#tracks", "#events", "#troubles"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        assert page.locator("img").count() == 0
        expect(page.locator("#rate")).to_have_text(
            "1.0e-3 set; 6.0e-3 measured in the last 30 s (95%: 5.0e-3 to 7.0e-3),"
            " against 6.0e-3 set then"
        )
        for track in (31, 12):  # it moves between the press and the release
            page.locator(f"#tracks tr[data-track='{track}']").hover()
            page.mouse.down(), move(), page.wait_for_timeout(200), page.mouse.up()
            expect(title).to_contain_text(f"Track {track},")
        move()
        page.locator(".tag").get_by_text("20", exact=True).click()
        expect(title).to_contain_text("Track 20, cell 83")

        far.awaits(b"cell/83/")
        far.second({20: 83}, "ended")
        far.awaits(
            b"cell/83/", subscribed=b"\0"
        )  # another track's echo there is not shown as its own
        expect(title).to_contain_text("Track 20 (ended), last observed at 1,830 m")
        expect(page.locator("#tracks tr.ended")).to_have_count(1)


def ask(address, path, body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(address).port, timeout=30)
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    connection.request("POST" if body else "GET", path, body, headers)
    return connection.getresponse()


ORDER, JSON = '{"command": "retrain"}', {"Content_Type": "application/json"}
UPGRADE = {"Upgrade": "websocket", "Connection": "Upgrade", "Sec_WebSocket_Version": "13"}
UPGRADE["Sec_WebSocket_Key"] = "MDEyMzQ1Njc4OWFiY2RlZg=="


def test_other_origins_and_hosts_are_refused(endpoint):
    with console() as (server, address):
        assert {each.laddr.ip for each in server.net_connections()} == {"127.0.0.1"}
        assert "no run is going" in ask(address, "/control", ORDER, **JSON).read().decode()
        assert ask(address, "/pictures", **UPGRADE).status == 101
        for other in (
            {"Origin": "http://radar.example"},
            {"Origin": "null"},
            {"Host": "radar.example"},
        ):
            assert ask(address, "/control", ORDER, **JSON | other).status == 403
            assert ask(address, "/pictures", **UPGRADE | other).status == 403
        assert ask(address, "/control", ORDER, Content_Type="text/plain").status == 415
        assert ask(address, "/control", "[", **JSON).status == 400
        assert "must be at most" in ask(address, "/scene?span_s=1e30").read().decode()


def test_off_loopback_everything_needs_the_token(browser, endpoint):
    with console(host="0.0.0.0") as (_, address):
        query = urlsplit(address).query
        for path in ("/", "/console.js", "/scene", "/?token=wrong", "/pictures"):
            assert ask(address, path, **UPGRADE if path == "/pictures" else {}).status == 403
        assert ask(address, "/control", ORDER, **JSON).status == 403
        assert (
            ask(address, "/control", ORDER, **JSON, Authorization=f"Bearer {query[6:]}").status
            == 400
        )
        with page_at(browser, f"http://127.0.0.1:{urlsplit(address).port}/?{query}") as page:
            page.reload()
            expect(page.locator("#banner")).to_contain_text("waiting for a run")
            assert "token" not in page.url


def test_no_display_data_is_made_until_it_is_asked_for(endpoint, tmp_path):
    watch = endpoint.replace("feed", "watch")
    with (
        Radar(endpoint, speed=8),
        live_run(endpoint, tmp_path, "--publish", watch),
        Links() as links,
    ):
        listener = links.connect(zmq.SUB, watch, 10_000)
        listener.socket.subscribe("cell/"), listener.socket.subscribe("cues")
        heard = [listener.receive(60) for _ in range(5)]
        assert {message.topic for message in heard} == {"cues"}
        assert {*heard[0].body["records"][0]} >= {"track", "range_m", "bearing_deg"}
        listener.socket.subscribe("cell/7/"), listener.socket.subscribe("strip")
        parts = set()
        while parts != {"pulses", "features", "amplitude"}:
            message = listener.receive(60)
            parts |= {message.body.get("part"), *message.arrays} & {
                "pulses",
                "features",
                "amplitude",
            }


def test_the_terminal_shows_the_essentials_and_takes_orders(endpoint, tmp_path):
    with (
        Radar(endpoint, speed=4) as radar,
        live_run(endpoint, tmp_path) as run,
        Terminal("monitor") as view,
    ):
        for text in ("confirmed", "Pfa 0.001 set", "restarts"):
            view.shows(text)
        view.type(b"add-zone 2,700-2,750\n")
        view.shows("ALARM 1: track 1"), view.shows("\a")
        view.type(b"akc\x7f\x7fck\n")
        view.shows("alarm 1 acknowledged")
        view.type(b"mask 0-9000\n")
        view.shows("ALL MASKED")
        radar.silent = True
        view.shows("NO FEED for")
        assert len(run.events("command")) == 3


def test_a_track_on_a_zones_edge_alarms_once():
    guard, track = Guard(), Track(1, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, state="confirmed")
    raised = []
    for step, track.cell in enumerate((5, 9.6, 9.2, 9.7, 8.5, 11, 5, 10)):
        raised += [step] * len(guard.check([track], [(10, 12)], Stream(32, 1000), step))
    assert raised == [1, 7] and guard.acknowledge((2,)) and guard.alarms[0].alarm == 1


def test_a_spectrogram_keeps_doppler_exact():
    tone, spectrogram = np.exp(2j * np.pi * np.arange(2000) / 8).astype("c8"), Spectrogram()
    columns = []
    for first, stop in ((0, 700), (0, 900), (900, 1000), (1300, 2000)):  # a repeat, and a gap
        columns += spectrogram.add(first, tone[first:stop], 1000)
    slots, shades = zip(*columns, strict=True)
    assert slots == (*range(15), *range(21, 31))
    assert all(column[64 + 16] == max(column) > column[64 - 16] for column in shades)
