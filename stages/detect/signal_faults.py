"""What is wrong with the signal itself, judged over the whole swath."""

import math
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..features.layout import FEW_CELLS
from ..features.signal_checks import (
    CLIPPED,
    COHERENCE,
    CONSTANT,
    NOT_FINITE,
    SEGMENTS,
    ZEROS,
    SignalChecks,
)
from ..ingest.antenna.planner import too_fast_words
from ..numerics.jit import kernel
from ..records.events import AnyEvent, SignalFault, SignalRestored
from ..records.stream import FrontEndNote, Stream
from ..records.window import Window

Mask = NDArray[np.bool_]
# What is wrong, in words; or the words to go before a list of cells, and those cells.
Finding = str | tuple[str, Mask]

# A fault is over when it has not been seen for this long.
CLEAR_S = 10.0
# No sea moves most cells' power this much at once. A jump that lasts BURST_S is a step in gain.
JUMP_DB, BURST_S = 4.5, 3.0
# Noise has no memory from pulse to pulse: its coherence is under this over the root of the window.
NOISE_COHERENCE, NOISE_S = 2.2, 3.0
# A disturbed window floods if this many cells pass anew, and this many times the set rate more.
# A cell passes anew until it has done so in about three windows running.
FLOOD_CELLS, FLOOD_FACTOR, HABIT_GAIN, HABIT = 2, 10, 0.15, 0.35
LISTED_RUNS = 6
# More than any block has. They pile up only while no window is completed.
MAX_NOTES = 1 << 16
# While the front end cleans, it sends a note more often than this.
NOTE_S = 3.0
# The front end removes these from every bearing, once it has found them.
MENDED_FAULTS = {"dc_offset", "hum", "spur", "leakage"}
# A model must not learn from a window with any of these.
_UNTYPICAL = {"zero_pulses", "interference", "gain_step", "noise_only"}


def _listed(cells: Mask) -> str:
    edges = np.flatnonzero(np.diff(cells, prepend=False, append=False)).reshape(-1, 2).tolist()
    runs = [f"{a}-{b - 1}" if b > a + 1 else str(a) for a, b in edges]
    names = ", ".join(runs[:LISTED_RUNS])
    if len(runs) > LISTED_RUNS:
        names += " and others"
    return f"cells {names}" if cells.sum() > 1 else f"cell {names}"


@kernel
def _in_common(probes: NDArray[np.float32], noise: float) -> tuple[NDArray, bool, bool]:
    """The jump in decibels into each segment that three probes in four share; whether as many have
    zeros in the same pulses; and whether all but a few hold only noise."""
    count, jumps = len(probes), np.zeros(SEGMENTS)
    for segment in range(1, SEGMENTS):
        change, rose, fell = 0.0, 0, 0
        for probe in probes:
            step = probe[segment] - probe[segment - 1]
            rose, fell = rose + (step > JUMP_DB / 2), fell + (step < -JUMP_DB / 2)
            change += step if np.isfinite(step) else 0
        if 4 * max(rose, fell) >= 3 * count and abs(change) > JUMP_DB * count:
            jumps[segment] = change / count
    alike = incoherent = 0
    for probe in probes:
        incoherent += probe[COHERENCE] < noise
        if probe[ZEROS]:
            same = 0
            for other in probes:
                same += other[ZEROS] == probe[ZEROS]
            alike = max(alike, same)
    return jumps, 4 * alike >= 3 * count, 10 * incoherent >= 9 * count


class SignalFaults:
    """After each `observe`, `disturbed` and `untypical` describe that window.

    In a scan, `revisit_s` is how long a fault on one bearing may go unseen.
    """

    def __init__(self, cells: int, window: int, hop: int, prf_hz: float) -> None:
        self._wide = cells >= FEW_CELLS
        self._step_s = hop / prf_hz
        self.revisit_s = 0.0
        self.faults: dict[str, str] = {}
        self._seen_s: dict[str, float] = {}
        self._jumped_s: float | None = None
        self._read_s, self._shift_db, self._noise_s = -math.inf, 0.0, 0.0
        self.disturbed = self.untypical = False
        self._habit = np.zeros(cells, np.float32)
        self._window, self._prf_hz = window, prf_hz
        self._notes: deque[FrontEndNote] = deque(maxlen=MAX_NOTES)
        self._too_fast: deque[int] = deque()
        self._adjusted_pulse = -1
        self._from_front_end: dict[str, Finding] = {}
        self._last_note: FrontEndNote | None = None

    @property
    def _window_s(self) -> float:
        return self._window / self._prf_hz

    def hear(self, notes: list[FrontEndNote], too_fast: Sequence[int] = ()) -> None:
        """Each takes effect with the first window that reaches its pulse."""
        self._notes += notes
        self._too_fast += too_fast

    def too_fast_until(self, pulse: float, stream: Stream) -> list[AnyEvent]:
        """The events of an antenna that has turned too fast for any window, up to `pulse`."""
        events: list[AnyEvent] = []
        while self._too_fast and self._too_fast[0] <= pulse:
            then = self._too_fast.popleft()
            found = self.report(stream.time_s(then), "antenna_turning", too_fast_words(stream))
            events += [event.at(then, stream) for event in found]
        return events

    def shadowed(self, window: Window) -> Mask:
        """Take up the notes for a window, before it is observed.

        Returns the cells that hold range sidelobes or leakage, and cannot be tested.
        """
        self._window, stop = window.pulses, window.stop
        while self._notes and self._notes[0].pulse < stop:
            note = self._last_note = self._notes.popleft()
            self._from_front_end |= note.faults
            if self.revisit_s:  # in a known scan, echoes flash past as the antenna slews
                self._from_front_end.pop("antenna_turning", None)
            if note.adjusted:
                self._adjusted_pulse = note.pulse
        if self._last_note and stop - self._last_note.pulse > NOTE_S * self._prf_hz:
            self._last_note = None
        cells = np.zeros(len(self._habit), bool)
        if self._last_note:
            cells[self._last_note.shadowed] = True
        return cells

    def observe(
        self, time_s: float, checks: SignalChecks, live: Mask, steady: Mask
    ) -> list[AnyEvent]:
        """Returns the events: a fault's start, and its end."""
        pulse = round(time_s * self._prf_hz)
        found, self._from_front_end = self._from_front_end, {}
        self.disturbed = self.untypical = False
        if self._wide:
            jumps, zeros, noise = _in_common(
                checks.probes, NOISE_COHERENCE / math.sqrt(self._window)
            )
            noise = noise and live.any() and not jumps.any()
            self._noise_s = self._noise_s + self._step_s if noise else 0.0
            if pulse <= self._adjusted_pulse:
                # A step in level here is the front end's doing.
                self._jumped_s, self._shift_db = None, 0.0
                self.disturbed = bool(jumps.any())
            elif not zeros:
                found |= self._follow_level(time_s, jumps)
            elif 2 * np.count_nonzero(checks.flags & NOT_FINITE) < len(live):
                found["zero_pulses"] = "some pulses are zero in every cell"
            if self._noise_s > NOISE_S + self.revisit_s:
                found["noise_only"] = "no cell shows any sea: is the transmitter on?"
            self.disturbed |= zeros
            self.untypical = self.disturbed or noise or not _UNTYPICAL.isdisjoint(found)
        flags = self._with_clipping_as_received(checks.flags)
        if flags.any() or not live.all():
            found |= self._of_cells(flags, live, "zero_pulses" in found)
        if steady.any():
            found["steady_echo"] = "a steady echo, such as land, in", steady
        return self._update(time_s, found) if found or self.faults else []

    def report(self, time_s: float, fault: str, reason: str) -> list[AnyEvent]:
        """Take a fault that was seen in some other way. Returns the events."""
        return self._update(time_s, {fault: reason})

    def floods(self, alarms: Mask, tracked: Mask, pfa: float) -> bool:
        """Whether this window's `alarms` are the disturbance's doing, and not targets'."""
        anew = self.disturbed and np.count_nonzero(alarms & ~tracked & (self._habit < HABIT))
        self._habit += np.float32(HABIT_GAIN) * (alarms - self._habit)
        return bool(anew > FLOOD_CELLS + FLOOD_FACTOR * pfa * len(alarms))

    def _with_clipping_as_received(self, flags: NDArray[np.uint8]) -> NDArray[np.uint8]:
        note = self._last_note
        if note is None or note.clipped is None:
            return flags
        flags = flags & ~np.uint8(CLIPPED)
        flags[note.clipped] |= CLIPPED
        return flags

    def _of_cells(self, flags: NDArray[np.uint8], live: Mask, zeros: bool) -> dict[str, Finding]:
        not_finite, clipped = flags & NOT_FINITE > 0, (flags & CLIPPED > 0) & live
        # With few cells, each is untested until it has a past to be compared with.
        dead = ~live & ~not_finite & (self._wide | (flags & CONSTANT > 0))
        kinds = {
            "not_finite": ("NaN or infinite samples in", not_finite),
            "dead_cells": ("no signal, or a constant, in", dead & (not zeros or live.any())),
            "clipping": ("the receiver clips in", clipped),
        }
        self.untypical |= 4 * np.count_nonzero(clipped) > len(live)
        return {kind: each for kind, each in kinds.items() if each[1].any()}

    def _follow_level(self, time_s: float, jumps: NDArray) -> dict[str, str]:
        found = {}
        for segment in np.flatnonzero(jumps).tolist():
            self.disturbed, at_s = True, time_s + self._window_s * segment / SEGMENTS
            if at_s > self._read_s:  # overlapping windows show each jump again
                self._shift_db += float(jumps[segment])
                if self._jumped_s is None:
                    self._jumped_s = at_s
                elif abs(self._shift_db) < max(JUMP_DB, abs(jumps[segment]) / 2):
                    found["interference"] = "bursts of power in all cells at once"
                    self._jumped_s, self._shift_db = None, 0.0
        self._read_s = time_s + self._window_s * (SEGMENTS - 0.5) / SEGMENTS
        if self._jumped_s is not None:
            self.disturbed = True
            if time_s - self._jumped_s > BURST_S:
                found["gain_step"] = f"all cells' power stepped by {self._shift_db:+.0f} dB"
                self._jumped_s, self._shift_db = None, 0.0
        return found

    def _update(self, time_s: float, found: dict[str, Finding]) -> list[AnyEvent]:
        events: list[AnyEvent] = []
        for fault, what in found.items():
            self._seen_s[fault] = time_s
            # A list of cells is put into words only once a second.
            new_second = int(time_s) != int(time_s - self._step_s)
            if fault not in self.faults or new_second or isinstance(what, str):
                reason = what if isinstance(what, str) else f"{what[0]} {_listed(what[1])}"
                if fault not in self.faults:
                    events.append(SignalFault(reason=reason, fault=fault))
                self.faults[fault] = reason
        for fault in [
            each for each in self.faults if time_s - self._seen_s[each] > CLEAR_S + self.revisit_s
        ]:
            reason = f"over: {self.faults.pop(fault)}"
            events.append(SignalRestored(reason=reason, fault=fault))
        return events
