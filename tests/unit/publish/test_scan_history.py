"""A scan in the history, and the plan and GeoJSON that are drawn from it."""

import json
import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest
from ais_scenes import HOSTILE_NAME
from histories import DUSK, Scribe
from rich.console import Console
from scans import FAIRWAY, SITE, Scan, corner, place_of, write_coast, write_scan
from seastare.pipeline.errors import InputError
from seastare.stages.publish.history.reader import reading
from seastare.stages.publish.history.rows import COARSE, FINE, MEDIUM
from seastare.tools.cli import main
from seastare.tools.monitor.past.backdrop import Coastline, along_beam
from seastare.tools.monitor.past.coverage import blind_spells
from seastare.tools.monitor.past.plan import plan_at
from seastare.tools.monitor.terminal import TerminalView
from seastare.tools.monitor.web.report import report_page
from support import ROOT

START = DUSK.timestamp()


@pytest.fixture(scope="module")
def scanned(tmp_path_factory):
    path = tmp_path_factory.mktemp("scan") / "history.sqlite"
    write_scan(path)
    return path


def spans(found):
    return [(round(each.start - START, 2), round(each.stop - START, 2)) for each in found]


def test_a_scan_is_one_period_with_no_blind_span(scanned):
    with reading(scanned) as history:
        [period] = history.periods(*history.extent())
        assert period.conditions.scanning and period.conditions.header.bearing_deg is None
        assert history.areas(period.conditions).zones == (FAIRWAY,)
        assert not blind_spells(history, [period], *history.extent())
        story = history.story(1, 3)
        assert story.detected == story.windows > 10  # only those on its own bearing


def test_lost_pulses_are_blind_and_a_beam_that_stays_is_staring(tmp_path):
    scan = Scan(tmp_path / "history.sqlite")
    scan.dwell(90, windows=160)
    scan.dwell(94), scan.dwell(98)
    scan.lose(2000)
    scan.dwell(90), scan.dwell(120, windows=160)
    scan.writer.finish("finished")
    with reading(tmp_path / "history.sqlite") as history:
        periods = history.periods(*history.extent())
        assert spans(periods) == [(0, 40), (40, 42), (44.5, 45), (45, 85.5)]
        assert [each.conditions.header.bearing_deg for each in periods] == [90, None, None, 120]
        [blind] = blind_spells(history, periods, *history.extent())
        assert blind.what == "pulses were dropped"
        assert len(list(history.sweeps(*history.extent()))) <= 5


def test_a_staring_beam_that_is_aimed_anew_is_no_scan(tmp_path):
    scan = Scan(tmp_path / "history.sqlite")
    scan.dwell(90, windows=160), scan.dwell(5, windows=8)
    scan.writer.finish("finished")
    with reading(tmp_path / "history.sqlite") as history:
        periods = history.periods(*history.extent())
        zones = [along_beam(history, each.conditions, "zones") for each in periods]
    assert [each.conditions.header.bearing_deg for each in periods] == [90, 5]
    assert zones == [[], [(1800, 2600)]]


def test_the_plan_shows_any_moment_as_it_was(scanned):
    with reading(scanned) as history:
        early, late = (plan_at(history, START + at, 60, None) for at in (6, 107.5))
        midway = plan_at(history, START + 50, 20, None, held_key=late.chart_key)
        assert not plan_at(history, START + 400, 60, None).arcs
    assert sum(arc.width_deg for arc in early.arcs) <= 28 and not early.vessels
    assert late.arcs == [(2, 12, 0), (14, 12, 2), (338, 24, 1)]
    assert (len(late.chart.masks), len(late.chart.zones), midway.chart) == (1, 1, None)
    for track in midway.tracks:
        assert track.trail[-1] == pytest.approx(place_of(track.track, 50), abs=5)
    assert {track.track: track.name for track in late.tracks} == {1: HOSTILE_NAME, 2: None, 3: None}
    ferry = next(vessel for vessel in midway.vessels if vessel.mmsi == 316001)
    assert ferry.place == pytest.approx(place_of(1, 50), abs=1)


def test_a_coastline_that_cannot_be_drawn_says_why(tmp_path):
    coast = write_coast(tmp_path / "coast.geojson")
    assert Coastline(coast).about(SITE, 10_000).rings
    assert "no --site" in Coastline(coast).about(None, 10_000)
    assert "look swapped" in Coastline(coast).about(SITE[::-1], 10_000)
    coast.write_bytes(b" " * 20_000_001)
    with pytest.raises(InputError, match="over 20 MB"):
        report_page(tmp_path, coastline=coast)


def test_tracks_are_saved_as_geojson(scanned, tmp_path):
    out = tmp_path / "tracks.geojson"
    assert main(["tracks", str(scanned.parent), "--out", str(out)]) == 0
    features = {
        each["properties"]["track"]: each for each in json.loads(out.read_text())["features"]
    }
    line, properties = features[1]["geometry"], features[1]["properties"]
    assert (line["type"], properties["name"], len(features)) == ("LineString", HOSTILE_NAME, 3)
    assert properties["times"][0] == "2027-01-31T22:00:02.000Z"
    assert len(properties["times"]) == len(line["coordinates"])
    assert line["coordinates"][0] == pytest.approx(corner(*place_of(1, 2)), abs=2e-6)
    assert main(["tracks", str(scanned.parent), "--out", str(out), "--overwrite"]) == 0


def test_geojson_needs_the_site_and_is_cut_at_the_antimeridian(tmp_path, capsys):
    write_scan(tmp_path / "history.sqlite", site=None)
    assert main(["tracks", str(tmp_path)]) == 2
    assert "give --site LAT,LON" in capsys.readouterr().err
    assert main(["tracks", str(tmp_path), "--site", "17,-179.998"]) == 0
    crossing = json.loads((tmp_path / "tracks.geojson").read_text())["features"][0]
    (west, east), times = crossing["geometry"]["coordinates"], crossing["properties"]["times"]
    assert len(times) == len(west) + len(east) and times == sorted(times)
    assert (west[-1][0], east[0][0], west[-1][1]) == (180, -180, east[0][1])
    assert np.abs(np.diff(west, axis=0)).max() < 0.01


def test_the_terminal_gives_bearings_and_keeps_a_name_as_text(tmp_path):
    scan, console = Scan(tmp_path / "history.sqlite"), Console(width=120, record=True)
    view = TerminalView(console)
    view.overview.picture.status = scan.status
    scan.status.model_age_s = scan.status.threshold = 1.0
    view.overview.picture.add_tracks(map(scan.line, (1, 2)))
    console.print(view)
    text = console.export_text()
    assert all(each in text for each in (HOSTILE_NAME, "NO AIS", "346.0", "each bearing in turn"))


def test_a_stored_history_of_version_2_opens_whole(tmp_path):
    path = shutil.copy(ROOT / "tests/stored/history-v2.sqlite", tmp_path / "history.sqlite")
    with reading(path) as history:
        span, [run] = history.extent(), history.runs()
        assert span == (START, START + 3.5)
        assert run.ending == "finished" and run.status.header.site == SITE
        for grain in (FINE, MEDIUM, COARSE):
            assert sum(row.windows for row in history.rows(grain, *span)) == 8
        plan = plan_at(history, START + 4, 60, None)
    assert plan.scanning and sum(arc.width_deg for arc in plan.arcs) == 8
    assert [(track.track, track.ais) for track in plan.tracks] == [(2, "unmatched")]
    assert [vessel.name for vessel in plan.vessels] == ["TUG"]
    assert [zone.words for zone in plan.chart.zones] == ["Fairway <i> (no AIS only)"]


def test_a_run_carries_on_in_a_stored_history_and_a_later_version_is_refused(tmp_path):
    path = shutil.copy(ROOT / "tests/stored/history-v2.sqlite", tmp_path / "history.sqlite")
    with reading(path) as history:
        before = plan_at(history, START + 4, 600, None).tracks
    later = Scribe(path, "later", start=DUSK.replace(year=2030))
    later.appear(900, 50), later.watch(2), later.writer.finish("finished")
    with reading(path) as history:
        assert [run.name for run in history.runs()] == ["scan", "later"]
        assert plan_at(history, START + 4, 600, None).tracks == before != []
        assert plan_at(history, history.extent()[1], 60, None).arcs == [(127.25, 1.5, 0)]
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 3")
    with pytest.raises(InputError, match="of version 3"), reading(path):
        pass
