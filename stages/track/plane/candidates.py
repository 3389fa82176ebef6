"""Evidence from one visit to the next: Wald's sequential test on chains of sightings.

Each sighting that no track takes begins a chain, and lengthens a copy of every chain in whose gate
it falls. A chain's score is its log likelihood ratio, one target over clutter. Clutter takes a
chain to a score L with a chance of at most exp(-L), however many ways there are to extend it.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..scales import Scales
from ..track import Confirmation
from .beams import Reading
from .clutter import ClutterMap, Mark
from .gates import CHANCE_S, Gates, Match
from .kalman import PlanePlot, closing_density
from .motion import Motion
from .sightings import Sighting

# The share of the allowed false tracks that chains may give. The beam's own sums have less time
# to give any than when it stares.
SCAN_SHARE = 0.5
# A target is taken to give a sighting at this share of its chances.
SIGHTED = 0.7
# A chain is given up after this many misses.
MISSES = 2
# It keeps this many sightings, and is not lengthened to a score under this.
LINKS, LEAST_SCORE = 8, -2.0
# A sighting lengthens this many chains at most.
BRANCHES = 3
# The best chains are kept: so many for each pool of range, within these limits.
CHAINS_A_POOL, FEWEST_CHAINS, MOST_CHAINS = 2, 192, 4096
# A chain with this share of the level is probably a target, so its sightings are not clutter.
PROBABLE = 0.5


class Link(NamedTuple):
    """`log_density` is that of a target's giving this sighting, in the clutter map's units."""

    sighting: Sighting
    mark: Mark
    log_density: float


@dataclass(frozen=True, slots=True, eq=False)
class Chain:
    """`before` is the motion without the last link."""

    links: tuple[Link, ...]
    before: Motion | None
    motion: Motion
    score: float

    @property
    def sighting(self) -> Sighting:
        return self.links[-1].sighting

    @property
    def readings(self) -> list[Reading]:
        return self.sighting.readings


def log_exposure(plot: PlanePlot, dwell_s: float, beam_deg: float) -> float:
    """The log of the seconds for which one chance watches each metre across the beam."""
    return math.log(min(dwell_s, CHANCE_S) / (plot.range_m * math.radians(beam_deg)))


class Candidates:
    def __init__(
        self, clutter: ClutterMap, beam_deg: float, scales: Scales, false_per_hour: float
    ) -> None:
        self._clutter = clutter
        self._beam_deg = beam_deg
        self._max_speed_mps = scales.max_speed_mps
        self._most = min(
            max(CHAINS_A_POOL * scales.cells // scales.pool, FEWEST_CHAINS), MOST_CHAINS
        )
        self._false_per_s = SCAN_SHARE * false_per_hour / 3600
        self.gates: Gates[Chain] = Gates(beam_deg, scales.max_speed_mps)

    def add(
        self,
        sighting: Sighting,
        plot: PlanePlot,
        mark: Mark,
        matches: list[Match[Chain]],
        dwell_s: float,
    ) -> tuple[Chain, Confirmation] | None:
        """Returns a chain that this sighting confirms. `dwell_s` is the beam's time on a point."""
        self._clutter.add(mark)
        exposure = log_exposure(plot, dwell_s, self._beam_deg)
        clutter = math.log(self._clutter.density(mark, np.array([mark.number])))
        branches = []
        for chain, log_density, _ in matches:
            log_density += math.log(SIGHTED) - exposure
            is_hopeless = chain.score + log_density - clutter < LEAST_SCORE
            if not is_hopeless and plot.time_s - chain.motion.time_s >= CHANCE_S:
                log_density += self.gates.misses(chain, plot.time_s) * math.log(1 - SIGHTED)
                links = (*chain.links[1 - LINKS :], Link(sighting, mark, log_density))
                branches.append((self._score(links), links, chain.motion))
        branches.sort(key=lambda branch: -branch[0])
        level = math.log(max(self._clutter.rate / self._false_per_s, math.e))
        for score, links, before in branches[:BRANCHES]:
            if score < LEAST_SCORE:
                break
            chain = Chain(links, before, before.updated(plot, self._max_speed_mps), score)
            if score >= PROBABLE * level:
                self._strike(chain)
            if score >= level:
                self._forget_rivals(chain)
                return chain, Confirmation("scan", round(score, 2), round(level, 2))
            self._keep(chain)
        first = math.log(closing_density(plot.closing_mps) / self._clutter.share(1.0))
        self._keep(Chain((Link(sighting, mark, first),), None, Motion.begun(plot), first - clutter))
        return None

    def prune(self, now_s: float) -> None:
        for chain in self.gates.lost(now_s, MISSES):
            self.gates.remove(chain)
        if (excess := len(self.gates) - self._most) > 0:
            for chain in sorted(self.gates.owners, key=lambda each: each.score)[:excess]:
                self.gates.remove(chain)

    def _score(self, links: tuple[Link, ...]) -> float:
        """Every link is judged afresh, since the map knows more than it did."""
        own = np.array([link.mark.number for link in links])
        return sum(
            link.log_density - math.log(self._clutter.density(link.mark, own)) for link in links
        )

    def _keep(self, chain: Chain) -> None:
        sighting = chain.sighting
        self.gates.put(chain, chain.motion, sighting.extent_m, sighting.peak)

    def _strike(self, chain: Chain) -> None:
        for link in chain.links:
            self._clutter.strike(link.mark)

    def _forget_rivals(self, chain: Chain) -> None:
        """A sighting is one target's only."""
        taken = {link.sighting for link in chain.links}
        for other in self.gates.owners:
            if any(link.sighting in taken for link in other.links):
                self.gates.remove(other)
