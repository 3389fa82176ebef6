"""The console and the report on a results folder, in a real browser, with no run going."""

import base64
import io
import re
import shutil
from itertools import combinations

import numpy as np
import pytest
from browsing import chromium, console, console_page, page_at, point_of
from commands import command, refused
from histories import DUSK, Scribe, write_evening
from PIL import Image
from playwright.sync_api import expect
from seastare.pipeline.errors import InputError
from seastare.tools.monitor.web.report import report_page
from support import ROOT

MARKUP = "<img src=x onerror=\"document.title='run'\"><b>&amp;"
END = DUSK.timestamp() + 600


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evening")
    write_evening(folder / "history.sqlite", label=MARKUP, source=MARKUP)
    return folder


@pytest.fixture
def evening(written, tmp_path):
    return shutil.copytree(written, tmp_path / "out")


def test_an_ended_track_is_listed_and_tells_its_story(browser, evening):
    with console_page(browser, evening) as page:
        expect(page.locator("#banner")).to_contain_text("NO RUN IS GOING")
        expect(page.locator("#about")).to_contain_text("2027-01-31 22:10:00 UTC")
        row = page.locator("#tracks tr[data-track='1']")
        expect(row).to_contain_text(f"1,60010.022:01:40{MARKUP} 90%")
        expect(page.locator("#tracks .unknown")).to_have_text("UNKNOWN")
        row.click()
        expect(page.locator("#past")).to_contain_text("THE PAST, until 2027-01-31 22:01:")
        expect(page.locator(".tag.selected")).to_have_text("1")
        story = page.locator("#story")
        expect(story).to_contain_text("22:01:00Confirmed at 2,000 m, on a clear echo")
        expect(story).to_contain_text("summed to 12.5, and 9.0 was needed")
        expect(story).to_contain_text(f"Taken for {MARKUP} 90%")
        expect(story).to_contain_text("22:01:30Alarm 1")
        expect(story).to_contain_text("22:01:40Last observed at 1,600 m, closing at 10.0 m/s")
        expect(page.locator("#verdict")).to_contain_text("Detected in 160 of its 160 windows")
        assert page.locator("img").count() == 0

        page.fill("#go", "22:02:15"), page.press("#go", "Enter")
        expect(page.locator("#past")).to_contain_text("22:02:45")
        page.locator("#waterfall .u-over").click()
        expect(page.locator("#verdict")).to_have_text("Not watched: the feed was lost")
        page.fill("#go", "2027-02-03 01:00"), page.press("#go", "Enter")
        expect(page.locator("#reply")).to_contain_text("the history runs from 2027-01-31 22:00:00")
        page.click("#pause")
        expect(page.locator("#past")).to_be_hidden()
        page.click("#alarm-tab")
        page.locator("#alarm-log tr", has_text="acknowledged 22:01:40").click()
        expect(page.locator("#past")).to_contain_text("22:02:00")


def test_a_click_takes_what_is_under_it(browser, evening):
    with console_page(browser, evening) as page:
        title, tags = page.locator("#selection-title"), page.locator(".tag")
        expect(tags).to_have_count(4)
        for place, track in ((2290, 201), (1340, 203), (1300, 202)):  # a ship's bow; close tracks
            page.mouse.click(*point_of(page, place, END - 40))
            expect(title).to_contain_text(f"Track {track}")
            expect(page.locator("#story")).to_be_visible()
        for track in ("204", "203"):
            tags.get_by_text(track).click()
            expect(title).to_contain_text(f"Track {track}")
        page.mouse.click(*point_of(page, 2805, END - 29.6))
        expect(title).to_have_text("2,800 m at 22:09:30")
        expect(page.locator("#verdict")).to_have_text("Detected: 2.5 over the threshold")
        page.mouse.click(*point_of(page, 2800, END - 20))
        expect(page.locator("#verdict")).to_contain_text("Not detected")


def test_dozens_of_tags_leave_each_other_clear(browser, tmp_path):
    scribe = Scribe(tmp_path / "history.sqlite")
    for track in range(36):
        scribe.appear(track + 100, 40 + 3 * track, speed_mps=track % 5 - 2)
    scribe.watch(20)
    scribe.writer.finish("finished")
    with console_page(browser, tmp_path) as page:
        expect(page.locator(".tag")).to_have_count(36)
        boxes = page.eval_on_selector_all(".tag", "all => all.map(t => t.getBoundingClientRect())")
        for a, b in combinations(boxes, 2):
            apart = a["right"] <= b["left"] or b["right"] <= a["left"]
            assert apart or a["bottom"] <= b["top"] or b["bottom"] <= a["top"]


def test_alarms_that_outlive_their_run_sound_until_each_is_acknowledged(browser, evening):
    with console_page(browser, evening) as page:
        standing = page.locator("#standing li")
        expect(standing).to_have_count(7)
        for index, alarm in enumerate(standing.all()):
            expect(alarm).to_be_in_viewport(ratio=0.99)
            expect(alarm).to_contain_text(f"ALARM {index + 2} · 22:09:{2 * index:02} · track 204")
        page.evaluate(
            "() => { window.tones = []; OscillatorNode.prototype.stop = function () {"
            " tones.push([this.frequency.value, this.context.state]) } }"
        )
        standing.first.locator(".ack").dblclick(delay=150)
        expect(page.locator("#reply")).to_have_text("Confirmed: alarm 2 acknowledged")
        expect(standing).to_have_count(6)
        page.wait_for_function("() => tones.length")
        assert page.evaluate("tones[0]") == [880, "running"]
        page.fill("#near", "1500"), page.click("#add-zone")
        expect(page.locator("#reply")).to_have_text("Not done: no run is going")
    with console_page(browser, evening) as page:
        page.evaluate("() => { OscillatorNode.prototype.stop = () => { window.beeped = true } }")
        page.get_by_text("Acknowledge all 6").click()
        expect(page.locator("#alarms")).to_be_hidden()
        page.evaluate("window.beeped = false")
        page.wait_for_timeout(1400)
        assert not page.evaluate("beeped")


@pytest.mark.parametrize("width", [900, 1100])
def test_every_control_is_in_sight_and_the_keyboard_will_do(browser, evening, width):
    with console_page(browser, evening) as page:
        page.set_viewport_size({"width": width, "height": 800})
        expect(page.locator(".tag")).to_have_count(4)
        picture = page.locator("#waterfall")
        picture.press("ArrowDown"), picture.press("Enter")
        expect(page.locator("#readout")).to_contain_text(re.compile(r"1,99\d m at 22:09:5"))
        expect(page.locator("#verdict")).to_contain_text("Not detected")
        picture.press("+")
        for name in ("unzoom", "pause", "go", "readout", "add-mask", "rollback", "stage-tab"):
            expect(page.locator(f"#{name}")).to_be_in_viewport(ratio=0.99)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        picture.press("0"), picture.press("PageDown")
        expect(page.locator("#unzoom")).to_be_hidden()
        expect(page.locator("#past")).to_contain_text("22:09:30")
        page.locator("#tracks tr[data-track='1']").press("Enter")
        expect(page.locator("#selection-title")).to_contain_text("Track 1 (ended)")
        page.keyboard.press("Tab")
        expect(page.locator("#tracks tr[data-track='1']")).not_to_be_focused()
        page.locator("#near").press_sequentially("3,400\n3,560")
        assert (page.input_value("#near"), page.input_value("#far")) == ("3,400", "3,560")


def test_the_report_leads_with_when_where_and_the_alarms(browser, evening, tmp_path):
    span = "--from", "2027-01-31T23:00:30+01:00", "--to", "2027-01-31T22:08"
    command("report", evening, *span, "--out", tmp_path / "run.html")
    with page_at(browser, (tmp_path / "run.html").as_uri()) as page:

        def rows(name):
            return [row.split("\t") for row in page.locator(f"#{name} tbody tr").all_inner_texts()]

        assert "2027-01-31 22:00:30 to 2027-01-31 22:08:00 UTC" in page.inner_text("h1")
        assert "44.62000° N, 63.43000° W on bearing 128°" in page.inner_text("#facts")
        assert page.locator("h2").all_inner_texts()[:2] == ["Alarms (1)", "Confirmed tracks (1)"]
        [alarm], [track] = rows("alarms"), rows("tracks")
        assert (alarm[0], alarm[-1]) == ("2027-01-31 22:01:30", "2027-01-31 22:01:40")
        assert track[2:4] == ["2027-01-31 22:01:40", "2,000 m to 1,600 m"] and MARKUP in track[-1]
        assert [(row[0][-8:], row[1][-8:], row[3][:31]) for row in rows("unseen")] == [
            ("22:02:00", "22:02:30", "Blind: the feed was lost"),
            ("22:03:00", "22:04:00", "Masked: 2,500 to 2,600 m"),
            ("22:05:00", "22:06:00", "Blind: no run was watching. The"),
        ]
        assert "killed" in rows("unseen")[-1][3] and rows("runs")[0][1] == MARKUP
        in_force = [(row[0][-8:], row[3]) for row in rows("in-force")]
        assert {("22:03:00", "Pfa 0.0001"), ("22:00:30", "Guard zone: 1,500 to 1,700 m")} < {
            *in_force
        }
        assert page.eval_on_selector_all("img", "all => all.map(i => i.naturalWidth)") == [1100]


@pytest.mark.parametrize("seconds", [37, 203, 900])
def test_no_stripe_crosses_a_target_that_was_always_detected(tmp_path, seconds):
    scribe = Scribe(tmp_path / "history.sqlite", cells=40)
    scribe.appear(1, 20, extent_m=120)
    scribe.watch(seconds)
    scribe.writer.finish("finished")
    png = report_page(tmp_path).split(b"base64,")[1].split(b'"')[0]
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB"))
    orange = (pixels == (255, 176, 0)).all(2)
    columns = np.flatnonzero(orange[orange.sum(1).argmax()])
    assert len(columns) == np.ptp(columns) + 1 > 900


def test_a_span_that_cannot_be_reported_is_refused(evening, tmp_path):
    assert "is not like 2027-01-31T22:00Z" in refused("report", evening, "--from", "last night")
    for span, words in (
        ((DUSK.replace(year=2028), None), "It runs from 2027-01-31 22:00:00 to"),
        ((DUSK.replace(minute=5), DUSK), "must come before"),
        ((30.0, None), "as times such as"),
    ):
        with pytest.raises(InputError, match=words):
            report_page(evening, *span)
    with pytest.raises(InputError, match="holds no results"):
        report_page(tmp_path)
    (evening / "history.sqlite").write_bytes((evening / "history.sqlite").read_bytes()[:30_000])
    with pytest.raises(InputError, match="cannot be used"):
        report_page(evening)


def test_a_folder_from_version_1_opens_with_what_it_has(browser, endpoint, tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/results-v1", tmp_path / "old")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    with console(folder) as (_, address), page_at(browser, address) as page:
        page.locator("#tracks tr.ended").click()
        expect(page.locator("#story")).to_contain_text("Confirmed at 2,663 m")
    assert b"the files of detections have been deleted" in report_page(folder)
    assert before == {path: path.read_bytes() for path in folder.iterdir()}
    for name in ("summary.json", "state.json"):  # as after a kill, and then with no state either
        (folder / name).unlink()
        assert b"Confirmed tracks (1)" in report_page(folder)
    (folder / "tracks.jsonl").write_text("{\n")
    with pytest.raises(InputError, match=r"tracks\.jsonl is damaged"):
        report_page(folder)
