"""The history's figures, at 2,048 cells: a month of it, and what it costs a run."""

import json
import resource
import sqlite3
import time
from contextlib import closing
from datetime import timedelta

import numpy as np
import pytest
from browsing import chromium, console, page_at
from histories import DUSK, Scribe
from playwright.sync_api import expect
from radar import Radar, live_run
from seastare.stages.publish.history.reader import reading
from support import boat, floater, scenario, seastare, stages_of, wait_for, write_scenario

pytestmark = [pytest.mark.figures, pytest.mark.timeout(3600)]
CELLS, HOUR_S, DAYS = 2048, 3600, 30
TARGETS = [
    floater(10, 10),
    floater(900, 5),
    boat(400, 5, 5, start_s=10),
    boat(1500, -8, 5, start_s=25),
]
# Each table's columns that move on by an hour in each copy of it.
COPIED = {
    "medium_rows": "NULL, run, start + :s, stop + :s, windows, cells, first_m, spacing_m, planes",
    "coarse_rows": "NULL, run, start + :s, stop + :s, windows, cells, first_m, spacing_m, planes",
    "periods": "run, number + 1000 * :s, start + :s, stop + :s, conditions",
    "events": "NULL, run, at + :s, kind, reason",
    "alarms": "NULL, run, at + :s, alarm + :n, track + :n, range_m, reason, at + :s + 9",
    "rates": "NULL, run, at + :s, pfa, measured, low, high",
    "trails": "run, track + :n, at + :s, place, bearing_deg, course_deg, ground_speed_mps, ais",
    "sweeps": "NULL, run, start + :s, stop + :s, slots",
    "tracks": "run, track + :n, start + :s, stop + :s, json_set(story, '$.track', track + :n, "
    + ", ".join(
        f"'$.{key}', json_extract(story, '$.{key}') + :s"
        for key in ("start", "stop", "confirmed_at", "ended_at")
    )
    + ")",
}


@pytest.fixture(scope="module")
def month(tmp_path_factory):
    """An hour, with 60 boats of 5 minutes and 6 alarms, goes through the writer and is copied."""
    path = tmp_path_factory.mktemp("month") / "history.sqlite"
    scribe = Scribe(path, cells=CELLS)
    for minute in range(60):
        scribe.appear(minute, 200 + 27 * minute, speed_mps=(-5, 5)[minute % 2], label="ferry")
        if minute % 10 == 0:
            scribe.alarm(minute, minute)
        scribe.watch(60, pfa=1e-3)
        for track in [each for each in scribe.targets if each <= minute - 4 or minute == 59]:
            scribe.vanish(track)
        scribe.writer.commit()
    scribe.status.alarms.clear()
    scribe.writer.run.stop += (24 * DAYS - 1) * HOUR_S
    scribe.writer.finish("finished")
    first_hour = path.stat().st_size
    with closing(sqlite3.connect(path, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN")
        for table in COPIED:
            database.execute(f"CREATE TEMP TABLE hour_of_{table} AS SELECT * FROM {table}")
        for hour in range(1, 24 * DAYS):
            shift = {"s": hour * HOUR_S, "n": 100 * hour}
            for table, columns in COPIED.items():
                database.execute(
                    f"INSERT INTO {table} SELECT {columns} FROM hour_of_{table}", shift
                )
        database.execute("UPDATE fine_rows SET start = start + :s, stop = stop + :s", shift)
        database.executescript("PRAGMA journal_mode = WAL")  # which commits first
    day_mb = (path.stat().st_size - first_hour) / (DAYS - 1 / 24) / 1e6
    print(f"\n{path.stat().st_size / 1e6:,.0f} MB in all, and {day_mb:.1f} MB a day")
    yield path.parent
    path.unlink()


def test_any_hour_of_a_month_opens_in_two_seconds(month):
    seconds = []
    with chromium() as browser, console(month) as (_, address), page_at(browser, address) as page:
        expect(page.locator(".tag").first).to_be_visible()
        page.select_option("#span", "1 h")
        for hour in np.random.default_rng(0).integers(0, 24 * DAYS - 1, 10).tolist():
            middle = DUSK + timedelta(hours=hour, minutes=30)
            page.fill("#go", f"{middle:%Y-%m-%d %H:%M}")
            began = time.monotonic()
            page.press("#go", "Enter")
            page.locator(f".tag[title='Track {100 * hour + 30}']").wait_for(state="attached")
            seconds.append(time.monotonic() - began)
    print(f"\nan hour opens in {min(seconds):.2f} to {max(seconds):.2f} s")
    assert max(seconds) < 2


def children_cpu_s():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def test_a_nights_report_takes_under_ten_seconds(month, tmp_path):
    began, cpu_s = time.monotonic(), children_cpu_s()
    night = "--from", "2027-02-14T18:00", "--to", "2027-02-15T06:00"
    seastare("report", month, *night, "--out", tmp_path / "night.html")
    seconds = time.monotonic() - began
    print(f"\na night's report takes {seconds:.1f} s, and {children_cpu_s() - cpu_s:.1f} s of CPU")
    assert "Alarms (7" in (tmp_path / "night.html").read_text() and seconds < 10


def settings(folder, kept):
    path = folder / f"{kept}.toml"
    path.write_text("" if kept else "[output]\nhistory_mb = 0\n")
    return "--config", path, "--out", folder / str(kept), "--frozen"


def share_of_keeping(used):
    """A machine's speed wanders, so each run's time is taken over that of its feature workers.

    `used` holds the CPU seconds of each stage, without a history and then with one.
    """
    without, kept = (
        sum(each.values()) / sum(s for name, s in each.items() if name.startswith("features"))
        for each in used
    )
    print(f"\nthe history and clips cost {kept / without - 1:+.1%}: {json.dumps(used)}")
    return kept / without - 1


def test_the_cost_to_a_live_run(endpoint, tmp_path):
    """Over a minute of the feed, in which four tracks are confirmed."""
    used = []
    for kept in (False, True):
        with (
            Radar(endpoint, CELLS, 1, 40, targets=TARGETS) as radar,
            live_run(endpoint, tmp_path / str(kept), *settings(tmp_path, kept)) as run,
        ):
            run.detects()
            stages, stop = stages_of(run.process), radar.pulse + 60_000
            before = {name: sum(stage.cpu_times()[:2]) for name, stage in stages.items()}
            wait_for(lambda: radar.pulse > stop)  # noqa: B023
            used.append(
                {n: round(sum(s.cpu_times()[:2]) - before[n], 2) for n, s in stages.items()}
            )
            radar.end()
            run.finish()
    with reading(tmp_path / "True/history.sqlite") as history:
        assert len(history.clips(0, 1e12)) >= 4
    assert share_of_keeping(used) < 0.05


def test_a_replay_writes_the_same_files_with_and_without(tmp_path):
    scene = write_scenario(tmp_path / "sea.toml", scenario(60, CELLS, targets=TARGETS))
    seastare("simulate", scene, "--out", tmp_path / "sea.npz")
    seconds = {False: [], True: []}
    for kept in (False, True) * 3:
        cpu_s = children_cpu_s()
        seastare("replay", tmp_path / "sea.npz", *settings(tmp_path, kept), "--overwrite")
        seconds[kept].append(round(children_cpu_s() - cpu_s, 2))
    (tmp_path / "sea.npz").unlink()
    print(f"\nCPU seconds of a replay, without and with a history: {seconds}")
    for name in ("detections.jsonl", "tracks.jsonl", "events.jsonl"):
        assert (tmp_path / "True" / name).read_bytes() == (tmp_path / "False" / name).read_bytes()
