"""Joining windows into periods. A scan is one period, however often its antenna steps."""

from msgspec.structs import replace

from ...records.stream import Stream, degrees_apart
from .clock import Clock
from .entries import Conditions, Period

SHORTEST_ROW_S = 1e-3
# An antenna that has kept its bearing for this long is staring, and its next turn is no scan.
STARE_S = 30.0
# It may take this long to reach its next bearing. A longer wait for a window is a blind span.
SLEW_S = 10.0
# It has turned once it has moved by half its beam, or by this.
TURN_DEG = 1.0


class Periods:
    """`changed` holds each period under its first pulse, until it is taken."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.changed: dict[int, Period] = {}
        self.latest: Period | None = None
        self.scanning = False
        self._number = 0
        self._pulse = self._next_pulse = -1
        self._pulses_lost = False
        self._window_deg: float | None = None
        # The bearing that the antenna last turned to, and the pulse and time at which it did.
        self._bearing_deg: float | None = None
        self._turn = 0, 0.0

    def note_loss(self) -> None:
        """Pulses are missing, so the next wait for a window is not the antenna's doing."""
        self._pulses_lost = True

    def extend(
        self, conditions: Conditions, pulse: int, hop: int, bearing_deg: float | None
    ) -> tuple[float, float]:
        """Returns when the window at `pulse` starts, and when the next one will."""
        header, period = conditions.header, self.latest
        has_turned = self._has_turned(header, bearing_deg)
        if period and not self._follows(period, header, pulse, bearing_deg):
            period = None
        if pulse > self._next_pulse:
            self._pulses_lost = False
        # The machine's clock may have moved a little since the last window, but they still meet.
        start = period.stop if period else self._clock.at(header.time_s(pulse))
        stop = max(
            self._clock.at(header.time_s(pulse) + hop / header.prf_hz), start + SHORTEST_ROW_S
        )
        has_stared = pulse - self._turn[0] >= STARE_S * header.prf_hz
        if self.scanning and has_stared and not has_turned and bearing_deg is not None:
            self.scanning = False
            period = period and self._settle(period, *self._turn)
        elif has_turned and not (self.scanning or has_stared):
            self.scanning = True
            if period:
                period.conditions = _pointed(period.conditions, None, scanning=True)
                self.changed[self._number] = period
        if has_turned or self.latest is None:
            self._turn = pulse, start
        bearing = None if self.scanning else self._bearing_deg
        conditions = _pointed(conditions, bearing, self.scanning)
        if period is None or period.conditions != conditions:
            period, self._number = Period(0, start, stop, conditions), pulse
        period.stop = stop
        self.latest = self.changed[self._number] = period
        self._pulse, self._next_pulse, self._window_deg = pulse, pulse + hop, bearing_deg
        return start, stop

    def _has_turned(self, header: Stream, bearing_deg: float | None) -> bool:
        before = self._bearing_deg
        if bearing_deg is None:
            self._bearing_deg = None if header.bearing_deg is None else before
            return False
        if before is None or degrees_apart(before, bearing_deg) > min(
            header.beam_deg / 2, TURN_DEG
        ):
            self._bearing_deg = bearing_deg
            return before is not None
        return False

    def _follows(self, period: Period, header: Stream, pulse: int, bearing: float | None) -> bool:
        earlier = period.conditions.header
        if replace(header, bearing_deg=earlier.bearing_deg) != earlier:
            return False
        if self._pulse < pulse <= self._next_pulse:
            return True
        may_slew = (self.scanning or bearing != self._window_deg) and not self._pulses_lost
        return may_slew and 0 < pulse - self._next_pulse <= SLEW_S * header.prf_hz

    def _settle(self, period: Period, pulse: int, at: float) -> Period:
        """The antenna has stared since it last turned, at that pulse and time."""
        staring = _pointed(period.conditions, self._bearing_deg, scanning=False)
        if at <= period.start:
            period.conditions = staring
            self.changed[self._number] = period
            return period
        self.changed[self._number] = replace(period, stop=at)
        self._number = pulse
        self.changed[pulse] = Period(0, at, period.stop, staring)
        return self.changed[pulse]


def _pointed(conditions: Conditions, bearing_deg: float | None, scanning: bool) -> Conditions:
    if (conditions.header.bearing_deg, conditions.scanning) == (bearing_deg, scanning):
        return conditions
    header = replace(conditions.header, bearing_deg=bearing_deg)
    return replace(conditions, header=header, scanning=scanning)
