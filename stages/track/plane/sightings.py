"""One body's echo through one visit of the beam: what the plane takes from a track in range."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from ...records.stream import SAME_BEARING_DEG, Stream, degrees_apart
from ...records.window import Window
from ..echoes import NEPERS_PER_DB, Echoes
from ..plots import Plot
from ..reports import WITHIN_CELL
from ..scales import Scales
from ..track import AGREE_MPS, HULL_ERROR_SHARE, Track
from ..tracker import Tracker
from .beams import Reading, bearing_of, strongest
from .kalman import PlanePlot

# A stream that does not give its range axis is taken to begin here.
ASSUMED_FIRST_RANGE_M = 1000.0
# A range is known no better than this, however fine the cells.
RANGE_ERROR_M = 2.0
# The waves sway an echo's Doppler by this much. That averages out over this time, down to this.
SWAY_MPS, SWAY_S, LEAST_SWAY_MPS = 0.7, 3.0, 0.35
# Readings this close, in beamwidths, are averaged into one, and no more than this many are kept.
SAME_READING, MOST_READINGS = 0.125, 256
# The beam has passed a body once it is this many beamwidths from its peak, and the echo has gone
# or is this much weaker, or has dipped by this much. A loud one goes on, to a ship's next part.
PASSED, FADED_DB, DIP_DB = 0.7, 12.0, 5.0
# From one window to the next, a body's Doppler changes by less than this.
SAME_LINE_MPS = 0.3
# One window counts for this much evidence at most.
MOST_EVIDENCE = 20.0


def first_range_m(stream: Stream) -> float:
    """Never zero, where there are no bearings."""
    if stream.first_range_m is None:
        return ASSUMED_FIRST_RANGE_M
    return max(stream.first_range_m, 1.0)


class Outline(NamedTuple):
    """What is needed of a sighting, besides its plot, to tell which tracks it may belong to."""

    began_s: float
    extent_m: float
    log_power: float
    is_swept: bool


@dataclass(slots=True)
class Tally:
    """Running sums over plots. `sway_hz` is that of the Doppler's size."""

    plots: int = 0
    seen_s: float = 0.0
    sway_hz: float = 0.0
    flutter: float = 0.0


@dataclass(slots=True, eq=False)
class Sighting:
    """`track` is the beam's own, which goes on following the echo in range.

    `strength` is the sum of the plots' evidence, unclipped. It `is_shared` if two tracks are within
    it, and it shows the bearing of neither. `is_loud` and the fields after it
    are as at the latest of them.
    """

    dwell: int
    track: Track
    scales: Scales
    stream: Stream
    readings: list[Reading] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    strength: float = 0.0
    is_swept: bool = False
    is_over: bool = False
    is_shared: bool = False
    is_loud: bool = False
    time_s: float = 0.0
    cell: float = 0.0
    cell_variance: float = 0.0

    @classmethod
    def of_stare(cls, track: Track, tracker: Tracker, window: Window, echoes: Echoes) -> Self:
        """All that a staring beam has made of `track`, by `window`, which was its last."""
        assert window.bearing_deg is not None
        scales = tracker.scales
        log_power = float(echoes.log_power[track.nearest_cell(scales)])
        return cls(
            window.dwell,
            track,
            scales,
            tracker.stream,
            readings=[Reading(window.bearing_deg, log_power)],
            tally=Tally(1, track.seen_s, track.sway_hz, track.flutter),
            is_over=True,
            time_s=window.pulse / scales.prf_hz,
            cell=track.cell,
            cell_variance=track.cell_variance,
        )

    @property
    def extent_m(self) -> float:
        return self.track.extent * self.scales.spacing_m

    @property
    def peak(self) -> Reading:
        return strongest(self.readings)

    @property
    def outline(self) -> Outline:
        return Outline(self.track.born_s, self.extent_m, self.peak.log_power, self.is_swept)

    def is_passed(self, window: Window, plot: Plot | None, echoes: Echoes) -> bool:
        """Whether a sweeping beam has left the body, so that `plot` would be another's."""
        assert window.bearing_deg is not None
        peak = self.peak
        has_moved_on = (
            degrees_apart(window.bearing_deg, peak.bearing_deg) >= PASSED * self.stream.beam_deg
        )
        if plot is None:
            return has_moved_on
        cells = slice(plot.first, plot.last + 1)
        log_power = max(echoes.log_power[cells].tolist())
        if self.track.strays:
            return has_moved_on or (self.is_swept and log_power > peak.log_power)
        dip = min(log_power, peak.log_power) - self.readings[-1].log_power
        has_dipped = dip > DIP_DB * NEPERS_PER_DB and not self.is_loud
        has_faded = peak.log_power - log_power > FADED_DB * NEPERS_PER_DB
        return has_moved_on and (has_dipped or (has_faded and not echoes.loud[cells].any()))

    def add(self, window: Window, plot: Plot, echoes: Echoes) -> None:
        assert window.bearing_deg is not None
        scales, tally, cells = self.scales, self.tally, slice(plot.first, plot.last + 1)
        self.time_s = window.pulse / scales.prf_hz
        self.cell = self.track.cell
        self.cell_variance = self.track.cell_variance
        self.strength += scales.weight * min(max(echoes.evidence[cells].tolist()), MOST_EVIDENCE)
        self.is_swept |= abs(window.swept_deg) > SAME_BEARING_DEG
        self.is_loud = bool(echoes.loud[cells].any())
        tally.plots += 1
        tally.seen_s += scales.step_s
        tally.sway_hz += abs(plot.doppler_hz)
        # A beam that sweeps over an echo makes it as uneven as wings do.
        if not self.is_swept:
            tally.flutter = self.track.flutter
        self._read(Reading(window.bearing_deg, max(echoes.log_power[cells].tolist())))

    def read(self, window: Window, echoes: Echoes) -> None:
        """Take the power of a swept window that gave no plot, if its line is the body's.

        On the beam's slopes an echo swells or fades as a burst of the sea does, and scores as one.
        """
        assert window.bearing_deg is not None
        scales, cell = self.scales, self.track.nearest_cell(self.scales)
        apart_hz = scales.folded_hz(float(echoes.doppler_hz[cell]) - self.track.mean_doppler_hz)
        if window.swept_deg and abs(apart_hz) < SAME_LINE_MPS * scales.hz_per_mps:
            self._read(Reading(window.bearing_deg, float(echoes.log_power[cell])))

    def plot(self, earlier: list[Reading]) -> PlanePlot:
        """`earlier` are the body's readings on neighbouring bearings, in the same pass."""
        scales, track = self.scales, self.track
        blur_cells = WITHIN_CELL, HULL_ERROR_SHARE * (track.extent - 1)
        error_m = math.hypot(math.sqrt(self.cell_variance) / 2, *blur_cells) * scales.spacing_m
        rate_sd_mps = math.sqrt(track.rate_variance) * scales.spacing_m
        sway_mps = max(SWAY_MPS / math.sqrt(1 + self.tally.seen_s / SWAY_S), LEAST_SWAY_MPS)
        is_settled = rate_sd_mps < min(AGREE_MPS, scales.blind_speed_mps / 6)
        is_aliased = scales.doppler_is_speed and not is_settled
        bearing_deg, bearing_sd_deg = bearing_of(earlier + self.readings, self.stream.beam_deg)
        if self.is_shared:
            bearing_sd_deg = max(bearing_sd_deg, self.stream.beam_deg)
        return PlanePlot(
            time_s=self.time_s,
            range_m=max(first_range_m(self.stream) + self.cell * scales.spacing_m, 1.0),
            range_sd_m=math.hypot(error_m, RANGE_ERROR_M),
            bearing_deg=bearing_deg,
            bearing_sd_deg=bearing_sd_deg,
            closing_mps=float(track.closing_mps(scales)),
            closing_sd_mps=sway_mps if scales.doppler_is_speed else max(rate_sd_mps, sway_mps),
            blind_mps=scales.blind_speed_mps if is_aliased else 0.0,
        )

    def _read(self, reading: Reading) -> None:
        readings, same_deg = self.readings, SAME_READING * self.stream.beam_deg
        if readings and degrees_apart(readings[-1].bearing_deg, reading.bearing_deg) < same_deg:
            readings[-1] = readings[-1].joined(reading)
        else:
            readings.append(reading)
            del readings[:-MOST_READINGS]
