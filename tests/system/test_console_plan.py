"""The plan view of a scan, in a real browser."""

import cmath
import json
import math

import msgspec
import pytest
from ais_scenes import HOSTILE_NAME
from browsing import chromium, console_page
from playwright.sync_api import expect
from radar import live_run
from scans import corner, write_coast, write_scan
from seastare.stages.detect.recovery.checkpoint import Checkpoint
from seastare.stages.detect.recovery.waiting import Waiting
from seastare.stages.publish.files.folder import load_state
from seastare.tools.monitor.web.report import report_page
from support import started, wait_for

COLOUR_AT = """([x, y]) => {
  const canvas = document.querySelector("#plan-canvas");
  const { left, top } = canvas.getBoundingClientRect();
  return [...canvas.getContext('2d').getImageData(x - left, y - top, 1, 1).data];
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


def point_at(page, range_m, bearing_deg):
    """By the readout, which gives the range and bearing of any pixel."""

    def place(x, y):
        page.mouse.move(x, y)
        metres, degrees = page.inner_text("#readout").replace(",", "").split("°")[0].split(" m ")
        return cmath.rect(float(metres), math.radians(float(degrees) - 90))

    box = page.locator("#plan").bounding_box()
    x, y = round(box["x"]) + 40, round(box["y"] + box["height"]) - 10
    origin = place(x, y)
    per_pixel = (place(x + 500, y) - origin) / 500
    assert abs(per_pixel.imag) < 0.01 * per_pixel.real  # east is to the right
    offset = (cmath.rect(range_m, math.radians(bearing_deg - 90)) - origin) / per_pixel.real
    return x + offset.real, y + offset.imag


def test_a_scan_opens_on_its_plan(browser, tmp_path):
    write_scan(tmp_path / "history.sqlite")
    coast = write_coast(tmp_path / "coast.geojson")
    with console_page(browser, tmp_path, coast) as page:
        tags, readout = page.locator("#plan .tag"), page.locator("#readout")
        expect(tags).to_have_count(4)
        expected = {f"1 {HOSTILE_NAME}", "2 NO AIS", "3", "OUT OF SIGHT"}
        assert set(tags.all_text_contents()) == expected
        expect(page.locator("#tracks")).to_contain_text(f"090°  5.022:01:41{HOSTILE_NAME}")
        assert page.locator("#plan b, #tracks b, #spans i").count() == 0

        waters = {(1250, 7): "within 5 s", (1250, 20): "within 3 min", (1250, 40): "NOT WATCHED"}
        colours = []
        for place, words in waters.items():
            page.mouse.move(*(point := point_at(page, *place)))
            expect(readout).to_contain_text(words)
            colours.append(page.evaluate(COLOUR_AT, point))
        blues = [blue - red for red, _, blue, _ in colours]
        assert blues[0] > blues[1] > 30 > blues[2]
        assert page.evaluate(COLOUR_AT, point_at(page, 1850, 318))[:3] == [0x4A, 0x46, 0x34]

        page.mouse.click(*(point := point_at(page, 2326, 12.4)))
        expect(page.locator("#selection-title")).to_contain_text("Track 2")
        expect(page.locator("#story")).to_contain_text("No vessel on AIS accounts for it")
        expect(page.locator("#tracks tr.selected")).to_have_attribute("data-track", "2")
        page.keyboard.press("Escape")
        expect(page.locator(".tag.selected")).to_have_count(0)

        page.keyboard.down("Shift")
        corners = point_at(page, 1200, 10), point_at(page, 1900, 350)
        page.mouse.move(*corners[0]), page.mouse.down(), page.mouse.move(*corners[1], steps=3)
        page.mouse.up(), page.keyboard.up("Shift")
        boxes = "#first-bearing", "#last-bearing", "#near", "#far"
        typed = [float(page.input_value(each).replace(",", "")) for each in boxes]
        assert typed[:2] == pytest.approx([350, 10], abs=1)
        assert typed[2:] == pytest.approx([1200, 1900], abs=30)

        page.mouse.move(*point), page.mouse.wheel(0, -500), page.click("#plan-in")
        expect(tags.filter(has_text="OUT OF SIGHT")).to_have_count(0)
        page.click("#plan-fit")
        expect(tags).to_have_count(4)

        with page.expect_download() as saving:
            page.click("#plan-save")
        assert len(json.loads(saving.value.path().read_text())["features"]) == 3

        page.fill("#go", "22:00:00"), page.select_option("#span", "20")
        page.press("#go", "Enter")
        expect(page.locator("#past")).to_contain_text("22:00:10")
        expect(tags.filter(has_text="OUT OF SIGHT")).to_have_count(0)
        page.click("#show-waterfall")
        expect(page.locator("#mixed")).to_be_visible()
        expect(page.locator("#waterfall .tag")).to_have_count(3)

    report = browser.new_page()
    report.set_content(report_page(tmp_path, coastline=coast).decode())
    assert expected <= set(report.locator("#plan text").all_text_contents())
    assert report.locator("b, i").count() == 0 and report.locator("#plan .land").count() == 1
    expect(report.locator("#facts")).to_contain_text("338.0° to 026.0°")
    expect(report.locator("#facts")).to_contain_text("watched all the time")
    expect(report.locator("body")).to_contain_text("this picture mixes bearings")


def test_areas_are_ordered_in_a_live_scan_and_outlast_the_run(browser, endpoint, tmp_path):
    """The scenario has a floater at 2,874 m on 130 degrees."""
    out, farm = tmp_path / "out", tmp_path / "farm.geojson"
    ring = [corner(2200 + east, -1850 + north) for east, north in ((-90, -90), (90, -90), (0, 90))]
    swapped = {"type": "Polygon", "coordinates": [[each[::-1] for each in ring]]}
    options = "--site", "44.62,-63.43", "--frozen"
    feed = "simulate", "steps", "--seconds", 600, "--bind", endpoint, "--speed", 6
    with live_run(endpoint, out, *options) as run, started(*feed):
        wait_for((out / "history.sqlite").exists)
        with console_page(browser, out) as page:
            reply, chips = page.locator("#reply"), page.locator("#spans button")

            def add_file(document):
                farm.write_text(json.dumps(document))
                with page.expect_file_chooser() as choice:
                    page.select_option("#file-kind", "zones")
                choice.value.set_files(farm)

            expect(page.locator("#plan .tag").first).to_be_visible()
            page.click("#detector-tab")
            expect(page.locator("#sectors")).to_contain_text("130.0°")
            add_file(swapped)
            expect(reply).to_contain_text("look swapped")
            add_file(swapped | {"coordinates": [ring]})
            expect(reply).to_have_text('Confirmed: guard zone "farm" added')
            expect(page.locator("#standing")).to_contain_text('entered the guard zone "farm"')
            expect(page.locator("#plan .tag.alarm")).to_be_visible()
            page.fill("#first-bearing", "270"), page.fill("#last-bearing", "10")
            page.click("#add-mask")
            expect(reply).to_have_text("Confirmed: mask 270-10 degrees added")
            chips.filter(has_text="mask").click()
            expect(chips).to_have_count(1)
            page.click("#undo")
            expect(chips).to_have_count(2)
        run.process.terminate()
        run.process.wait(60)
    assert not run.events("geometry_changed")

    saved = msgspec.json.decode(load_state(out).memory, type=Checkpoint)
    shown = Waiting(saved).status()
    assert [area.words for area in (*shown.zone_areas, *shown.mask_areas)] == [
        '"farm"',
        "270-10 degrees",
    ]
    assert len(shown.alarms) == 1 and not shown.faults
