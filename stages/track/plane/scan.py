"""The tracks of a scanning radar: each sighting goes to a track, or to the candidates for one."""

import math
from collections.abc import Collection
from itertools import count
from typing import NamedTuple

import numpy as np

from ...records.stream import Stream
from ..scales import Scales
from ..settings import TrackSettings
from ..track import Confirmation, Track
from .beams import Reading, outshines, strongest
from .candidates import Candidates, log_exposure
from .clutter import ClutterMap, Mark
from .gates import Gates, Match
from .motion import Motion, PlanePlot
from .sightings import Sighting, first_range_m
from .target import Target

# A track ends after this many chances without a plot.
MISSES = 4
# A track takes no sighting whose log likelihood ratio, against clutter, is under this.
LEAST_GAIN = -1.0


class Offer(NamedTuple):
    """A sighting in search of a track. `dwell_s` is the beam's time on a point.

    One that `is_sure` was confirmed by the beam's own sums.
    """

    sighting: Sighting
    dwell_s: float
    is_sure: bool


class _Placed(NamedTuple):
    offer: Offer
    plot: PlanePlot
    mark: Mark
    matches: list[Match[Target]]


class Scan:
    """`next_id` and `confirmed` go on from those of the beam that stared before it."""

    def __init__(
        self, settings: TrackSettings, stream: Stream, scales: Scales, next_id: int, confirmed: int
    ) -> None:
        self._scales = scales
        self._beam_deg = beam_deg = stream.beam_deg
        swath_m = scales.cells * scales.spacing_m
        self._clutter = ClutterMap(first_range_m(stream), swath_m, scales.blind_speed_mps)
        self._candidates = Candidates(
            self._clutter, beam_deg, scales, settings.false_tracks_per_hour
        )
        self._gates: Gates[Target] = Gates(beam_deg, scales.max_speed_mps)
        self._numbers = count(1)
        self.next_id = next_id
        self.confirmed = confirmed

    @property
    def targets(self) -> list[Target]:
        return self._gates.owners

    def watch(self, now_s: float, bearing_deg: float, seconds: float) -> None:
        """Call at every window, with the time that it adds."""
        self._clutter.watch(bearing_deg, seconds)
        self._gates.watch(now_s, bearing_deg)
        self._candidates.gates.watch(now_s, bearing_deg)

    def offer(self, offers: list[Offer]) -> dict[Sighting, Target]:
        """Returns the sightings that tracks have taken. The likeliest pairs go first."""
        placed = [self._place(offer) for offer in offers]
        pairs = [
            (match.log_density, each, match.owner)
            for each in placed
            for match in each.matches
            if self._is_next(each, match)
        ]
        taken: dict[Sighting, Target] = {}
        for _, each, target in sorted(pairs, key=lambda pair: -pair[0]):
            sighting = each.offer.sighting
            if sighting not in taken and target not in taken.values():
                taken[sighting] = target
        for each in placed:
            if target := taken.get(each.offer.sighting):
                self._share(each, target, taken.values())
                self.give(target, each.offer.sighting, same_pass=False)
        rest = [each for each in placed if each.offer.sighting not in taken]
        for each in sorted(rest, key=lambda each: -each.offer.sighting.peak.log_power):
            if target := self._settle(each):
                taken[each.offer.sighting] = target
        return taken

    def give(self, target: Target, sighting: Sighting, same_pass: bool) -> None:
        before = target.track.motion
        target.take(sighting, same_pass)
        if target.motion is not before:
            self._expect(target)

    def adopt(self, sighting: Sighting) -> None:
        """Carry on a track that the beam had confirmed before it began to scan."""
        self._expect(Target.confirmed(sighting.track.id, [sighting], None, None))

    def restore(self, track: Track) -> None:
        self._expect(Target(track, self._scales))

    def remove(self, target: Target) -> None:
        self._gates.remove(target)

    def prune(self, now_s: float) -> list[Target]:
        """Drop the candidates that have come to nothing. Returns the tracks that are lost."""
        self._candidates.prune(now_s)
        return self._gates.lost(now_s, MISSES)

    def _expect(self, target: Target) -> None:
        unread = Reading(target.track.bearing_deg or 0.0, -math.inf)
        peak = strongest(target.readings or [unread])
        self._gates.put(target, target.motion, target.extent_m, peak)

    def _place(self, offer: Offer) -> _Placed:
        sighting = offer.sighting
        plot = sighting.plot([])
        doppler_mps = sighting.track.mean_doppler_hz / self._scales.hz_per_mps
        where = plot.range_m, plot.bearing_deg, doppler_mps
        mark = Mark(next(self._numbers), self._clutter.watched_s, *where, sighting.strength)
        return _Placed(offer, plot, mark, self._gates.match(plot, sighting.outline))

    def _is_next(self, placed: _Placed, match: Match[Target]) -> bool:
        """Whether a sighting can be the track's next pass, and is likelier that than clutter."""
        (sighting, dwell_s, is_sure), plot, mark, matches = placed
        target = match.owner
        if match.log_density == -math.inf or target.is_in_pass(sighting):
            return False
        if any(
            each.alongside and self._outshines(each.owner.readings, sighting) for each in matches
        ):
            return False
        if is_sure:
            return True
        density = self._clutter.density(mark, np.array([mark.number]))
        log_clutter = math.log(density) + log_exposure(plot, dwell_s, self._beam_deg)
        return match.log_density - log_clutter > LEAST_GAIN

    def _share(self, placed: _Placed, taker: Target, served: Collection[Target]) -> None:
        """A track whose target is crossing the taker's, within one echo, has not missed it."""
        sighting, now_s = placed.offer.sighting, placed.plot.time_s
        for other, log_density, _ in placed.matches:
            if log_density > -math.inf and other not in served and other.crosses(taker, sighting):
                sighting.is_shared = True
                self._gates.excuse(other, now_s)

    def _settle(self, placed: _Placed) -> Target | None:
        """A sighting that is no track's next is part of one, or a new target, or a candidate."""
        (sighting, dwell_s, is_sure), plot, mark, _ = placed
        matches = self._gates.match(plot, sighting.outline)
        alongside = [match.owner for match in matches if match.alongside]
        for target in alongside:
            if target.is_in_pass(sighting) and target.adjoins(sighting):
                if target.is_followed:
                    return None
                self.give(target, sighting, same_pass=True)
                return target
        if any(self._outshines(target.readings, sighting) for target in alongside):
            return None
        if is_sure:
            return self._confirm([sighting], None, None)
        if not sighting.is_over:
            return None
        chains = self._candidates.gates.match(plot, sighting.outline)
        if any(
            each.alongside and self._outshines(each.owner.sighting.readings, sighting)
            for each in chains
        ):
            return None
        if found := self._candidates.add(sighting, plot, mark, chains, dwell_s):
            chain, confirmation = found
            return self._confirm(
                [link.sighting for link in chain.links], chain.before, confirmation
            )
        return None

    def _outshines(self, readings: list[Reading], sighting: Sighting) -> bool:
        return outshines(readings, sighting.peak, self._beam_deg)

    def _confirm(
        self, sightings: list[Sighting], before: Motion | None, confirmation: Confirmation | None
    ) -> Target:
        target = Target.confirmed(self.next_id, sightings, before, confirmation)
        self.next_id += 1
        self.confirmed += 1
        self._expect(target)
        return target
