"""Whole replays of other kinds of radar beside a plain one, raw rows live, and a first start."""

from pathlib import Path
from typing import NamedTuple

from ...pipeline.config import Table, merged
from ...stages.ingest.formats import open_source
from ...stages.ingest.readers.simulated import simulated_recording
from ...stages.ingest.source import Source
from ...stages.ingest.writers import write_recording
from ...stages.simulator.scenario import make_scenario
from ..tables import text_table
from .report import LiveFigures
from .whole import Command, live_figures, summary_of

CELLS, SECONDS = 512, 40
# Compression costs the same whatever the rows hold, so a wide sea stands in for raw samples.
RAW: Table = {"radar": {"cells": 4096}, "seconds": 20}


class Radar(NamedTuple):
    """How its scenario differs from the plain one, its options, and whether it is run live too."""

    scenario: Table
    options: str = ""
    live: bool = False


RADARS = {
    "plain, at 1 kHz": Radar({}),
    "5 kHz": Radar({"radar": {"prf_hz": 5000}}),
    "four channels": Radar({"radar": {"channels": ["hh", "hv", "vh", "vv"]}}),
    "four bearings": Radar({"antenna": {"bearings_deg": [0, 30, 60, 90], "dwell_s": 2}}),
    "a sweep": Radar({"antenna": {"sector_deg": [0, 30], "rate_deg_per_s": 4}}),
    "chirps of 4,096 samples": Radar(RAW, "--chirp 8e6,51.2e-6 --sample-rate 10e6", live=True),
    "FMCW of 4,096 samples": Radar(RAW, "--fmcw 10e6,819.2e-6 --sample-rate 5e6", live=True),
    "14 cells": Radar({"radar": {"cells": 14}}),
}


class RadarFigures(NamedTuple):
    """A speed of over 1 `times_real_time` would keep up with a live feed."""

    replay_s: float
    times_real_time: float
    windows_per_s: float
    peak_mb: float
    live: LiveFigures | None = None

    def as_json(self) -> dict[str, float]:
        fields = self._asdict()
        live = fields.pop("live")
        return fields | (live._asdict() if live else {})


def _replay(folder: Path, seconds: float, options: str, cache: Path | None = None) -> RadarFigures:
    out = folder / "out"
    words = "replay", folder / "sea.npz", "--out", out, "--overwrite", *options.split()
    command = Command(*words, cache=cache)
    replay_s = command.finish()
    windows = summary_of(out).windows_tested
    return RadarFigures(replay_s, seconds / replay_s, windows / replay_s, command.peak_bytes / 1e6)


def radar_figures(folder: Path) -> dict[str, RadarFigures]:
    """The better of two replays each. The last recording is replayed again with an empty cache."""
    plain: Table = {"seconds": SECONDS, "radar": {"cells": CELLS}, "sea": [{"state": "moderate"}]}
    figures, written = {}, None
    for name, radar in RADARS.items():
        scenario = make_scenario(merged(plain, radar.scenario))
        if scenario != written:
            write_recording(simulated_recording(scenario), folder / "sea.npz", int)
            written = scenario
        figures[name] = min(_replay(folder, scenario.seconds, radar.options) for _ in range(2))
        if radar.live:
            feed = open_source(Source(str(folder / "sea.npz")))
            live = live_figures(feed, folder, *radar.options.split())
            figures[name] = figures[name]._replace(live=live)
    figures["the same, with an empty cache"] = _replay(folder, SECONDS, "", folder / "cache")
    return figures


def radars_text(figures: dict[str, RadarFigures]) -> str:
    return f"{_replays_text(figures)}\n{_live_text(figures)}"


def _live_text(figures: dict[str, RadarFigures]) -> str:
    rows = [
        [name, f"{live.delay_median_ms:.0f}", f"{live.delay_p99_ms:.0f}", f"{live.live_dropped:,}"]
        for name, each in figures.items()
        if (live := each.live)
    ]
    columns = ["radar", "delay, median ms", "delay, 99% ms", "pulses dropped"]
    return text_table(f"Live at 1 kHz for {RAW['seconds']} s", columns, rows)


def _replays_text(figures: dict[str, RadarFigures]) -> str:
    plain_s = next(iter(figures.values())).replay_s
    rows = [
        [
            name,
            f"{each.replay_s:.2f}",
            f"{each.replay_s / plain_s:.2f}",
            f"{each.times_real_time:.1f}",
            f"{each.windows_per_s:,.0f}",
            f"{each.peak_mb:,.0f}",
        ]
        for name, each in figures.items()
    ]
    columns = ["radar", "replay, s", "times the plain", "times real time", "windows/s", "MB"]
    return text_table(
        f"{CELLS} cells for {SECONDS} s; raw rows for {RAW['seconds']} s", columns, rows
    )
