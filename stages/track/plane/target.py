"""A confirmed track of a scanning radar, which lives from one pass of the beam to the next."""

import dataclasses
import math
from typing import Self

from ...records.stream import degrees_apart
from ..scales import Scales
from ..track import SWAY_BLEND, Confirmation, Track
from .beams import Reading, outshines, strongest
from .gates import CHANCE_S
from .kalman import GATE, VELOCITY, PlanePlot
from .motion import Motion, Polar
from .sightings import MOST_READINGS, Sighting, Tally

# Beams this many beamwidths apart are neighbours, and show the same bodies.
NEIGHBOURS = 1.3
# Two bodies within this many beamwidths may give one echo. A track is kept through that for this
# long, if their velocities differ by this much. Otherwise they are probably one body.
UNRESOLVED, LONGEST_HIDDEN_S, PARTING_MPS = 2.0, 90.0, 1.5
# Each visit meets another wave, so it has at least this share in how much the Doppler sways.
VISIT_SHARE = 0.4
# A new pass has this share in the extent.
EXTENT_SHARE = 0.4


class Target:
    """`track` is what is reported and saved. Its `motion` holds the present pass as one plot.

    A pass is the beam's run over the body: one sighting, or several on neighbouring bearings.
    The filter is updated afresh from the motion before it as the pass goes on, so that a long
    dwell, whose errors are all one, counts once.
    """

    def __init__(self, track: Track, scales: Scales) -> None:
        self.track = track
        self._scales = scales
        self._before = track
        self._earlier: list[Reading] = []
        self._best: PlanePlot | None = None
        self._pass_began_s = -math.inf
        self._counted = Tally()
        self.sighting: Sighting | None = None

    @classmethod
    def confirmed(
        cls, number: int, sightings: list[Sighting], before: Motion | None, by: Confirmation | None
    ) -> Self:
        """From the sightings that confirmed it. `before` is the motion from all but the last.

        `by` is None if the beam's own sums confirmed the one sighting.
        """
        *earlier, last = sightings
        first = sightings[0].track
        track = dataclasses.replace(first, id=number, state="confirmed")
        track.confirmation = by or first.confirmation
        track.seen_s = track.flutter = 0.0
        track.reported_s = -math.inf
        track.motion = before
        track.only_bearing_deg = sightings[0].peak.bearing_deg
        target = cls(track, last.scales)
        for sighting in earlier:
            target._begin(sighting)
            target._count(sighting)
        target.take(last, same_pass=False)
        return target

    @property
    def motion(self) -> Motion:
        assert self.track.motion is not None
        return self.track.motion

    @property
    def readings(self) -> list[Reading]:
        """Of the latest pass. A track that was restored after a restart has none."""
        return self._earlier + self.sighting.readings if self.sighting else []

    @property
    def extent_m(self) -> float:
        return self.track.extent * self._scales.spacing_m

    @property
    def is_followed(self) -> bool:
        """Whether the beam is on it now."""
        return self.sighting is not None and not self.sighting.is_over

    def has_left(self, polar: Polar) -> bool:
        """Whether it is surely outside the swath. At another alias, it may be coming in."""
        margin = 1 + 2 * polar.range_sd_m / self._scales.spacing_m
        is_within = -0.5 - margin < self.track.cell < self._scales.cells - 0.5 + margin
        return not is_within and not self.motion.blind_mps

    def is_in_pass(self, sighting: Sighting) -> bool:
        """Whether the beam has yet to go away and come back, since the latest plot."""
        if self.sighting is None:
            return False
        is_soon = sighting.track.born_s - self.motion.time_s < CHANCE_S
        if self.is_followed:
            return is_soon
        if sighting.is_swept:
            return sighting.track.born_s - self._pass_began_s < CHANCE_S
        bearing_deg = sighting.peak.bearing_deg
        is_back = sighting.dwell != self.sighting.dwell and any(
            each.is_on(bearing_deg, sighting.stream.beam_deg) for each in self.readings
        )
        return is_soon and not is_back

    def adjoins(self, sighting: Sighting) -> bool:
        """Whether an echo alongside, in the same pass, is this body on a neighbouring beam."""
        beam_deg, ours, theirs = sighting.stream.beam_deg, self.readings, sighting.readings
        our_peak, their_peak = strongest(ours), sighting.peak
        if outshines(ours, their_peak, beam_deg) or outshines(theirs, our_peak, beam_deg):
            return True
        # A sweep reads every bearing, so it parts two bodies wherever the echo dips between them.
        return any(
            degrees_apart(each.bearing_deg, their_peak.bearing_deg) <= NEIGHBOURS * beam_deg
            for each in ([our_peak] if sighting.is_swept else ours)
        )

    def crosses(self, other: "Target", sighting: Sighting) -> bool:
        """Whether both should be within this sighting, on courses that will part them again."""
        if sighting.time_s - self.motion.time_s > LONGEST_HIDDEN_S or self.is_in_pass(sighting):
            return False
        ours, theirs = (each.motion.polar(sighting.time_s) for each in (self, other))
        apart_deg = degrees_apart(ours.bearing_deg, theirs.bearing_deg)
        apart_mps = math.dist(self.motion.state[VELOCITY:], other.motion.state[VELOCITY:])
        reach_m = self.extent_m + other.extent_m + self._scales.guard * self._scales.spacing_m
        return (
            apart_deg < UNRESOLVED * sighting.stream.beam_deg
            and abs(ours.range_m - theirs.range_m) < reach_m
            and apart_mps > PARTING_MPS
        )

    def take(self, sighting: Sighting, same_pass: bool) -> None:
        """Call again at each window for as long as the sighting lasts."""
        track = self.track
        if sighting is not self.sighting:
            self._earlier = self.readings[-MOST_READINGS:] if same_pass else []
            if not same_pass:
                self._before = dataclasses.replace(track)
                self._pass_began_s = sighting.track.born_s
            self._begin(sighting)
        if sighting.tally.plots > self._counted.plots:
            self._count(sighting)
            self._update(sighting)
        track.unseen_s = sighting.track.unseen_s

    def log_density_instead(self, plot: PlanePlot) -> float:
        """That of `plot`, had the present pass not been taken; -inf outside the gate."""
        if self._before.motion is None:
            return -math.inf
        fitted = self._before.motion.fitted(plot, self._scales.max_speed_mps)
        return fitted.log_density if fitted.chi_square < GATE else -math.inf

    def give_up_pass(self) -> None:
        self.track.motion = self._before.motion
        self.track.extent = self._before.extent
        self.track.only_bearing_deg = self._before.only_bearing_deg

    def predict(self, now_s: float, first_m: float) -> Polar:
        """Bring `track` to where it should be by now."""
        polar, spacing_m = self.motion.polar(now_s), self._scales.spacing_m
        self.track.cell = (polar.range_m - first_m) / spacing_m
        self.track.rate = -polar.closing_mps / spacing_m
        self.track.bearing_deg = polar.bearing_deg
        return polar

    def in_range(self, sighting: Sighting) -> Track:
        """The beam's own track of it, under this one's name, for a beam that has come to rest."""
        ours = self.track
        return dataclasses.replace(
            sighting.track, id=ours.id, born_s=ours.born_s, confirmation=ours.confirmation
        )

    def _begin(self, sighting: Sighting) -> None:
        self.sighting = sighting
        self._counted = Tally()

    def _count(self, sighting: Sighting) -> None:
        """Add the sighting's plots that are not yet in the track's sums."""
        track, tally, counted = self.track, sighting.tally, self._counted
        plots = tally.plots - counted.plots
        share = max(1 - (1 - SWAY_BLEND) ** plots, 0 if counted.plots else VISIT_SHARE)
        track.sway_hz += share * ((tally.sway_hz - counted.sway_hz) / plots - track.sway_hz)
        track.seen_s += tally.seen_s - counted.seen_s
        track.flutter += tally.flutter - counted.flutter
        self._counted = dataclasses.replace(tally)
        only_deg = track.only_bearing_deg
        if only_deg is not None and not all(
            each.is_on(only_deg, sighting.stream.beam_deg) for each in sighting.readings
        ):
            track.only_bearing_deg = None

    def _update(self, sighting: Sighting) -> None:
        """Range, Doppler and extent are those of the pass's strongest sighting."""
        track, theirs = self.track, sighting.track
        plot = sighting.plot(self._earlier)
        if self._best and self._earlier and self._is_outshone(sighting):
            best = self._best
            range_m = best.range_m - best.closing_mps * (plot.time_s - best.time_s)
            plot = plot._replace(
                range_m=range_m, range_sd_m=best.range_sd_m, closing_mps=best.closing_mps
            )
        else:
            self._best = plot
            track.doppler_hz = theirs.doppler_hz
            track.mean_doppler_hz = theirs.mean_doppler_hz
            extent = self._before.extent if self._before.motion else theirs.extent
            track.extent = extent + EXTENT_SHARE * (theirs.extent - extent)
        before, fastest_mps = self._before.motion, self._scales.max_speed_mps
        track.motion = before.updated(plot, fastest_mps) if before else Motion.begun(plot)
        track.observed_s = round(plot.time_s, 6)

    def _is_outshone(self, sighting: Sighting) -> bool:
        return sighting.peak.log_power < strongest(self._earlier).log_power
