"""Signs of a sick signal in one window, read from each cell's own samples."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..numerics.jit import kernel, read_only
from ..records.stream import Samples
from .pulse_history import every

NOT_FINITE, CLIPPED, CONSTANT = 1, 2, 4
# What is common to the whole swath is read from this many cells, spread evenly.
PROBES = 32
# A probe's row: its mean power in each of SEGMENTS parts of the window, then these.
SEGMENTS = 16
ZEROS, COHERENCE, PROBE_COLUMNS = range(SEGMENTS, SEGMENTS + 3)
# Up to this share of a cell's window may be NaN or infinite, and is then taken as zero.
MENDED_SHARE = 1 / 8
# A cell clips if, of CLIP_PULSES spread over the window, this many values lie at its very peak,
# besides the peaks themselves.
CLIP_PULSES, CLIP_COUNT, CLIP_LEVEL = 64, 6, 0.9995
# A signal of a few counts has such ties too, but never moves by so small a share of its peak.
FINE = 0.002, 0.03


class SignalChecks(NamedTuple):
    """`flags` for each cell, and a row of `probes` for each of `probe_cells`."""

    flags: NDArray[np.uint8]
    probes: NDArray[np.float32]


def probe_cells(cells: int) -> NDArray[np.int64]:
    count = min(PROBES, cells)
    return (2 * np.arange(count) + 1) * cells // (2 * count)


def is_finite(samples: Samples) -> bool:
    """Quick, and wrong only in taking enormous samples for infinite."""
    rows = samples.reshape(len(samples), -1)
    with np.errstate(all="ignore"):
        return bool(np.isfinite(np.vecdot(rows, rows).sum()))


def mended(window: Samples) -> tuple[Samples, NDArray[np.bool_]]:
    """A copy with its stray NaN and infinities zeroed, and the columns that had any."""
    bad = ~np.isfinite(window)
    counts = bad.sum(0)
    return np.where(bad & (counts <= MENDED_SHARE * len(window)), 0, window), counts > 0


@kernel
def _flags(parts: NDArray[np.float32]) -> NDArray[np.uint8]:
    """`parts` is (pulses, 2 cells): I and Q side by side."""
    stride = max(len(parts) // CLIP_PULSES, 1)
    peak, count = np.zeros(parts.shape[1], np.float32), np.zeros(parts.shape[1], np.int32)
    for pulse in range(0, len(parts), stride):
        for part in range(len(peak)):
            peak[part] = max(peak[part], abs(parts[pulse, part]))
    fine = np.zeros(len(peak), np.int32)
    for pulse in range(0, len(parts), stride):
        row, before = parts[pulse], parts[max(pulse - stride, 0)]
        for part in range(len(peak)):
            step, top = abs(row[part] - before[part]), peak[part]
            count[part] += abs(row[part]) >= np.float32(CLIP_LEVEL) * top
            fine[part] += (step > np.float32(FINE[0]) * top) & (step < np.float32(FINE[1]) * top)
    flags, rows = np.zeros(len(peak) // 2, np.uint8), -(-len(parts) // stride)
    for cell in range(len(flags)):
        i, q = 2 * cell, 2 * cell + 1
        tied = count[i] * (fine[i] > 0) + count[q] * (fine[q] > 0)
        constant = count[i] + count[q] == 2 * rows
        flags[cell] = CONSTANT if constant else CLIPPED * (tied >= CLIP_COUNT + 2)
    return flags


@kernel
def _probe(window: Samples, columns: NDArray[np.int64]) -> NDArray[np.float32]:
    """ZEROS is a checksum of where the zeros lie, and COHERENCE is from one pulse to the next."""
    rows, pulses = np.zeros((len(columns), PROBE_COLUMNS), np.float32), len(window)
    for index, column in enumerate(columns):
        total, lagged, before, zeros = 1e-300, 0j, 0j, 0
        for segment in range(SEGMENTS):
            first, stop, energy = (
                segment * pulses // SEGMENTS,
                (segment + 1) * pulses // SEGMENTS,
                0.0,
            )
            for pulse in range(first, stop):
                value = np.complex128(window[pulse, column])
                energy += value.real**2 + value.imag**2
                lagged, before = lagged + value * before.conjugate(), value
                zeros += (pulse + 1) * (value == 0)
            rows[index, segment] = 10 * np.log10(energy / (stop - first) + 1e-300)
            total += energy
        rows[index, ZEROS], rows[index, COHERENCE] = zeros, abs(lagged) / total
    return rows


def check_signal(window: Samples, own: slice, probes: NDArray[np.int64]) -> SignalChecks:
    """Of the columns `own` and `probes` of a window (pulses, columns). Power is in decibels."""
    window = read_only(window)
    return SignalChecks(_flags(window.view(np.float32))[own].copy(), _probe(window, probes))


def check_pieces(pieces: list[Samples], own: slice, probes: NDArray[np.int64]) -> SignalChecks:
    """As `check_signal` of consecutive pieces joined, but it copies only the samples it reads."""
    stride = max(sum(map(len, pieces)) // CLIP_PULSES, 1)
    rows = read_only(np.concatenate(list(every(pieces, stride))))
    probed = read_only(np.concatenate([piece[:, probes] for piece in pieces]))
    flags = _flags(rows.view(np.float32))[own].copy()
    return SignalChecks(flags, _probe(probed, np.arange(len(probes))))
