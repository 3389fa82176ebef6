"""The console in a real browser and a real terminal, against live runs."""

import http.client
import json
import os
import pty
import select
import shutil
import signal
import sys
from urllib.parse import urlsplit

import numpy as np
import pytest
import zmq
from browsing import chromium, console, page_at
from playwright.sync_api import expect
from radar import TARGET, Radar, live_run
from seastare.pipeline.links import Links
from seastare.pipeline.wire import Message
from seastare.stages.track.track import Track
from seastare.stages.track.zones import Guard
from seastare.tools import api
from seastare.tools.monitor.web.pictures import THRESHOLD, CloseLook, Waterfall
from support import floater, lines, refusal, seastare, started, summary, swapped, wait_for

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


def test_a_watch_from_first_light_to_a_lost_feed_and_back(browser, endpoint, tmp_path):
    with console() as (_, address), page_at(browser, address) as page:
        banner, reply = page.locator("#banner"), page.locator("#reply")
        expect(page.locator("#cover")).to_contain_text("waiting for a run")
        with live_run(endpoint, tmp_path) as run:
            expect(banner).to_contain_text("no pulses have come yet")
            with Radar(endpoint, speed=4) as radar:
                row = page.locator("#tracks tr.confirmed").first
                expect(row).to_contain_text("2,72")
                row.click()
                expect(page.locator("#look-title")).to_contain_text(f"cell {TARGET} at 2,724 m")
                wait_for(lambda: int(page.get_attribute("#spectrogram", "data-columns")) > 30)
                expect(page.locator("#verdict")).to_contain_text("Detected: score")
                expect(page.locator("#features tr")).to_have_count(44)

                page.fill("#pfa", "2e-4")
                page.press("#pfa", "Enter")
                expect(reply).to_have_text("Confirmed: Pfa set to 0.0002")
                expect(page.locator("#rate")).to_contain_text("2.0e-4 set")
                page.fill("#pfa", "5")
                page.press("#pfa", "Enter")
                expect(reply).to_contain_text("Not done")

                page.evaluate("OscillatorNode.prototype.stop = () => { window.beeped = true }")
                page.fill("#near", "2700"), page.fill("#far", "2750"), page.click("#add-zone")
                expect(page.locator("#alarms")).to_contain_text("guard zone at 2700-2750 m")
                wait_for(lambda: page.evaluate("window.beeped"))
                page.reload()  # a console that joins late
                page.click("#ack")
                expect(page.locator("#alarms")).to_be_hidden()

                page.click("#retrain")
                radar.speed = 10
                expect(page.locator("#events")).to_contain_text("the operator asked")
                swapped(tmp_path)
                expect(page.locator("#events")).to_contain_text("model swapped")
                radar.speed = 2
                page.click("#rollback")
                expect(reply).to_contain_text("rolled back")
                page.fill("#near", "0"), page.fill("#far", "9000"), page.click("#add-mask")
                expect(page.locator("#cover")).to_contain_text("ALL MASKED")
                page.click("#spans .mask")
                expect(banner).to_contain_text("Live")

                radar.silent = True
                expect(page.locator("#cover")).to_contain_text("NO FEED for")
                radar.silent = False
                expect(page.locator("#cover")).to_be_hidden()
                run.stage("publish").kill()
                expect(
                    page.locator("#stages tr", has_text="publish").locator("td").last
                ).to_have_text("1")
                radar.end()
                run.finish()
        expect(banner).to_contain_text("ENDED")
    orders = [event["command"]["command"] for event in run.events("command")]
    assert orders[:4] + orders[-3:] == ["pfa", "zone", "ack", "retrain", "rollback", "mask", "mask"]
    assert summary(tmp_path)["pfa"] == 2e-4 and len(run.events("alarm")) >= 1


def test_one_cell_among_thousands_is_seen_and_can_be_clicked(browser, endpoint, tmp_path):
    with (
        Radar(endpoint, 4096, 2, seconds=4, targets=[floater(3000, 12)]),
        live_run(endpoint, tmp_path),
        console() as (server, address),
        page_at(browser, address) as page,
    ):
        wait_for(lambda: abs(page.evaluate(ORANGE_AT) - 3000 / 4096) < 0.01)
        plot = page.locator("#waterfall .u-over")
        plot.click(position={"x": plot.bounding_box()["width"] * 3000 / 4096 + 3, "y": 20})
        expect(page.locator("#look-title")).to_contain_text("ell 3000")
        box = plot.bounding_box()
        page.mouse.move(box["x"] + 0.72 * box["width"], box["y"] + 50)
        page.mouse.down()
        page.mouse.move(box["x"] + 0.77 * box["width"], box["y"] + 50, steps=5)
        page.mouse.up()
        wait_for(lambda: abs(page.evaluate(ORANGE_AT) - (3000 / 4096 - 0.72) / 0.05) < 0.05)
        expect(page.locator("#look-title")).to_contain_text("ell 3000")
        assert abs(int(page.input_value("#near")) - 2574 - 0.72 * 4096 * 15) < 150
        server.kill()
        expect(page.locator("#cover")).to_contain_text("NO CONTACT with the console's server")


def test_the_demo_prints_a_console_that_shows_classes_and_chips(browser):
    with (
        started("demo", "--seconds", 600) as demo,
        page_at(browser, demo.stdout.readline().split()[-1]) as page,
    ):
        expect(page.locator("#tracks")).to_contain_text("UNKNOWN image")
        page.locator("#tracks tr", has_text="ferry").first.click()
        expect(page.locator("#chip")).to_be_visible()
        expect(page.locator("#look-title")).to_contain_text("Track")


def test_markup_shows_as_text(browser, endpoint, harbour, harbour_out, tmp_path):
    answer = {"classifier": "ship", "label": MARKUP, "confidence": 0.9, "trained_on": "user"}
    track = next(line for line in lines(harbour_out, "tracks") if line["state"] == "confirmed")
    answers = [answer | {"track": track["track"]}]
    answers.append(answers[0] | {"classifier": "hrrp", "label": "unknown"})
    events = [{"time_s": 1, "event": MARKUP, "reason": MARKUP}]
    status = summary(harbour_out) | {"faults": {"x": MARKUP}}
    state = {"header": status["header"], "status": status, "health": {}, "tracks": [track]}
    state |= {"classifications": answers, "detections": [], "events": events}
    with Links() as links, console(endpoint) as (_, address), page_at(browser, address) as page:
        publisher = links.bind(zmq.XPUB, endpoint, 100)
        while publisher.socket.recv() != b"\1state":
            pass
        publisher.send(Message("state", body=state | {"run": "a", "commands": endpoint}))
        for part in ("#tracks", "#events", "#troubles"):
            expect(page.locator(part)).to_contain_text(MARKUP)
        expect(page.locator("#tracks .unknown")).to_have_text("UNKNOWN")
        assert page.locator("img").count() == 0

    shutil.copytree(harbour_out, out := tmp_path / "out")
    (out / "summary.json").write_text(json.dumps(status | {"source": MARKUP}))
    (out / "classifications.jsonl").write_text("".join(json.dumps(each) + "\n" for each in answers))
    seastare("report", out, "--out", tmp_path / "run.html")
    with page_at(browser, (tmp_path / "run.html").as_uri()) as page:
        expect(page.locator("h1")).to_have_text(MARKUP)
        expect(page.locator("body")).to_contain_text(f"{MARKUP} 90%")
        expect(page.locator("body")).to_contain_text("Confirmed tracks (2)")
        assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth)") == [1100]


def test_a_report_needs_a_finished_run(harbour_out, tmp_path):
    assert "no finished run" in refusal("report", tmp_path)
    shutil.copytree(harbour_out, tmp_path, dirs_exist_ok=True)
    assert "--overwrite" in refusal("report", tmp_path, "--out", tmp_path / "summary.json")
    (tmp_path / "tracks.jsonl").write_text("{")
    assert "tracks.jsonl is damaged" in refusal("report", tmp_path)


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


def test_off_loopback_everything_needs_the_token(browser, endpoint):
    with console(host="0.0.0.0") as (_, address):
        query = urlsplit(address).query
        for path in ("/", "/console.js", "/?token=wrong", "/pictures"):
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
    ours, theirs = pty.openpty()
    login = (
        f"import os; os.login_tty({theirs})\nfrom seastare.tools.cli import main; main(['monitor'])"
    )
    environment, screen = (
        os.environ | {"TERM": "xterm", "COLUMNS": "100", "LINES": "30"},
        bytearray(),
    )

    def shows(text):
        def look():
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 1 << 16))
            return text.encode() in screen

        wait_for(look)

    with (
        Radar(endpoint, speed=4) as radar,
        live_run(endpoint, tmp_path) as run,
        started(
            "-P", "-c", login, command=[sys.executable], pass_fds=[theirs], env=environment
        ) as view,
    ):
        for text in ("confirmed", "Pfa 0.001 set", "restarts"):
            shows(text)
        os.write(ours, b"zone 2700-2750\n")
        shows("ALARM 1: track 1"), shows("\a")
        os.write(ours, b"akc\x7f\x7fck\n")
        shows("alarm 1 acknowledged")
        radar.silent = True
        shows("NO FEED for")
        view.send_signal(signal.SIGINT)
        assert len(run.events("command")) == 2
    os.close(ours), os.close(theirs)


def test_a_track_on_a_zones_edge_alarms_once():
    guard, track = Guard(), Track(1, 0.0, 0.0, 0.0, 1.0, 0.0, 1.0, state="confirmed")
    raised = []
    for step, track.cell in enumerate((5, 9.6, 9.2, 9.7, 8.5, 11, 5, 10)):
        raised += [step] * len(guard.check([track], [[10, 12]], api.Stream(32, 1000), step))
    assert raised == [1, 7] and guard.acknowledge((2,)) and guard.alarms[0]["alarm"] == 1


def test_the_pictures_keep_detections_and_doppler_exact():
    score = np.array([[1.0, 1.0001, -np.inf, -99]], np.float32)
    strip = Message("strip", 0, {"threshold": 1.0}, {"pulse": np.array([512]), "score": score})
    (waterfall := Waterfall()).add(strip, {"hop": 256, "header": {"prf_hz": 1000}}, [])
    assert list(waterfall.since(0)[0]["score"]) == [THRESHOLD, THRESHOLD + 1, 0, 1]
    tone, look = np.exp(2j * np.pi * np.arange(2000) / 8).astype("c8"), CloseLook(3)
    for first, stop in ((0, 700), (0, 900), (900, 1000), (1300, 2000)):  # a repeat, and a gap
        look.take(
            Message("", first, {"part": "pulses", "cell": 3}, {"samples": tone[first:stop]}), 1000
        )
    slots, shades = zip(*look.news()["columns"], strict=True)
    assert slots == (*range(15), *range(21, 31))
    assert all(column[64 + 16] == max(column) > column[64 - 16] for column in shades)
