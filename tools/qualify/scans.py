"""Rows in which the antenna steps or sweeps over seas that differ."""

from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...stages.ingest.readers.simulated import simulated_recording
from ...stages.records.stream import turn_deg
from ...stages.simulator.radar import Radar
from ...stages.simulator.run import truth_name, truth_of
from ...stages.simulator.scan.antenna import Antenna
from ...stages.simulator.scenario import Scenario, Sea, Target, load_scenario
from .. import api
from ..evaluate.labels import Labels, label
from ..evaluate.rates import blocks_of, rate
from ..evaluate.records import Rate
from ..in_process import DetectorRun, run_detector
from .bounds import Bound, Figure, Outcome, Reading, Row, Scanned
from .plane import Placing, half_tracked_scr_db, placing, placing_readings
from .simulated import SETTLED_S, WINDOW_OVERLAP, false_track_readings
from .tracks import GUARD_CELLS, lives_by_target

SEAS = ("calm", "bursty", "rough", "swell", "spiky", "moderate")


class _Windows(NamedTuple):
    """Every run's settled windows: each one's bearing, false alarms, clutter cells and block."""

    bearing_deg: NDArray[np.float64]
    alarms: NDArray[np.int64]
    clutter: NDArray[np.int64]
    block: NDArray[np.int64]

    def pfa(self, chosen: NDArray[np.bool_] | slice) -> Rate:
        return rate(self.alarms[chosen], self.clutter[chosen], self.block[chosen], WINDOW_OVERLAP)


def _windows(run: DetectorRun, labels: Labels, prf_hz: float, first_block: int) -> _Windows:
    time_s = run.pulse / prf_hz
    settled = time_s >= SETTLED_S
    alarms = (run.score > run.cell_threshold) & labels.clutter
    return _Windows(
        run.bearing_deg[settled].astype(float),
        alarms[settled].sum(1),
        labels.clutter[settled].sum(1),
        first_block + blocks_of(time_s[settled]),
    )


def _bearing_readings(case: Scanned, windows: _Windows) -> list[Reading]:
    """Each window counts for the nearest bearing that has a sea of its own."""
    bearings_deg = np.array([sea.bearing_deg for sea in case.scenario.sea])
    nearest = np.abs(turn_deg(windows.bearing_deg[:, None] - bearings_deg)).argmin(1)
    rates = [windows.pfa(nearest == index).rate for index in range(len(bearings_deg))]
    return [
        Reading(Figure.BEARING_PFA, pfa and pfa / case.pfa, f"{bearing_deg:g} degrees")
        for bearing_deg, pfa in zip(bearings_deg, rates, strict=True)
    ]


def run_scanned(case: Scanned, first_seed: int) -> Outcome:
    parts: list[_Windows] = []
    found: dict[str, list[NDArray[np.bool_]]] = {name: [] for name in case.names}
    counts: dict[str, list[int]] = {name: [] for name in case.names}
    placings: dict[str, list[Placing]] = {name: [] for name in case.names}
    tracked: list[bool] = []
    false = 0
    for seed in range(first_seed, first_seed + case.runs):
        scenario = replace(case.scenario, seed=seed)
        recording, truth = simulated_recording(scenario), truth_of(scenario)
        run = run_detector(recording, api.Settings(pfa=case.pfa))
        labels = label(truth, run.pulse, recording.stream, run.pulses, GUARD_CELLS)
        first_block = int(parts[-1].block.max()) + 1 if parts else 0
        parts.append(_windows(run, labels, scenario.radar.prf_hz, first_block))
        tracks = lives_by_target(run.tracks, truth)
        false += len(tracks.get("", []))
        passed = labels.best((run.score > run.cell_threshold).astype(np.float32)) > 0
        for number, name in enumerate(case.names):
            target = truth_name(scenario.target[number], number)
            found[name].append(passed[labels.looks[:, 1] == labels.targets.index(target)])
            lives = tracks.get(target, [])
            counts[name].append(len(lives))
            placings[name].append(placing(lives, scenario.target[number], scenario))
        tracked += [truth_name(each, n) in tracks for n, each in enumerate(scenario.target)]

    windows = _Windows(*map(np.concatenate, zip(*parts, strict=True)))
    pfa = windows.pfa(slice(None))
    readings = [Reading(Figure.PFA, pfa.rate and pfa.rate / case.pfa)]
    readings += _bearing_readings(case, windows)
    readings += false_track_readings(false, case.runs * case.scenario.seconds)
    pd = {name: float(np.concatenate(each).mean()) for name, each in found.items()}
    for name, target in zip(case.names, case.scenario.target, strict=False):
        readings += placing_readings(placings[name], target, name)
        readings += [
            Reading(Figure.PD, pd[name], name),
            Reading(Figure.FEWEST_TRACKS, min(counts[name]), name),
            Reading(Figure.MOST_TRACKS, max(counts[name]), name),
        ]
    scrs_db = [each.scr_db for each in case.scenario.target] * case.runs
    if len(set(scrs_db)) > 1:
        readings.append(Reading(Figure.HALF_TRACKED_SCR, half_tracked_scr_db(scrs_db, tracked)))
    return Outcome(readings, pfa, pd, false_tracks=false)


def _seas(bearings_deg: tuple[float, ...]) -> tuple[Sea, ...]:
    """Neighbouring bearings have quite different ones."""
    return tuple(
        replace(load_scenario(SEAS[index % len(SEAS)]).sea[0], bearing_deg=bearing_deg)
        for index, bearing_deg in enumerate(bearings_deg)
    )


def steps(bearings: int, dwell_s: float, slew: float, seconds: float, pfa: float) -> Scanned:
    """Across north. A floater and a boat are at about one range, on neighbouring bearings."""
    bearings_deg = tuple((340.0 + 15 * index) % 360 for index in range(bearings))
    scenario = Scenario(
        sea=_seas(bearings_deg),
        target=(
            Target("floater", 30, 10, bearing_deg=bearings_deg[1]),
            Target("boat", 30, 10, speed_mps=-1.5, bearing_deg=bearings_deg[2]),
        ),
        radar=Radar(cells=96),
        seconds=seconds,
        antenna=Antenna(bearings_deg=bearings_deg, dwell_s=dwell_s, slew_deg_per_s=slew),
        wind_from_deg=340,
    )
    return Scanned(scenario, names=("floater", "boat"), pfa=pfa)


def sweep(seconds: float, pfa: float) -> Scanned:
    """A beam of 1.5 degrees, over 30 at 4 a second. The boat crosses them at 5 m/s."""
    scenario = Scenario(
        sea=_seas((110, 125, 140)),
        target=(
            Target("floater", 15, 10, bearing_deg=133.3),
            Target("boat", 60, 10, bearing_deg=113, course_deg=212, ground_speed_mps=5),
        ),
        radar=Radar(cells=96),
        seconds=seconds,
        antenna=Antenna(sector_deg=(110, 140), rate_deg_per_s=4),
    )
    return Scanned(scenario, names=("floater", "boat"), pfa=pfa)


def traffic() -> Scanned:
    """A one-way sweep across north, in the bursty sea.

    Two boats pass each other, one has an aliased Doppler, and two floaters are three beams apart.
    """
    targets = {
        "eastbound": Target("boat", 50, 10, bearing_deg=352, course_deg=90, ground_speed_mps=5),
        "westbound": Target("boat", 50, 10, bearing_deg=8, course_deg=270, ground_speed_mps=5),
        "fast": Target("boat", 94, 10, bearing_deg=348, course_deg=160, ground_speed_mps=10),
        "floater": Target("floater", 12, 10, bearing_deg=359.9),
        "neighbour": Target("floater", 12, 10, bearing_deg=4.4),
    }
    scenario = Scenario(
        sea=load_scenario("bursty").sea,
        target=tuple(targets.values()),
        radar=Radar(cells=96),
        seconds=120,
        antenna=Antenna(sector_deg=(345, 15), rate_deg_per_s=4, sweep="one way"),
    )
    return Scanned(scenario, runs=2, names=tuple(targets))


def faint(sea: str) -> Scanned:
    """Five targets at each of seven SCRs: two floaters, and three boats at 2 m/s on any course."""
    targets = []
    for index in range(35):
        scr_db = -16 + 4 * (index % 7)
        target = Target("floater", 20 + 6 * index, scr_db, bearing_deg=116 + 7 * index % 19)
        if index % 5 >= 2:
            target = replace(target, kind="boat", course_deg=137 * index % 360, ground_speed_mps=2)
        targets.append(target)
    scenario = Scenario(
        sea=load_scenario(sea).sea,
        target=tuple(targets),
        radar=Radar(cells=256),
        seconds=120,
        antenna=Antenna(sector_deg=(110, 140), rate_deg_per_s=4),
    )
    return Scanned(scenario, runs=2)


NO_FALSE_TRACKS = Bound(Figure.EXCESS_FALSE_TRACKS, at_most=0)
ONE_TRACK_ON_ITS_BEARING = (
    NO_FALSE_TRACKS,
    Bound(Figure.FEWEST_TRACKS, at_least=1),
    Bound(Figure.MOST_TRACKS, at_most=1),
    Bound(Figure.BEARING_ERROR, at_most=0.5),
)
HELD_ON_EACH_BEARING = (Bound(Figure.BEARING_PFA, 1 / 2, 2), *ONE_TRACK_ON_ITS_BEARING)
COURSE_RIGHT = Bound(Figure.COURSE_ERROR, at_most=10)
# A bearing needs about 40 false alarms. Where each has few windows, a higher rate is set for that.
SCANS = [
    Row("scan/3x10s", steps(3, 10, slew=30, seconds=420, pfa=1e-3), HELD_ON_EACH_BEARING),
    Row("scan/6x2s", steps(6, 2, slew=60, seconds=330, pfa=3e-3), HELD_ON_EACH_BEARING),
    Row("scan/12x0.5s", steps(12, 0.5, slew=0, seconds=330, pfa=1e-2), HELD_ON_EACH_BEARING),
    Row("scan/sweep", sweep(seconds=300, pfa=1e-3), (*HELD_ON_EACH_BEARING, COURSE_RIGHT)),
    Row("scan/12x10s", steps(12, 10, slew=30, seconds=400, pfa=1e-3), ONE_TRACK_ON_ITS_BEARING),
    Row("scan/3x0.5s", steps(3, 0.5, slew=0, seconds=120, pfa=1e-3), ONE_TRACK_ON_ITS_BEARING),
    Row("scan/traffic", traffic(), (*ONE_TRACK_ON_ITS_BEARING, COURSE_RIGHT)),
    *(
        Row(
            f"scan/faint-{sea}",
            faint(sea),
            (NO_FALSE_TRACKS, Bound(Figure.HALF_TRACKED_SCR, at_most=-6)),
        )
        for sea in ("moderate", "bursty")
    ),
]
