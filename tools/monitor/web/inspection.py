"""A cell or a track that is being inspected live, as numbers that a browser only has to draw."""

import msgspec
import numpy as np
from numpy.typing import NDArray

from ....pipeline.wire import Fields, Message
from ....stages.publish.history.rows import Level, as_shades
from ....stages.records.feature_words import in_words
from ....stages.records.published import CellFeatures, CellPulses, DetailPart, TrackChip

# The spectrogram: pulses in a column, columns a second, and decibels about its median.
DOPPLER_BINS, COLUMNS_PER_S, SPECTRUM_DB = 128, 16.0, (-5.0, 45.0)
MAX_COLUMNS = 512
# A column's place in time, and a shade for each Doppler bin.
Column = tuple[int, bytes]


def column_pulses(prf_hz: float) -> int:
    return max(round(prf_hz / COLUMNS_PER_S), 1)


class Spectrogram:
    """Of one cell's pulses, which may come with repeats and gaps."""

    def __init__(self) -> None:
        self._level = Level()
        self._next = 0
        self._samples = np.empty(0, np.complex64)  # from pulse `_next` on

    def change_cell(self) -> None:
        """Two cells' samples must not share a column."""
        self._samples = self._samples[:0]

    def add(self, pulse: int, samples: NDArray[np.complex64], prf_hz: float) -> list[Column]:
        hop = column_pulses(prf_hz)
        if pulse > self._next + len(self._samples):
            self._next = -(-pulse // hop) * hop
            self._samples = self._samples[:0]
        self._samples = np.append(self._samples, samples[self._next + len(self._samples) - pulse :])
        starts = np.arange(0, len(self._samples) - DOPPLER_BINS + 1, hop)
        if not len(starts):
            return []
        slices = self._samples[starts[:, None] + np.arange(DOPPLER_BINS)]
        slices = np.nan_to_num(slices, posinf=0, neginf=0)
        spectra = np.fft.fftshift(np.fft.fft(slices * np.hanning(DOPPLER_BINS)), 1)
        shades = as_shades(self._level.decibels(np.abs(spectra)), SPECTRUM_DB)
        slots = ((self._next + starts) // hop).tolist()
        self._next += len(starts) * hop
        self._samples = self._samples[len(starts) * hop :]
        return list(zip(slots, map(bytes, shades), strict=True))


class Inspection:
    """One browser's view of a cell, or of whichever cell a track is in until it has `ended`."""

    def __init__(self, cell: int | None = None, track: int | None = None) -> None:
        self.cell, self.track = cell, track
        self.ended = False
        self._news: Fields = {}
        self._spectrogram = Spectrogram()
        self._heard_cell: int | None = None
        self._chip_s: float | None = None

    @property
    def topics(self) -> set[str]:
        numbers = {} if self.ended else {"cell": self.cell, "track": self.track}
        return {f"{kind}/{number}/" for kind, number in numbers.items() if number is not None}

    def take(self, message: Message, prf_hz: float) -> None:
        body, arrays = message.body, message.arrays
        match msgspec.convert(body, DetailPart):
            case CellPulses(cell):
                if cell != self._heard_cell:
                    self._heard_cell = cell
                    self._spectrogram.change_cell()
                if columns := self._spectrogram.add(message.pulse, arrays["samples"], prf_hz):
                    self._news["columns"] = [*self._news.get("columns", ()), *columns][
                        -MAX_COLUMNS:
                    ]
                    self._news["column_s"] = column_pulses(prf_hz) / prf_hz
            case CellFeatures(names=names):
                profile = arrays["profile"]
                decibels = np.where(profile > 0, Level().decibels(profile.astype(float)), np.nan)
                features = body | {name: array.tolist() for name, array in arrays.items()}
                features["profile"] = decibels.round(1).tolist()
                features["words"] = [in_words(name) for name in names]
                self._news["features"] = features
            case TrackChip(time_s=time_s) if time_s != self._chip_s:
                self._chip_s = time_s
                chip = arrays["chip"]
                self._news["chip"] = body | {"shape": chip.shape, "pixels": chip.tobytes()}

    def news(self) -> Fields:
        """What has changed since the last call."""
        news, self._news = self._news, {}
        return news | {"cell": self.cell, "track": self.track}
