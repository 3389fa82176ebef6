"""The range-time picture as rows of bytes, at three grains."""

import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.stream import Stream
from ..picture import strip_of

Shades = NDArray[np.uint8]
# A row has three planes. In the first two, 0 means that nothing was tested or heard.
SCORE, POWER, DETECTED = range(3)
# The score's byte is THRESHOLD at the threshold, and changes by PER_SCORE for each unit.
THRESHOLD, PER_SCORE = 159, 10.0
# The power's byte runs over these decibels about the swath's median.
POWER_DB = -12.0, 30.0
# The share of the way to each new median that the colours' level moves.
LEVEL_STEP = 0.05
LEVEL_CELLS = 256
# Pooled rows keep five bits of the score and the power, which compress far better than eight.
_ROUNDED = np.array([0, *(shade // 8 * 8 + 4 for shade in range(1, 256))], np.uint8)


class Grain(NamedTuple):
    """Rows of about `row_s`, with at most `bins` along the range."""

    table: str
    row_s: float
    bins: int


FINE = Grain("fine_rows", 0.2, 4096)
MEDIUM = Grain("medium_rows", 2.0, 512)
COARSE = Grain("coarse_rows", 60.0, 512)


class Axis(NamedTuple):
    """Where a row's cells lie. With no range axis, a place is a cell's number."""

    cells: int
    first_m: float | None
    spacing_m: float | None

    @classmethod
    def of(cls, header: Stream) -> "Axis":
        if header.range_m(0) is None:
            return cls(header.cells, None, None)
        return cls(header.cells, header.first_range_m, header.cell_spacing_m)

    def place(self, cell: float) -> float:
        return (self.first_m or 0.0) + cell * (self.spacing_m or 1.0)

    def cell(self, place: float) -> float:
        return (place - (self.first_m or 0.0)) / (self.spacing_m or 1.0)


class Row(NamedTuple):
    """`planes` is (3, bins). Its DETECTED plane is the share of `windows`, of 255, with one."""

    start: float
    stop: float
    windows: int
    axis: Axis
    planes: Shades

    def packed(self) -> bytes:
        packer = zlib.compressobj(1, strategy=zlib.Z_RLE)
        return packer.compress(self.planes.tobytes()) + packer.flush()


def unpacked(data: bytes) -> Shades:
    return np.frombuffer(zlib.decompress(data), np.uint8).reshape(3, -1)


class Level:
    """The median of what it is shown, followed slowly so that the colours keep their meaning."""

    def __init__(self) -> None:
        self._db: float | None = None

    def decibels(self, amplitude: NDArray[np.floating]) -> NDArray[np.floating]:
        """Over that median."""
        decibels = 20 * np.log10(np.fmin(np.fmax(amplitude, 1e-30), 1e30))
        step = max(amplitude.size // LEVEL_CELLS, 1) | 1
        if (heard := decibels.ravel()[::step][amplitude.ravel()[::step] > 0]).size:
            now = float(np.partition(heard, heard.size // 2)[heard.size // 2])
            self._db = now if self._db is None else self._db + LEVEL_STEP * (now - self._db)
        return decibels - (self._db or 0)


def as_shades(decibels: NDArray[np.floating], limits: tuple[float, float]) -> Shades:
    low, high = limits
    return ((decibels - low) * (254 / (high - low)) + 1).clip(1, 255).astype(np.uint8)


def planes_of(
    margins: NDArray[np.float32], amplitude: NDArray[np.float32] | None, level: Level
) -> Shades:
    """(windows, 3, bins), from arrays of (windows, bins). A margin is -inf where untested."""
    planes = np.zeros((len(margins), 3, margins.shape[1]), np.uint8)
    scores = (np.ceil(margins * PER_SCORE) + THRESHOLD).clip(1, 255)
    planes[:, SCORE] = np.where(margins > -np.inf, scores, 0)
    planes[:, DETECTED] = np.where(margins > 0, np.uint8(255), np.uint8(0))
    if amplitude is not None:
        planes[:, POWER] = np.where(
            amplitude > 0, as_shades(level.decibels(amplitude), POWER_DB), 0
        )
    return planes


def mean_planes(planes: Shades, windows: NDArray[np.floating]) -> Shades:
    """Of (rows, 3, bins), each of so many `windows`."""
    flat, weights = planes.reshape(len(planes), -1), windows.astype(np.float32)
    totals = (weights @ flat.astype(np.float32)).reshape(3, -1)
    counts = (weights @ (flat > 0).astype(np.float32)).reshape(3, -1)
    counts[DETECTED] = weights.sum()
    return as_planes(totals, counts)


def as_planes(totals: NDArray[np.float32], counts: NDArray[np.float32]) -> Shades:
    """Means are rounded up, so that one detection is never rounded away."""
    return np.ceil(totals / np.maximum(counts, 1) - 1e-3).clip(0, 255).astype(np.uint8)


class Pool:
    """Joins rows into those of one grain: the highest along the range, and the mean in time."""

    def __init__(self, grain: Grain) -> None:
        self.grain = grain
        self._rows: list[Row] = []

    def add(self, row: Row, window_s: float) -> list[Row]:
        """Returns the rows that are now complete. `window_s` is from one window to the next."""
        done = self.flush() if self._rows and not self._continues(row) else []
        self._rows.append(row)
        if sum(each.windows for each in self._rows) * window_s >= self.grain.row_s:
            done += self.flush()
        return done

    def flush(self) -> list[Row]:
        rows, self._rows = self._rows, []
        if not rows:
            return []
        if len(rows) == 1 and self.grain is FINE:
            return rows
        windows = np.array([row.windows for row in rows], np.float32)
        narrowed = strip_of(np.stack([row.planes for row in rows]), self.grain.bins)
        planes = mean_planes(narrowed, windows)
        if self.grain is not FINE:
            planes[:DETECTED] = _ROUNDED[planes[:DETECTED]]
        return [Row(rows[0].start, rows[-1].stop, int(windows.sum()), rows[0].axis, planes)]

    def _continues(self, row: Row) -> bool:
        first = self._rows[0]
        return row.axis == first.axis and 0 <= row.start - first.start < 1.5 * self.grain.row_s
