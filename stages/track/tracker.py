"""Evidence in, tracks out.

Only the two sums start and confirm tracks, so the rate of false ones depends on their levels alone.
A confirmed track then follows its own plots, and clears both sums around itself.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..records.results import SumName, TrackReport
from ..records.stream import Stream
from .accumulator import EVIDENCE_LIMITS, Accumulator
from .association import associate
from .birds import EARLIER_WINDOWS, earlier_flutter, is_bird, is_in_doubt
from .echoes import Echoes
from .health import COAST_S, endow, survives
from .plots import Plot, plot_around
from .reports import report_of
from .scales import Scales
from .settings import SLOW_SHARE, TrackSettings
from .sidelobes import sidelobe_cells
from .slow_sum import SPEED_STEP_MPS, Peaks, SlowSum
from .track import Confirmation, Track

Mask = NDArray[np.bool_]

# A tentative track starts at this share of the confirmation level, and ends at this share of that.
TENTATIVE, ABANDONED = 0.75, 1 / 3
MAX_REACH = 40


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
        self.scales = scales = Scales.of(stream, window, hop, guard, settings.max_speed_mps)
        reach = min(math.ceil(scales.max_rate * scales.step_s / scales.pool), MAX_REACH)
        self._reach = reach * scales.pool
        self._fast = Accumulator(scales, reach)
        self._slow = SlowSum(scales, SLOW_SHARE * settings.false_tracks_per_hour)
        self.tracks: list[Track] = []
        self.plots: dict[int, Plot] = {}
        self.occupied = np.zeros(stream.cells, bool)
        self._earlier: deque[Echoes] = deque(maxlen=EARLIER_WINDOWS)
        self.confirmed = 0
        self._next_id = 1
        self._step = 0
        self._start_level = math.inf
        self._pulse = 0

    def give_head_start(self) -> None:
        """Call before the first window. It costs false tracks, so a run does it only once."""
        self._slow.has_head_start = True

    def save(self) -> SavedTracks:
        return SavedTracks(self._next_id, self.confirmed, self._pulse, self.tracks)

    def restore(self, saved: SavedTracks) -> None:
        self._next_id, self.confirmed, self._pulse, self.tracks = saved

    @property
    def totals(self) -> NDArray[np.float32]:
        """The fast sum at each cell."""
        return self._fast.total

    @property
    def places(self) -> float:
        """How many separate places in range a false track can start at."""
        return self.stream.cells / self.scales.pool

    def step(self, pulse: int, echoes: Echoes, level: float) -> list[TrackReport]:
        """Take one window; `level` is the fast sum's. `occupied` then marks cells near targets."""
        reports = self.follow(pulse, echoes, level, TENTATIVE * level)
        self._flag_birds()
        return reports + self._report()

    def follow(
        self, pulse: int, echoes: Echoes, level: float, start_level: float
    ) -> list[TrackReport]:
        """Move the tracks on, and begin one wherever the fast sum has reached `start_level`.

        `plots` then holds the window's, by track id. Returns the lines of tracks that a gap ended.
        """
        scales = self.scales
        seconds = (pulse - self._pulse) / scales.prf_hz
        self._pulse = pulse
        self._step += 1
        self._start_level = start_level
        reports = self._after_gap(seconds) if seconds > 1.5 * scales.step_s else []
        peaks = self._add_to_sums(echoes)
        echoes = echoes._replace(evidence=echoes.evidence.clip(*EVIDENCE_LIMITS))

        self.tracks.sort(key=lambda track: (track.state != "confirmed", track.id))
        for track in self.tracks:
            track.predict(seconds, scales)
        self.plots = plots = associate(self.tracks, echoes, scales)
        self.occupied[:] = False
        held = np.zeros_like(self.occupied)
        for track in self.tracks:
            self._follow(track, plots.get(track.id), level)
            self._hold(track, plots.get(track.id), held)
        self._start_fast(echoes, level, held)
        self._start_slow(echoes, peaks)
        self._earlier.append(echoes)
        return reports

    def drop(self, track: Track) -> None:
        """End a track that the beam has left, and empty the fast sum that it had raised."""
        track.state = "ended"
        self._fast.total[self.span(track, None, self.scales.guard + self._reach)] = 0

    def end_all(self) -> list[TrackReport]:
        for track in self.tracks:
            track.state = "ended"
        return self._report()

    @property
    def _now_s(self) -> float:
        return self._pulse / self.scales.prf_hz

    def span(self, track: Track, plot: Plot | None, margin: int) -> slice:
        """The cells of a track and of its plot, and `margin` more either side."""
        half = (track.extent - 1) / 2
        first, last = round(track.cell - half), round(track.cell + half)
        if plot is not None:
            first, last = min(first, plot.first), max(last, plot.last)
        return slice(max(first - margin, 0), max(last + margin + 1, 0))

    def _after_gap(self, seconds: float) -> list[TrackReport]:
        self._fast.total[:] = 0
        self._slow.forget()
        self._earlier.clear()
        return self.end_all() if seconds > COAST_S else []

    def _add_to_sums(self, echoes: Echoes) -> Peaks:
        sidelobes = sidelobe_cells(echoes, self.scales)
        evidence = np.where(sidelobes, np.float32(-np.inf), echoes.evidence)
        self._fast.add(self._step, evidence, echoes.doppler_hz)
        return self._slow.add(evidence, echoes.doppler_hz, self.occupied)

    def _follow(self, track: Track, plot: Plot | None, level: float) -> None:
        if track.state == "confirmed":
            self._sustain(track, plot)
        if plot is not None:
            track.update(plot, self.scales)
            track.observed_s = self.stream.time_s(self._pulse)
        if track.state == "tentative":
            self._test(track, plot, level)

    def _test(self, track: Track, plot: Plot | None, level: float) -> None:
        best = float(self._fast.total[self.span(track, plot, self._reach)].max(initial=0))
        if best < ABANDONED * self._start_level:
            track.state = "ended"
        elif best >= level and not is_in_doubt(track, self._now_s, self.scales):
            self._confirm(track, "fast", best, level)

    def _confirm(self, track: Track, by: SumName, evidence: float, level: float) -> None:
        track.state = "confirmed"
        track.confirmation = Confirmation(by, round(evidence, 2), round(level, 2))
        track.reported_s = -math.inf
        endow(track, self.scales)
        self.confirmed += 1

    def _sustain(self, track: Track, plot: Plot | None) -> None:
        scales = self.scales
        if plot is None:
            track.settle_speed(scales)
        speed_mps = scales.alias_mps(track.mean_doppler_hz, -track.rate * scales.spacing_m)
        slow_gain = self._slow.gain_at(track.cell, speed_mps)
        has_left = not -1.5 < track.cell < scales.cells + 0.5
        if has_left or not survives(track, plot, slow_gain, scales):
            track.state = "ended"

    def _hold(self, track: Track, plot: Plot | None, held: Mask) -> None:
        """Mark the cells where no other track may start. A confirmed one clears the fast sum."""
        total, span = self._fast.total, self.span(track, plot, self.scales.guard)
        held[span] |= track.state != "ended"
        if track.state == "confirmed":
            self.occupied[span] = True
            # Paths that leaked out from the track are the track's too.
            wider = self.span(track, plot, self.scales.guard + 4 * self._reach)
            began = self._fast.origin[wider, 1]
            total[wider][(began >= span.start) & (began < span.stop)] = 0
            total[span] = 0

    def begin(self, plot: Plot) -> Track:
        """A tentative track at `plot`."""
        track = Track.begun(self._next_id, self._now_s, plot, self.scales)
        track.observed_s = self.stream.time_s(self._pulse)
        track.flutter += earlier_flutter(plot, self._earlier, self.scales)
        self._next_id += 1
        self.tracks.append(track)
        self.plots[track.id] = plot
        return track

    def _start_fast(self, echoes: Echoes, level: float, held: Mask) -> None:
        scales, total, origin = self.scales, self._fast.total, self._fast.origin
        rising = np.flatnonzero((total >= self._start_level) & (echoes.evidence > 0)).tolist()
        for seed in sorted(rising, key=lambda cell: (-total[cell], -echoes.log_power[cell])):
            if held[seed] or not total[seed]:
                continue
            plot = plot_around(seed, echoes, scales)
            if held[plot.first : plot.last + 1].any():
                continue
            pool_m = scales.pool * scales.spacing_m
            age_s = float(self._step - origin[seed, 0] + 1) * scales.step_s
            closed_m = float(origin[seed, 1] // scales.pool - seed // scales.pool) * pool_m
            error_mps = min(scales.max_speed_mps / 2, 2 * pool_m / age_s)
            track = self.begin(plot)
            track.set_speed(0.5 * closed_m / age_s, error_mps, scales)
            self._test(track, plot, level)
            self._hold(track, plot, held)

    def _start_slow(self, echoes: Echoes, peaks: Peaks) -> None:
        """Confirm a track wherever a lane has reached its level.

        A new one has the lane's speed. A tentative one keeps its own, since an echo that plain
        fills the lanes of all its aliases before they have drawn apart.
        """
        if peaks.total.max() < self._slow.least_level:
            return
        level = self._slow.level()
        reached = np.flatnonzero(peaks.total >= level).tolist()
        for pool in sorted(reached, key=lambda pool: -peaks.total[pool]):
            seed, speed_mps = int(peaks.cell[pool]), float(peaks.speed_mps[pool])
            plot = plot_around(seed, echoes, self.scales)
            if self.occupied[seed] or self.occupied[plot.first : plot.last + 1].any():
                continue
            track = self._tentative_at(seed)
            if track and is_in_doubt(track, self._now_s, self.scales):
                continue
            if track is None:
                track = self.begin(plot)
                track.set_speed(speed_mps, SPEED_STEP_MPS, self.scales)
            self._confirm(track, "slow", float(peaks.total[pool]), level)
            self._hold(track, plot, np.zeros_like(self.occupied))

    def _tentative_at(self, cell: int) -> Track | None:
        for track in self.tracks:
            span = self.span(track, None, self.scales.guard)
            if track.state == "tentative" and span.start <= cell < span.stop:
                return track
        return None

    def _flag_birds(self) -> None:
        for track in self.tracks:
            if (
                track.state == "confirmed"
                and is_bird(track, self._now_s, self.scales) != track.bird
            ):
                track.bird = not track.bird
                track.reported_s = -math.inf

    def _report(self) -> list[TrackReport]:
        """A line for each change of state, and at least one a second."""
        next_s = self._now_s + self.scales.step_s
        due = [
            each for each in self.tracks if each.state == "ended" or next_s - each.reported_s > 1
        ]
        for track in due:
            track.reported_s = self._now_s
        self.tracks = [track for track in self.tracks if track.state != "ended"]
        return [report_of(track, self._pulse, self.stream, self.scales) for track in due]
