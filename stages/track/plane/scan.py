"""The tracks of a scanning radar: each sighting goes to a track, or to the candidates for one."""

import math
from itertools import count
from typing import NamedTuple

import numpy as np

from ...records.stream import Stream
from ..echoes import NEPERS_PER_DB
from ..scales import Scales
from ..settings import TrackSettings
from ..track import Confirmation, Track
from .beams import Reading, outshines, strongest
from .candidates import Candidates, Chain, log_exposure
from .clutter import ClutterMap, Mark
from .gates import CHANCE_S, Gates, Match
from .kalman import PlanePlot
from .motion import Motion
from .sightings import Sighting, first_range_m
from .target import Target

# A track ends after this many chances without a plot.
MISSES = 4
# A track takes no sighting whose log likelihood ratio, against clutter, is under this.
LEAST_GAIN = -1.0
# Nor a brief one that is this much weaker than its last.
DEEPEST_FADE_DB = 25.0


class Offer(NamedTuple):
    """A sighting in search of a track. `dwell_s` is the beam's time on a point.

    One that `is_sure` was confirmed by the beam's own sums.
    """

    sighting: Sighting
    dwell_s: float
    is_sure: bool


class _Placed(NamedTuple):
    """An offer, with its plot, its mark on the clutter map and the tracks that it is near."""

    sighting: Sighting
    dwell_s: float
    is_sure: bool
    plot: PlanePlot
    mark: Mark
    matches: list[Match[Target]]


class _Claim(NamedTuple):
    """That a sighting is the track's next pass. `log_density` is as a match's."""

    placed: _Placed
    target: Target
    log_density: float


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
        self._fresh: dict[Target, _Claim] = {}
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
        claims = [
            _Claim(each, match.owner, match.log_density)
            for each in placed
            for match in each.matches
            if not match.owner.is_in_pass(each.sighting)
        ]
        granted: dict[Sighting, _Claim] = {}
        served: set[Target] = set()
        for claim in sorted(filter(self._is_good, claims), key=lambda claim: -claim.log_density):
            if claim.placed.sighting not in granted and claim.target not in served:
                granted[claim.placed.sighting] = claim
                served.add(claim.target)
        for claim in granted.values():
            self._share(claim, served)
            self._grant(claim)
        taken = {sighting: claim.target for sighting, claim in granted.items()}
        rest = [each for each in placed if each.sighting not in granted]
        for each in sorted(rest, key=lambda each: -each.sighting.peak.log_power):
            if target := self._settle(each):
                taken[each.sighting] = target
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
        self._fresh.pop(target, None)

    def prune(self, now_s: float) -> list[Target]:
        """Drop the candidates that have come to nothing. Returns the tracks that are lost."""
        self._candidates.prune(now_s)
        self._fresh = {
            target: claim
            for target, claim in self._fresh.items()
            if now_s - claim.placed.plot.time_s < CHANCE_S
        }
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
        return _Placed(*offer, plot, mark, self._gates.match(plot, sighting.outline))

    def _gain(self, claim: _Claim) -> float:
        """The log likelihood ratio of the track's giving the sighting, over the clutter's."""
        placed = claim.placed
        density = self._clutter.density(placed.mark, np.array([placed.mark.number]))
        exposure = log_exposure(placed.plot, placed.dwell_s, self._beam_deg)
        return claim.log_density - math.log(density) - exposure

    def _is_good(self, claim: _Claim) -> bool:
        placed, readings = claim.placed, claim.target.readings
        if claim.log_density == -math.inf or self._is_a_skirt(placed, placed.matches):
            return False
        if placed.is_sure:
            return True
        fade = strongest(readings).log_power - placed.sighting.peak.log_power if readings else 0
        return fade < DEEPEST_FADE_DB * NEPERS_PER_DB and self._gain(claim) > LEAST_GAIN

    def _is_a_skirt(
        self, placed: _Placed, matches: list[Match[Target]] | list[Match[Chain]]
    ) -> bool:
        return any(
            each.alongside and outshines(each.owner.readings, placed.sighting.peak, self._beam_deg)
            for each in matches
        )

    def _grant(self, claim: _Claim) -> None:
        self._fresh[claim.target] = claim
        self.give(claim.target, claim.placed.sighting, same_pass=False)

    def _share(self, claim: _Claim, served: set[Target]) -> None:
        """A track whose target is crossing the claimant's, within one echo, has not missed it."""
        sighting = claim.placed.sighting
        for other, log_density, _ in claim.placed.matches:
            if (
                log_density > -math.inf
                and other not in served
                and other.crosses(claim.target, sighting)
            ):
                sighting.is_shared = True
                self._gates.excuse(other, sighting.time_s)

    def _settle(self, placed: _Placed) -> Target | None:
        """A sighting that no track claims may be part of one's pass, or better than that pass."""
        sighting = placed.sighting
        matches = self._gates.match(placed.plot, sighting.outline)
        for target, _, alongside in matches:
            if alongside and target.is_in_pass(sighting) and target.adjoins(sighting):
                if target.is_followed:
                    return None
                self.give(target, sighting, same_pass=True)
                return target
        if self._is_a_skirt(placed, matches):
            return None
        return self._replace(placed) or self._start(placed)

    def _replace(self, placed: _Placed) -> Target | None:
        """The track that has just taken a poorer sighting, which the beam met first."""
        for target, earlier in self._fresh.items():
            if not target.is_in_pass(placed.sighting) or target.is_followed:
                continue
            claim = _Claim(placed, target, target.log_density_instead(placed.plot))
            if self._is_good(claim) and self._gain(claim) > self._gain(earlier):
                target.give_up_pass()
                self._grant(claim)
                self._start(earlier.placed._replace(is_sure=False))
                return target
        return None

    def _start(self, placed: _Placed) -> Target | None:
        """A sighting that is no track's, nor part of one, is a new target or a candidate."""
        sighting, dwell_s, is_sure, plot, mark, _ = placed
        if is_sure:
            return self._confirm([sighting], None, None)
        if not sighting.is_over:
            return None
        chains = self._candidates.gates.match(plot, sighting.outline)
        if self._is_a_skirt(placed, chains):
            return None
        if found := self._candidates.add(sighting, plot, mark, chains, dwell_s):
            chain, confirmation = found
            sightings = [link.sighting for link in chain.links]
            return self._confirm(sightings, chain.before, confirmation)
        return None

    def _confirm(
        self, sightings: list[Sighting], before: Motion | None, confirmation: Confirmation | None
    ) -> Target:
        target = Target.confirmed(self.next_id, sightings, before, confirmation)
        self.next_id += 1
        self.confirmed += 1
        self._expect(target)
        return target
