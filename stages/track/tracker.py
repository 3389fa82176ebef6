"""Evidence in, tracks out.

The accumulator alone starts and confirms tracks, so the rate of false ones depends on one level.
A confirmed track then follows its own plots, and clears the accumulator around itself.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..records.results import TrackReport
from ..records.stream import Stream
from .accumulator import Accumulator
from .plots import SAME_BODY_HZ, Echoes, Plot, folded_hz, plot_around
from .settings import TrackSettings
from .track import Confirmation, Track

ASSUMED_SPACING_M = 15.0
ACCELERATION_MPS2 = 0.35
# One window's evidence is clipped, so that no single spike confirms a track and no fade ends one.
EVIDENCE_LIMITS = (-2.0, 4.0)
# Shares of the confirmation level at which a tentative track starts, and is given up.
TENTATIVE, ABANDONED = 0.75, 0.25
# A confirmed track gains its plots' evidence less this cost, pays it for a miss, and ends at zero.
WINDOW_COST = 0.4
# It can save up for a fade this long, such as a swell's shadow.
COAST_S = 8.0
# Clutter keeps a path above zero for less than this.
LINGERING_S, LINGERING_WINDOWS = 4.0, 8
# Finer cells are pooled to this, or a boat would have to change cells at every step.
POOL_M = 16.0
MAX_GATE_CELLS, MAX_REACH = 40.0, 40
# A hard echo, such as land, stays within this of zero Doppler. Nothing afloat does.
STATIONARY_HZ = 1.0


class SavedTracks(NamedTuple):
    """`confirmed` counts all so far, and `pulse` is that of the latest window."""

    next_id: int
    confirmed: int
    pulse: int
    tracks: list[Track]


class Tracker:
    def __init__(
        self, settings: TrackSettings, stream: Stream, window: int, hop: int, guard: int
    ) -> None:
        self.stream = stream
        self._guard = guard
        self._spacing_m = stream.cell_spacing_m or ASSUMED_SPACING_M
        self._step_s = hop / stream.prf_hz
        self._max_speed_mps = settings.max_speed_mps
        self._max_rate = settings.max_speed_mps / self._spacing_m
        # Overlapping windows repeat each other's evidence.
        self._weight = min(hop / window, 1.0)
        self._reserve = max(COAST_S / self._step_s * self._weight, 4) * WINDOW_COST
        self._lingering_steps = max(LINGERING_S / self._step_s, LINGERING_WINDOWS / self._weight)
        self._pool = max(int(POOL_M / self._spacing_m), 1)
        reach = min(math.ceil(self._max_rate * self._step_s / self._pool), MAX_REACH)
        self._reach = reach * self._pool
        self._accumulator = Accumulator(stream.cells, self._pool, reach)
        self.tracks: list[Track] = []
        self.occupied = np.zeros(stream.cells, bool)
        self.confirmed = 0
        self._next_id = 1
        self._step = 0
        self._pulse = 0

    def save(self) -> SavedTracks:
        return SavedTracks(self._next_id, self.confirmed, self._pulse, self.tracks)

    def restore(self, saved: SavedTracks) -> None:
        self._next_id, self.confirmed, self._pulse, self.tracks = saved

    @property
    def totals(self) -> NDArray[np.float32]:
        """The accumulator's sum at each cell."""
        return self._accumulator.total

    @property
    def places(self) -> float:
        """How many separate places in range a false track can start at."""
        return self.stream.cells / self._pool

    def step(self, pulse: int, echoes: Echoes, level: float) -> list[TrackReport]:
        """Take one window; `level` confirms. `occupied` then marks the cells near targets."""
        seconds = (pulse - self._pulse) / self.stream.prf_hz
        self._pulse = pulse
        self._step += 1
        records = []
        if seconds > 1.5 * self._step_s:
            self._accumulator.total[:] = 0
            records = self.end_all() if seconds > COAST_S else []
        low, high = EVIDENCE_LIMITS
        pooled = self._accumulator.pooled(echoes.evidence).clip(low, high)
        self._accumulator.add(self._step, pooled * np.float32(self._weight))
        echoes = echoes._replace(evidence=echoes.evidence.clip(low, high))
        self.occupied[:] = False
        plots = self._associate(echoes, seconds)
        held = np.zeros_like(self.occupied)
        for track in self.tracks:
            self._judge(track, plots.get(track.id), level, held)
        self._start_tracks(echoes, level, held)
        self._mark_lingering()
        return records + self._report()

    def end_masked(self, masked: NDArray[np.bool_]) -> None:
        """A moving track coasts through a mask. A stationary one would only wander off."""
        for track in self.tracks:
            cell = min(max(round(track.cell), 0), len(masked) - 1)
            if masked[cell] and track.sway_hz < STATIONARY_HZ:
                track.state = "ended"

    def end_all(self) -> list[TrackReport]:
        for track in self.tracks:
            track.state = "ended"
        return self._report()

    def _associate(self, echoes: Echoes, seconds: float) -> dict[int, Plot]:
        """Tracks choose in turn, first among echoes at their own Doppler, so they can cross."""
        self.tracks.sort(key=lambda track: (track.state != "confirmed", track.id))
        for track in self.tracks:
            track.predict(seconds, ACCELERATION_MPS2 / self._spacing_m)
        plots: dict[int, Plot] = {}
        taken: set[int] = set()
        for any_doppler in (False, True):
            for track in self.tracks:
                seed = None if track.id in plots else self._seed(track, echoes, taken, any_doppler)
                if seed is not None:
                    plot = plot_around(seed, echoes, self._guard, self.stream.prf_hz)
                    taken.update(range(plot.first, plot.last + 1))
                    track.update(plot, self.stream.prf_hz, self._max_rate)
                    plots[track.id] = plot
        return plots

    def _seed(self, track: Track, echoes: Echoes, taken: set[int], any_doppler: bool) -> int | None:
        """The likeliest free cell in the gate. An echo at another Doppler has to be strong."""
        variance = track.plot_variance
        gate = min(3 * math.sqrt(variance), MAX_GATE_CELLS)
        first, stop = max(math.ceil(track.cell - gate), 0), max(int(track.cell + gate) + 1, 0)
        best, seed = 2.0 * any_doppler, None
        for cell, evidence in enumerate(echoes.evidence[first:stop].tolist(), first):
            merit = evidence - max(abs(cell - track.cell) - 0.5, 0) ** 2 / (2 * variance)
            if merit > best and cell not in taken:
                apart = float(echoes.doppler_hz[cell]) - track.doppler_hz
                if any_doppler or abs(folded_hz(apart, self.stream.prf_hz)) < SAME_BODY_HZ:
                    best, seed = merit, cell
        return seed

    def _span(self, track: Track, plot: Plot | None, margin: int) -> slice:
        half = (track.extent - 1) / 2
        first, last = round(track.cell - half), round(track.cell + half)
        if plot is not None:
            first, last = min(first, plot.first), max(last, plot.last)
        return slice(max(first - margin, 0), max(last + margin + 1, 0))

    def _judge(self, track: Track, plot: Plot | None, level: float, held: NDArray) -> None:
        """Confirm, sustain or end a track, and mark the cells where no other may start."""
        total, span = self._accumulator.total, self._span(track, plot, self._guard)
        if plot is not None:
            track.observed_s = self.stream.time_s(self._pulse)
        if track.state == "tentative":
            best = total[self._span(track, plot, self._reach)].max(initial=0)
            if best < ABANDONED * level:
                track.state = "ended"
            elif best >= level:
                track.state, track.reported_s = "confirmed", -math.inf
                track.confirmation = Confirmation("fast", round(float(best), 2), round(level, 2))
                track.health = 0.75 * self._reserve
                self.confirmed += 1
        else:
            gain = (0 if plot is None else plot.evidence) - WINDOW_COST
            track.health = min(track.health + self._weight * gain, self._reserve)
            if track.health <= 0 or not -1.5 < track.cell < len(total) + 0.5:
                track.state = "ended"
        if track.state == "confirmed":
            self.occupied[span] = True
            # Paths that leaked out from the track are the track's too.
            wider = self._span(track, plot, self._guard + 4 * self._reach)
            began = self._accumulator.origin[wider, 1]
            total[wider][(began >= span.start) & (began < span.stop)] = 0
            total[span] = 0
        held[span] |= track.state != "ended"

    def _start_tracks(self, echoes: Echoes, level: float, held: NDArray[np.bool_]) -> None:
        total, origin = self._accumulator.total, self._accumulator.origin
        rising = np.flatnonzero((total >= TENTATIVE * level) & (echoes.evidence > 0))
        for seed in sorted(
            rising.tolist(), key=lambda cell: (-total[cell], -echoes.log_power[cell])
        ):
            if held[seed] or not total[seed]:
                continue
            plot = plot_around(seed, echoes, self._guard, self.stream.prf_hz)
            if held[plot.first : plot.last + 1].any():
                continue
            age_s = float(self._step - origin[seed, 0] + 1) * self._step_s
            moved_cells = float(seed // self._pool - origin[seed, 1] // self._pool) * self._pool
            track = Track(
                id=self._next_id,
                born_s=self._pulse / self.stream.prf_hz,
                cell=plot.cell,
                rate=0.5 * moved_cells / age_s,
                rate_variance=min(self._max_rate / 2, 2 * self._pool / age_s) ** 2,
                doppler_hz=plot.doppler_hz,
                extent=plot.extent,
            )
            self._next_id += 1
            self.tracks.append(track)
            self._judge(track, plot, level, held)

    def _mark_lingering(self) -> None:
        """A path that outlasts any wave is a target too weak to confirm yet, and not clutter."""
        total, origin = self._accumulator.total, self._accumulator.origin
        old = origin[:, 0] <= self._step - self._lingering_steps
        for cell in np.flatnonzero(old & (total > 0)).tolist():
            first, last = sorted((cell, origin[cell, 1]))
            self.occupied[max(first - self._guard, 0) : last + self._guard + 1] = True

    def _report(self) -> list[TrackReport]:
        """A line for each change of state, and at least one a second."""
        now_s = self._pulse / self.stream.prf_hz
        due = [
            track
            for track in self.tracks
            if track.state == "ended" or now_s + self._step_s - track.reported_s > 1
        ]
        for track in due:
            track.reported_s = now_s
        self.tracks = [track for track in self.tracks if track.state != "ended"]
        return [self._report_of(track) for track in due]

    def _speed_mps(self, track: Track) -> float | None:
        stream, limit = self.stream, self._max_speed_mps
        if stream.cell_spacing_m is None:
            return None
        speed_mps = track.speed_mps(stream.cell_spacing_m, stream.wavelength_m, stream.prf_hz)
        return round(min(max(speed_mps, -limit), limit), 2)

    def _report_of(self, track: Track) -> TrackReport:
        stream, spacing_m = self.stream, self.stream.cell_spacing_m
        confirmation = track.confirmation
        return TrackReport(
            track=track.id,
            state=track.state,
            pulse=self._pulse,
            time_s=stream.time_s(self._pulse),
            utc=stream.utc(self._pulse),
            cell=min(max(round(track.cell), 0), stream.cells - 1),
            range_m=stream.range_m(track.cell),
            bearing_deg=stream.bearing_deg,
            speed_mps=self._speed_mps(track),
            doppler_hz=round(track.doppler_hz, 1),
            extent_m=spacing_m and round(track.extent * spacing_m, 1),
            age_s=round(self._pulse / stream.prf_hz - track.born_s, 3),
            stationary=track.sway_hz < STATIONARY_HZ,
            observed_s=track.observed_s,
            confirmed_by=confirmation and confirmation.by,
            evidence=confirmation and confirmation.evidence,
            confirmation_level=confirmation and confirmation.level,
            bird=track.bird,
        )
