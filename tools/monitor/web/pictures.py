"""The console's pictures, as bytes that a browser only has to colour."""

import math
from collections import deque
from collections.abc import Iterable
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from ....pipeline.wire import Fields, Message
from ....stages.records.published import CellFeatures, CellPulses, DetailPart, Strip, TrackChip
from ....stages.records.results import TrackReport

# The range-time picture has this many rows, each of whole windows and at least this long.
ROWS, ROW_S = 240, 0.24
# A score's byte: 0 is untested, THRESHOLD is the threshold itself, and any more is a detection.
THRESHOLD, PER_SCORE = 200, 14.0
# Power's byte runs over these decibels about the swath's median.
POWER_DB = -12.0, 30.0
# The spectrogram: pulses in a column, columns a second, and decibels about its median.
DOPPLER_BINS, COLUMNS_PER_S, SPECTRUM_DB = 128, 16.0, (-5.0, 45.0)


def _decibels(amplitude: NDArray[Any]) -> NDArray[np.float64]:
    return 20 * np.log10(np.nan_to_num(amplitude.astype(float), posinf=0) + 1e-30)


def _as_bytes(decibels: NDArray[Any], limits: tuple[float, float]) -> NDArray[np.uint8]:
    return np.interp(decibels, limits, (1, 255)).astype(np.uint8)


class _Level:
    """The median of what it is shown, followed slowly so that the colours keep their meaning."""

    def __init__(self) -> None:
        self.db: float | None = None

    def below(self, amplitude: NDArray[Any]) -> NDArray[np.float64]:
        decibels = _decibels(amplitude)
        if (heard := decibels[amplitude > 0]).size:
            now = float(np.median(heard))
            self.db = now if self.db is None else self.db + 0.05 * (now - self.db)
        return decibels - (self.db or 0)


class Row(msgspec.Struct):
    """`tracks` holds each confirmed track's id and cell."""

    slot: int
    serial: int
    tracks: list[tuple[int, int]]
    score: memoryview
    power: memoryview


class Waterfall:
    """Rows of score and power. Each has a `serial`, which rises whenever it changes."""

    def __init__(self) -> None:
        self._rows: deque[Row] = deque(maxlen=ROWS)
        self._level, self.serial, self.row_s = _Level(), 0, ROW_S

    def add(self, strip: Message, hop: int, prf_hz: float, tracks: Iterable[TrackReport]) -> None:
        arrays = strip.arrays
        pulses = hop * math.ceil(ROW_S * prf_hz / hop)
        self.row_s = pulses / prf_hz
        margins = arrays["score"] - strip.read(Strip).threshold
        scores = np.ceil(margins * PER_SCORE).clip(1 - THRESHOLD, 255 - THRESHOLD) + THRESHOLD
        scores = np.where(np.isfinite(margins), scores, 0).astype(np.uint8)
        powers = np.zeros_like(scores)
        if (amplitude := arrays.get("amplitude")) is not None:
            powers = _as_bytes(self._level.below(amplitude), POWER_DB) * (amplitude > 0)
        marks = [(track.track, track.cell) for track in tracks if track.state == "confirmed"]
        for slot, score, power in zip(
            (arrays["pulse"] // pulses).tolist(), scores, powers, strict=True
        ):
            if self._rows and self._rows[-1].slot == slot:
                last = self._rows.pop()
                score, power = np.maximum(score, last.score), np.maximum(power, last.power)
            self.serial += 1
            self._rows.append(Row(slot, self.serial, marks, score.data, power.data))

    def since(self, serial: int) -> list[Row]:
        return [row for row in self._rows if row.serial > serial]


class CloseLook:
    """One browser's view of a cell, or of whichever cell a track is in."""

    def __init__(self, cell: int | None = None, track: int | None = None) -> None:
        self.cell, self.track = cell, track
        self._news: Fields = {}
        self._level, self._next = _Level(), 0
        self._samples = np.empty(0, np.complex64)  # from pulse `_next` on
        self._heard_cell: int | None = None
        self._chip_s: float | None = None

    @property
    def topics(self) -> set[str]:
        numbers = {"cell": self.cell, "track": self.track}
        return {f"{kind}/{number}/" for kind, number in numbers.items() if number is not None}

    def take(self, message: Message, prf_hz: float) -> None:
        body, arrays = message.body, message.arrays
        match msgspec.convert(body, DetailPart):
            case CellPulses(cell):
                if cell != self._heard_cell:  # two cells' samples must not share a column
                    self._heard_cell = cell
                    self._samples = self._samples[:0]
                self._add_pulses(message.pulse, arrays["samples"], prf_hz)
            case CellFeatures():
                profile = arrays["profile"]
                decibels = np.where(profile > 0, _Level().below(profile), np.nan)
                lists = {name: array.tolist() for name, array in arrays.items()}
                self._news["features"] = body | lists | {"profile": decibels.round(1).tolist()}
            case TrackChip(time_s=time_s) if time_s != self._chip_s:
                self._chip_s = time_s
                chip = arrays["chip"]
                self._news["chip"] = body | {"shape": chip.shape, "pixels": chip.tobytes()}

    def news(self) -> Fields:
        """What has changed since the last call."""
        news, self._news = self._news, {}
        return news | {"cell": self.cell, "track": self.track}

    def _add_pulses(self, pulse: int, samples: NDArray[np.complex64], prf_hz: float) -> None:
        hop = max(round(prf_hz / COLUMNS_PER_S), 1)
        if pulse > self._next + len(self._samples):
            self._next, self._samples = -(-pulse // hop) * hop, self._samples[:0]
        self._samples = np.append(self._samples, samples[self._next + len(self._samples) - pulse :])
        starts = np.arange(0, len(self._samples) - DOPPLER_BINS + 1, hop)
        if not len(starts):
            return
        slices = np.nan_to_num(
            self._samples[starts[:, None] + np.arange(DOPPLER_BINS)], posinf=0, neginf=0
        )
        spectra = np.fft.fftshift(np.fft.fft(slices * np.hanning(DOPPLER_BINS)), 1)
        shades = _as_bytes(self._level.below(np.abs(spectra)), SPECTRUM_DB)
        columns = zip(((self._next + starts) // hop).tolist(), map(bytes, shades), strict=True)
        self._news["columns"] = [*self._news.get("columns", ()), *columns][-512:]
        self._news["column_s"] = hop / prf_hz
        self._next, self._samples = (
            self._next + len(starts) * hop,
            self._samples[len(starts) * hop :],
        )
