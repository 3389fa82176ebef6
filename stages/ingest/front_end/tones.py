"""Removing the receiver's DC offset, mains hum and spurs, and naming them."""

import numpy as np
from numpy.typing import NDArray

from ...features.pulse_history import every
from ...records.stream import Samples
from .frames import (
    TINY,
    Complexes,
    Floats,
    columns,
    decibels,
    finite,
    hann,
    median,
    power,
)
from .tone import Tone
from .tone_search import ToneSearch

MAX_TONES = 48
# The search cannot tell tones apart that are closer than this.
SAME_TONE_HZ = 1.5
# What is left of a strong tone lies this near it, and this far under it.
RIPPLE_HZ, RIPPLE_LEVEL = 20.0, 300.0
# A tone is named once it has been removed for this many frames.
NAMED_FRAMES = 16
MAINS_HZ = (50, 60)
# The mains keeps within this share of its frequency.
MAINS_SHARE = 0.005
MAINS_HARMONICS = 20
LISTED_TONES = 4
# Where one cell has a tone this much more strongly than the others do, and this much more than
# they have sea, the others hold its range sidelobes.
SHIP_OVER_OTHERS = 30.0
SHIP_OVER_SEA = 10.0
# A frame is joined in strips of this many cells, which stay in the cache.
STRIP_CELLS = 1024


class Tones:
    """`subtract` from each piece of a frame, and then `learn` from what was left of it."""

    def __init__(self, cells: int, prf_hz: float, frame: int) -> None:
        self._cells, self._prf_hz, self._frame = cells, prf_hz, frame
        self._search = ToneSearch(cells, prf_hz, frame)
        self._window = hann(frame)
        # Most receivers have an offset, so that is tried at once.
        self._tones = [Tone(0.0, cells, prf_hz, frame)]
        self._expected: Samples | None = None
        self._sea_power = 0.0

    @property
    def removed(self) -> int:
        return sum(tone.proven for tone in self._tones)

    def subtract(self, samples: Samples, row: int, out: Samples) -> Samples:
        """Into `out`, if there is anything to remove. `row` is their place in the frame."""
        if self._expected is None:
            return samples
        cleaned = np.subtract(samples, self._expected[row : row + len(samples)], out=out)
        # Pulses that the radar filled with zeros never passed its receiver.
        for pulse in np.flatnonzero(samples[:, 0] == 0):
            if not samples[pulse].any():
                cleaned[pulse] = 0
        return cleaned

    def learn(self, received: list[Samples], cleaned: list[Samples]) -> None:
        """Take a whole frame, in pieces, as it came and as it left the front end."""
        found_hz = self._search.add(cleaned)
        if not self._tones and not found_hz:
            return
        self._sea_power = float(median(self._power_about_mean(cleaned)))
        for tone, left in zip(self._tones, self._measure(self._tones, cleaned), strict=True):
            tone.learn(left, self._sea_power)
        self._tones = [tone for tone in self._tones if not tone.lost]
        for frequency_hz in found_hz:
            self._try(frequency_hz, cleaned)
        self._expected = None
        if proven := [tone for tone in self._tones if tone.proven]:
            # A dead cell is left as it is, so that it is still seen to be dead.
            alive = _varies(received)
            phasors = np.array([tone.phasors() for tone in proven], np.complex64)
            amplitudes = np.array([tone.amplitudes * alive for tone in proven], np.complex64)
            self._expected = phasors.T @ amplitudes

    def findings(self) -> dict[str, str]:
        """What is being removed, by the name of its fault."""
        named = [tone for tone in self._tones if tone.removed_frames >= NAMED_FRAMES]
        offsets = [tone for tone in named if not tone.frequency_hz]
        others = [tone for tone in named if tone.frequency_hz]
        found = {}
        if offsets:
            found["dc_offset"] = f"the receiver has a DC offset, {self._level(offsets)}"
        mains_hz, hum = _mains_hum(others, self._prf_hz)
        if hum:
            found["hum"] = f"{mains_hz} Hz mains hum in all cells, {self._level(hum)}"
        if spurs := [tone for tone in others if tone not in hum]:
            listed = ", ".join(f"{tone.frequency_hz:+.0f}" for tone in spurs[:LISTED_TONES])
            listed += " and more" if len(spurs) > LISTED_TONES else ""
            found["spur"] = f"a spur in all cells at {listed} Hz, {self._level(spurs)}"
        return found

    def _level(self, tones: list[Tone]) -> str:
        total = sum(float(power(tone.amplitudes).mean()) for tone in tones)
        level_db = decibels(total / (self._sea_power + TINY))
        return f"at {level_db:+.0f} dB to the sea and noise; it is being removed"

    def _measure(self, tones: list[Tone], frame: list[Samples]) -> Complexes:
        """Each tone's amplitude in each cell, (tones, cells)."""
        filters = np.array([tone.phasors().conj() * self._window for tone in tones], np.complex64)
        filters, cells = filters.reshape(-1, self._frame), range(self._cells)
        strips = (cells[first : first + STRIP_CELLS] for first in cells[::STRIP_CELLS])
        amplitudes = np.hstack([filters @ columns(frame, strip) for strip in strips])
        return finite(amplitudes).astype(complex)

    def _power_about_mean(self, frame: list[Samples]) -> Floats:
        some = finite(columns(frame, range(self._cells), max(self._frame // 16, 1)))
        sizes = np.abs(some - some.mean(0))
        return np.einsum("pc,pc->c", sizes, sizes, dtype=float) / len(sizes)

    def _try(self, frequency_hz: float, frame: list[Samples]) -> None:
        for tone in self._tones:
            if _apart_hz(tone.frequency_hz, frequency_hz, self._prf_hz) < SAME_TONE_HZ:
                tone.extend_trial()
                return
        if len(self._tones) == MAX_TONES:
            return
        is_offset = abs(frequency_hz) < SAME_TONE_HZ / 2
        tone = Tone(0.0 if is_offset else frequency_hz, self._cells, self._prf_hz, self._frame)
        powers = power(self._measure([tone], frame)[0])
        if self._is_ripple(frequency_hz, float(median(powers))):
            return
        ship_level = max(SHIP_OVER_OTHERS * median(powers), SHIP_OVER_SEA * self._sea_power)
        if is_offset or powers.max() < ship_level:
            self._tones.append(tone)

    def _is_ripple(self, frequency_hz: float, level: float) -> bool:
        return any(
            _apart_hz(tone.frequency_hz, frequency_hz, self._prf_hz) < RIPPLE_HZ
            and power(tone.amplitudes).mean() > RIPPLE_LEVEL * level
            for tone in self._tones
        )


def _varies(pieces: list[Samples]) -> NDArray[np.bool_]:
    return np.any([(rows != pieces[0][0]).any(0) for rows in every(pieces, 4)], axis=0)


def _apart_hz(first_hz: float, second_hz: float, prf_hz: float) -> float:
    return abs((first_hz - second_hz + prf_hz / 2) % prf_hz - prf_hz / 2)


def _mains_hum(tones: list[Tone], prf_hz: float) -> tuple[int, list[Tone]]:
    """The mains frequency whose low harmonics, folded by the PRF, best explain these tones."""

    def harmonic(tone: Tone, mains_hz: int) -> int | None:
        for number in range(1, MAINS_HARMONICS + 1):
            line_hz = number * mains_hz
            apart_hz = min(_apart_hz(tone.frequency_hz, sign * line_hz, prf_hz) for sign in (1, -1))
            if apart_hz < min(MAINS_SHARE * line_hz + 0.25, SAME_TONE_HZ):
                return number
        return None

    numbers = {mains_hz: [harmonic(tone, mains_hz) for tone in tones] for mains_hz in MAINS_HZ}
    mains_hz = max(MAINS_HZ, key=lambda each: sum(1 / n for n in numbers[each] if n))
    hum = [tone for tone, number in zip(tones, numbers[mains_hz], strict=True) if number]
    # One high harmonic by itself is more likely a spur.
    is_hum = len(hum) > 1 or any(number in (1, 2, 3) for number in numbers[mains_hz])
    return mains_hz, hum if is_hum else []
