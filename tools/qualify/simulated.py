"""A simulated row: its runs, pooled and set against the truth and the filter bank."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from scipy import stats

from ...stages.ingest.readers.simulated import simulated_recording
from ...stages.simulator.run import targets_and_birds, truth_name, truth_of
from ...stages.simulator.scenario import Scenario
from .. import api
from ..evaluate.labels import Labels, label
from ..evaluate.rates import blocks_of, rate
from ..evaluate.records import Rate
from ..evaluate.rivals.filter_bank import FilterBank, filter_levels, windows_at
from .bounds import Figure, Outcome, Reading, Simulated
from .detector import Run, cold_start, compression_options
from .tracks import GUARD_CELLS, Following, following, is_flagged, lives_by_target

# Rates are counted from here. What comes before is early.
SETTLED_S = 30.0
# The truth is laid on windows this long, and the filter bank sums over them.
WINDOW_S = 0.512
WINDOW_OVERLAP = 2
ZONES = 8
DEFAULTS = api.Settings()


class Windows(NamedTuple):
    """One run's windows. `rival` is the filter bank's score. Arrays are (windows, cells)."""

    time_s: NDArray[np.float64]
    labels: Labels
    detected: NDArray[np.bool_]
    rival: NDArray[np.float32]

    @property
    def settled(self) -> NDArray[np.bool_]:
        return self.time_s >= SETTLED_S

    @property
    def settled_clutter(self) -> NDArray[np.bool_]:
        return self.labels.clutter & self.settled[:, None]

    def looks(self, values: NDArray[np.generic], target: str, from_s: float) -> NDArray[np.float32]:
        """The best of `values` over a target's cells, in each window from `from_s` that has it."""
        window, index = self.labels.looks.T
        chosen = (index == self.labels.targets.index(target)) & (self.time_s[window] >= from_s)
        return self.labels.best(values.astype(np.float32))[chosen]


class Tracks(NamedTuple):
    """One run's tracks. `targets` is in the scenario's order."""

    targets: list[Following]
    false: int
    birds: int
    birds_taken_for_targets: int


def _recording(scenario: Scenario) -> api.Recording:
    recording = simulated_recording(scenario)
    if scenario.waveform is None:
        return recording
    radar = scenario.radar
    return api.from_array(
        recording.read(),
        radar.prf_hz,
        rf_ghz=radar.rf_ghz,
        first_range_m=radar.first_range_m,
        **compression_options(scenario.waveform),
    )


def _windows(scenario: Scenario, recording: api.Recording, run: Run) -> Windows:
    """The filter bank is told where targets are, and is fitted to the clutter that tests it."""
    prf_hz, window = scenario.radar.prf_hz, round(WINDOW_S * scenario.radar.prf_hz)
    labels = label(truth_of(scenario), run.pulse, recording.stream, window, GUARD_CELLS)
    bank = FilterBank(prf_hz, window, GUARD_CELLS)
    contrast_db: NDArray[np.float16] = np.empty((*labels.clutter.shape, bank.filters), np.float16)
    for index, samples in enumerate(windows_at(recording.blocks(), run.pulse, window)):
        contrast_db[index] = bank.contrast_db(samples, labels.clutter[index])[0]
    time_s = run.pulse / prf_hz
    settled_clutter = labels.clutter & (time_s >= SETTLED_S)[:, None]
    levels = filter_levels(contrast_db[settled_clutter], DEFAULTS.pfa)
    return Windows(
        time_s, labels, run.detected, np.array([levels.score(each) for each in contrast_db])
    )


def _tracks(scenario: Scenario, run: Run) -> Tracks:
    lives = lives_by_target(run.tracks, truth_of(scenario))
    last_s = run.pulse[-1] / scenario.radar.prf_hz
    targets, birds_taken = [], []
    for number, target in enumerate(targets_and_birds(scenario)):
        own = lives.get(truth_name(target, number), [])
        if target.kind == "bird":
            birds_taken.append(not all(map(is_flagged, own)))
        else:
            start_s, stop_s = max(target.start_s, SETTLED_S), min(target.stop_s, last_s)
            targets.append(following(own, target, scenario.radar, start_s, stop_s))
    return Tracks(targets, len(lives.get("", [])), len(birds_taken), sum(birds_taken))


def _pfa(runs: list[Windows], settled: bool = True, cells: slice = slice(None)) -> Rate:
    hits, counts, blocks = [], [], []
    for run in runs:
        chosen = run.settled == settled
        clutter = run.labels.clutter[chosen, cells]
        hits.append((run.detected[chosen, cells] & clutter).sum(1))
        counts.append(clutter.sum(1))
        first_block = blocks[-1].max() + 1 if blocks else 0
        blocks.append(first_block + blocks_of(run.time_s[chosen]))
    return rate(
        np.concatenate(hits), np.concatenate(counts), np.concatenate(blocks), WINDOW_OVERLAP
    )


def _over_set(figure: Figure, pfa: Rate, of: str = "") -> Reading:
    return Reading(figure, None if pfa.rate is None else pfa.rate / DEFAULTS.pfa, of)


def _zone_readings(runs: list[Windows]) -> list[Reading]:
    edges = np.linspace(0, runs[0].detected.shape[1], ZONES + 1).astype(int)
    return [
        _over_set(
            Figure.ZONE_PFA, _pfa(runs, cells=slice(first, stop)), f"cells {first}-{stop - 1}"
        )
        for first, stop in pairwise(edges.tolist())
    ]


def _share(passes: Iterable[NDArray[np.bool_]]) -> float:
    return float(np.concatenate(list(passes)).mean())


def _worst(errors: list[float | None]) -> float | None:
    known = [error for error in errors if error is not None]
    return max(known) if len(known) == len(errors) else None


def false_track_readings(false: int, seconds: float) -> list[Reading]:
    expected = DEFAULTS.track.false_tracks_per_hour * seconds / 3600
    excess = max(false - int(stats.poisson.ppf(0.975, expected)), 0)
    return [Reading(Figure.FALSE_TRACKS, false), Reading(Figure.EXCESS_FALSE_TRACKS, excess)]


def _track_readings(case: Simulated, runs: list[Tracks]) -> list[Reading]:
    false = sum(run.false for run in runs)
    readings = false_track_readings(false, len(runs) * case.scenario.seconds)
    for number, name in enumerate(case.names):
        each = [run.targets[number] for run in runs]
        readings += [
            Reading(Figure.FEWEST_TRACKS, min(one.tracks for one in each), name),
            Reading(Figure.MOST_TRACKS, max(one.tracks for one in each), name),
            Reading(Figure.HELD, float(np.mean([one.held for one in each])), name),
            Reading(Figure.SPEED_ERROR, _worst([one.speed_error_mps for one in each]), name),
            Reading(Figure.RANGE_ERROR, _worst([one.range_error_cells for one in each]), name),
        ]
    if called := [one.called_bird for run in runs for one in run.targets if one.tracks]:
        readings.append(Reading(Figure.BOATS_AS_BIRDS, float(np.mean(called))))
    if birds := sum(run.birds for run in runs):
        taken = sum(run.birds_taken_for_targets for run in runs)
        readings.append(Reading(Figure.BIRDS_REJECTED, 1 - taken / birds))
    return readings


def run_simulated(case: Simulated, first_seed: int) -> Outcome:
    runs, tracks = [], []
    for seed in range(first_seed, first_seed + case.runs):
        scenario = replace(case.scenario, seed=seed)
        recording = _recording(scenario)
        run = cold_start(recording)
        runs.append(_windows(scenario, recording, run))
        tracks.append(_tracks(scenario, run))

    pfa = _pfa(runs)
    readings = [_over_set(Figure.PFA, pfa), _over_set(Figure.EARLY_PFA, _pfa(runs, settled=False))]
    readings += _zone_readings(runs) + _track_readings(case, tracks)

    # The filter bank gets as many false alarms as the detector had.
    rival_clutter = np.sort(np.concatenate([run.rival[run.settled_clutter] for run in runs]))
    rival_threshold = rival_clutter[max(len(rival_clutter) - 1 - pfa.hits, 0)]
    pd, rival_pd = {}, {}
    for number, name in enumerate(case.names):
        target = truth_name(case.scenario.target[number], number)
        pd[name] = _share(run.looks(run.detected, target, SETTLED_S) > 0 for run in runs)
        rival_pd[name] = _share(
            run.looks(run.rival, target, SETTLED_S) > rival_threshold for run in runs
        )
        cold_pd = _share(run.looks(run.detected, target, 0) > 0 for run in runs)
        readings += [
            Reading(Figure.PD, pd[name], name),
            Reading(Figure.COLD_PD, cold_pd, name),
            Reading(Figure.PD_OVER_RIVAL, pd[name] - rival_pd[name], name),
        ]
    return Outcome(readings, pfa, pd, rival_pd, sum(run.false for run in tracks))
