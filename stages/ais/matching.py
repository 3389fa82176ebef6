"""Giving each confirmed track its vessel, one to one, or finding that it has none."""

import statistics
from collections import deque
from dataclasses import dataclass, field

import numpy as np

from ..records.results import AisState, TrackReport
from ..records.stream import Stream
from .bias import Bias
from .likelihood import SIGHTINGS, Agreement, Array, Offset, Shape, Sighting, agreement
from .traffic import Traffic

# The least time between a track's sightings, but for its latest.
SIGHTING_SPACING_S = 4.0
# A match is made above the one score, and kept down to the other.
MATCH_SCORE, KEEP_SCORE = 1.0, -1.0
# What another assignment must gain before it replaces the present one.
LOYALTY = 0.3
# A new match must beat the best assignment without it by this much, until the track is so old.
MARGIN, PATIENCE_S = 1.5, 40.0
# A track is seen for this long before it is matched, and for this long with no vessel before it is
# marked.
FIRST_S, UNMATCHED_S = 2.0, 8.0
# Above this speed, which is 3 knots, any transmitter reports at least twice a minute.
MOVING_MPS = 1.5
# A hull at least this long may give a second track.
LONG_HULL_M = 50.0
# No bearing of an echo is better than this, and a hull's middle fades by this share of its extent.
LEAST_BEARING_SD_DEG, EXTENT_SD_SHARE = 0.15, 0.2


@dataclass
class Contact:
    """A confirmed track. `alone_s` is the time of its first sighting with no vessel to fit it."""

    first_s: float
    past: deque[Sighting] = field(default_factory=lambda: deque(maxlen=SIGHTINGS))
    observed_s: float | None = None
    least_speed_mps: float = 0.0
    mmsi: int | None = None
    alone_s: float | None = None
    state: AisState | None = None

    @property
    def seen_s(self) -> float:
        return self.past[-1].unix_s - self.first_s

    @property
    def is_moving(self) -> bool:
        closing_mps = statistics.median(abs(each.closing_mps) for each in self.past)
        return max(closing_mps, self.least_speed_mps) > MOVING_MPS


class Matcher:
    """`contacts` are by track id."""

    def __init__(self) -> None:
        self.contacts: dict[int, Contact] = {}
        self.bias = Bias()

    def sight(self, report: TrackReport, stream: Stream, unix_s: float) -> None:
        """Take a confirmed track's report. One that has only coasted adds nothing."""
        if not (sighting := _sighting_of(report, stream, unix_s)):
            return
        contact = self.contacts.setdefault(report.track, Contact(unix_s))
        past = contact.past
        if past and report.observed_s is not None and report.observed_s == contact.observed_s:
            return
        contact.observed_s = report.observed_s
        if report.ground_speed_mps is not None:
            doubt_mps = 2 * (report.ground_speed_sd_mps or 0.0)
            contact.least_speed_mps = report.ground_speed_mps - doubt_mps
        if len(past) > 1 and past[-1].unix_s - past[-2].unix_s < SIGHTING_SPACING_S:
            past.pop()
        past.append(sighting)

    def match(self, traffic: Traffic, now_s: float, moving_heard: bool, all_heard: bool) -> None:
        """The flags say whether moving vessels, and still ones too, would have been heard."""
        contacts = list(self.contacts.values())
        vessels, in_doubt = self._assign(contacts, traffic, now_s)
        for row, contact in enumerate(contacts):
            contact.mmsi = vessels.get(row)
            seen_s = contact.past[-1].unix_s
            if contact.mmsi is not None:
                contact.state, contact.alone_s = "matched", None
                continue
            if row in in_doubt and contact.state != "unmatched":
                contact.alone_s = None
            elif contact.alone_s is None:
                contact.alone_s = seen_s
            is_alone = contact.alone_s is not None and seen_s - contact.alone_s >= UNMATCHED_S
            was_heard = all_heard or (
                moving_heard and (contact.state == "unmatched" or contact.is_moving)
            )
            contact.state = "unmatched" if is_alone and was_heard else None

    def _assign(
        self, contacts: list[Contact], traffic: Traffic, now_s: float
    ) -> tuple[dict[int, int], set[int]]:
        """The MMSI for each row of `contacts` that has one, and the rows that are in doubt."""
        stations = {
            mmsi: station
            for mmsi, station in traffic.stations.items()
            if station.position.station != "virtual"
        }
        if not (contacts and stations):
            return {}, set()
        mmsis = list(stations)
        hulls = [traffic.particulars(mmsi).hull for mmsi in mmsis]
        shapes = [
            Shape.of(hull, station.position.station == "class_a")
            for hull, station in zip(hulls, stations.values(), strict=True)
        ]
        pasts, fixes = [each.past for each in contacts], [each.fixes for each in stations.values()]
        pairs = agreement(pasts, fixes, shapes, self.bias.estimate, now_s)
        held = np.array([contact.mmsi or -1 for contact in contacts])
        is_held = held[pairs.tracks] == np.array(mmsis)[pairs.vessels]
        gains = _gains(pairs.score, is_held)

        matched: dict[int, int] = {}
        in_doubt: set[int] = set()
        offsets: dict[int, Offset] = {}
        best, total = _best(pairs, gains)
        for pair in best:
            row, column = int(pairs.tracks[pair]), int(pairs.vessels[pair])
            rivals = (pairs.vessels == column) & (gains > 0)
            if is_held[pair] or _is_clear(contacts[row], pairs, gains, pair, total):
                matched[row] = mmsis[column]
                offsets[mmsis[column]] = Offset(*pairs.offsets[pair].tolist())
                hull = hulls[column]
                rivals &= pairs.on_hull & bool(hull and hull.length_m >= LONG_HULL_M)
            in_doubt.update(pairs.tracks[rivals].tolist())
        self.bias.update(offsets)
        return matched, in_doubt


def _sighting_of(report: TrackReport, stream: Stream, unix_s: float) -> Sighting | None:
    """A strong echo is seen well beside a beam that stares, so that gives only half its width."""
    range_m, bearing_deg, spacing_m = report.range_m, report.bearing_deg, stream.cell_spacing_m
    if range_m is None or bearing_deg is None or spacing_m is None:
        return None
    in_beam_deg = stream.beam_deg / 2
    bearing_sd_deg = max(report.bearing_sd_deg or in_beam_deg, LEAST_BEARING_SD_DEG)
    if report.course_deg is None:
        bearing_sd_deg = max(bearing_sd_deg, in_beam_deg)
    range_sd_m = max(
        report.range_sd_m or 0.0, spacing_m / 2, EXTENT_SD_SHARE * (report.extent_m or 0.0)
    )
    closing_mps = report.speed_mps or 0.0
    return Sighting(unix_s, range_m, bearing_deg, closing_mps, range_sd_m, bearing_sd_deg)


def _gains(score: Array, is_held: np.ndarray) -> Array:
    """What each pair adds to an assignment. 0 is no better than leaving both out."""
    gains = np.maximum(score - MATCH_SCORE, 0)
    return np.where(is_held & (score > KEEP_SCORE), gains + LOYALTY, gains)


def _best(pairs: Agreement, gains: Array) -> tuple[list[int], float]:
    """The pairs of the one-to-one assignment with the most gain, and that gain."""
    from scipy.optimize import linear_sum_assignment

    useful = np.flatnonzero(gains > 0)
    if not len(useful):
        return [], 0.0
    rows = np.unique(pairs.tracks[useful], return_inverse=True)[1]
    columns = np.unique(pairs.vessels[useful], return_inverse=True)[1]
    numbers = np.full((rows.max() + 1, columns.max() + 1), -1)
    numbers[rows, columns] = useful
    table = np.where(numbers >= 0, gains[numbers], 0.0)
    chosen = numbers[linear_sum_assignment(table, maximize=True)]
    chosen = chosen[chosen >= 0]
    return chosen.tolist(), float(gains[chosen].sum())


def _is_clear(contact: Contact, pairs: Agreement, gains: Array, pair: int, total: float) -> bool:
    """Whether a new match is plain enough to be made."""
    if not FIRST_S <= contact.seen_s < PATIENCE_S:
        return contact.seen_s >= PATIENCE_S
    without = gains.copy()
    without[pair] = 0
    return total - _best(pairs, without)[1] >= MARGIN
