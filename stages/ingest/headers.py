"""The header that each pulse of a recording has."""

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from ..records.stream import Facts, Stream, degrees_apart
from ..records.window import Turn

_PULSE = itemgetter(0)


class HeaderChange(NamedTuple):
    """From `pulse` on, counted from the file's first, these fields of `Stream` have new values."""

    pulse: int
    facts: Facts


def leaves_beam(
    first_deg: float | None, changes: Iterable[HeaderChange], pulses: range, stream: Stream
) -> bool:
    """Whether a file's own bearing, which starts at `first_deg`, turns during those `pulses`."""
    for pulse, facts in changes:
        if pulse >= pulses.stop or (now_deg := facts.get("bearing_deg")) is None:
            continue
        if pulse <= pulses.start or first_deg is None:
            first_deg = now_deg
        elif degrees_apart(first_deg, now_deg) > stream.beam_deg / 2:
            return True
    return False


class Headers:
    """Built in pulse order. A scan has many turns, so those are kept apart from other changes."""

    def __init__(self, origin: int, first: Stream) -> None:
        self._headers = [(origin, first)]
        self._turns: list[Turn] = []
        self._bearing_deg = first.bearing_deg

    def turn(self, pulse: int, bearing_deg: float | None) -> None:
        if bearing_deg is not None and bearing_deg != self._bearing_deg:
            self._turns.append(Turn(pulse, bearing_deg))
        self._bearing_deg = bearing_deg

    def change(self, pulse: int, said: Stream) -> None:
        """What differs only by a reading's jitter is no change."""
        since, latest = self._headers[-1]
        self.turn(pulse, said.bearing_deg)
        header = latest.followed_by(said)
        if pulse == since:
            self._headers[-1] = pulse, said
        elif latest.moves_to(header) or header.turned(latest.bearing_deg) != latest:
            self._headers.append((pulse, header))

    def at(self, pulse: int) -> Stream:
        _, header = self._headers[max(bisect_right(self._headers, pulse, key=_PULSE) - 1, 0)]
        turned = bisect_right(self._turns, pulse, key=_PULSE)
        if not turned or header.bearing_deg is None:
            return header
        return header.turned(self._turns[turned - 1].bearing_deg)

    def turns_in(self, pulses: range) -> list[Turn]:
        """Those after the first of the `pulses`."""
        return self._turns[_within(self._turns, pulses)]

    def split(self, pulses: range) -> list[range]:
        """Wherever anything but the bearing changes."""
        changes = map(_PULSE, self._headers[_within(self._headers, pulses)])
        return [range(*ends) for ends in pairwise([pulses.start, *changes, pulses.stop])]


def _within(changes: list[Turn] | list[tuple[int, Stream]], pulses: range) -> slice:
    first, last = pulses.start, pulses.stop - 1
    return slice(bisect_right(changes, first, key=_PULSE), bisect_right(changes, last, key=_PULSE))
