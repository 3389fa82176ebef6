"""Made-up windows of evidence, for testing the tracker without a detector."""

from typing import NamedTuple

import numpy as np
from seastare.stages.records.stream import Stream
from seastare.stages.track.echoes import NEPERS_PER_DB, Echoes
from seastare.stages.track.scales import Scales
from seastare.stages.track.settings import TrackSettings
from seastare.stages.track.tracker import Tracker

STEP_S, LEVEL = 0.256, 7.0


class Body(NamedTuple):
    """An echo that shows in a share `shows` of the windows. `doppler_mps` may belie its speed."""

    cell: float
    speed_mps: float = 0.0
    evidence: float = 6.0
    shows: float = 1.0
    start_s: float = 0.0
    stop_s: float = np.inf
    power_db: float = 0.0
    flutter: float = -2.0
    doppler_mps: float | None = None


def radar(cells=64, prf_hz=1000, rf_ghz=9.39, cell_spacing_m=15.0):
    return Stream(cells, prf_hz, rf_ghz, 1000.0, cell_spacing_m)


def scales_of(stream):
    hop = round(STEP_S * stream.prf_hz)
    return Scales.of(stream, 2 * hop, hop, round(30 / stream.cell_spacing_m), 25.0)


def quiet(cells):
    """A window with no evidence anywhere."""
    values = (np.full(cells, value, np.float32) for value in (-5, 0, 0, 0))
    return Echoes(*values, loud=np.zeros(cells, bool))


def windows(stream, seconds, bodies=(), seed=0):
    """Clutter is positive in one window in twenty. Half of its lines have the sea's Doppler."""
    rng, scales, cells = np.random.default_rng(seed), scales_of(stream), stream.cells
    for time_s in np.arange(0, seconds, STEP_S):
        echoes = quiet(cells)
        echoes.evidence[:] = 0.7 * rng.exponential(size=cells) - 2.1
        anywhere_mps = scales.blind_speed_mps * rng.random(cells)
        speed_mps = np.where(rng.random(cells) < 0.5, rng.normal(1, 0.7, cells), anywhere_mps)
        for body in bodies:
            cell = round(body.cell - body.speed_mps * (time_s - body.start_s) / scales.spacing_m)
            is_there = body.start_s <= time_s < body.stop_s and 0 <= cell < cells
            if is_there and rng.random() < body.shows:
                mean_mps = body.speed_mps if body.doppler_mps is None else body.doppler_mps
                speed_mps[cell] = mean_mps + 0.3 * np.sin(time_s)
                echoes.evidence[cell] = body.evidence
                echoes.log_power[cell] = body.power_db * NEPERS_PER_DB
                echoes.flutter[cell] = body.flutter
        echoes.doppler_hz[:] = scales.folded_hz(speed_mps * scales.hz_per_mps)
        yield echoes


def tracker_for(stream):
    scales = scales_of(stream)
    hop = round(scales.step_s * stream.prf_hz)
    return Tracker(TrackSettings(), stream, 2 * hop, hop, scales.guard)


def lives(stream, seconds, bodies=(), seed=0):
    """The reports of each confirmed track, from its confirmation on."""
    tracker, by_id = tracker_for(stream), {}
    for step, echoes in enumerate(windows(stream, seconds, bodies, seed)):
        for report in tracker.step(step * round(STEP_S * stream.prf_hz), echoes, LEVEL):
            if report.state == "confirmed" or report.track in by_id:
                by_id.setdefault(report.track, []).append(report)
    return list(by_id.values())
