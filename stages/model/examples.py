"""Training examples: the features of raw clutter, as it is and with targets added."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..features.extractor import Extractor
from ..records.stream import Samples
from .targets import draw_scr_db, echoes

# A target's SCR is taken against the mean power of this many cells either side.
SCR_CELLS = 16


class Patch(NamedTuple):
    """One window (pulses, columns) of neighbouring cells, and which columns are clutter.

    `barred` columns hold known targets, and are not even references.
    """

    samples: Samples
    clutter: NDArray[np.bool_]
    barred: NDArray[np.bool_] | None = None


class Examples(NamedTuple):
    """Features (windows, n) of clutter, and of that clutter with targets."""

    clutter: NDArray[np.float32]
    targets: NDArray[np.float32]


def clutter_columns(cells: NDArray[np.bool_], group: int) -> NDArray[np.bool_]:
    """A patch's `clutter`, from its cells'. Only the first column of each `group` is tested."""
    columns = np.zeros(len(cells) * (group or 1), bool)
    columns[:: group or 1] = cells
    return columns


def _local_amplitude(patch: Patch, tested: NDArray[np.int64], group: int) -> NDArray[np.float64]:
    """The RMS amplitude of the clutter around each tested column."""
    power = np.mean(np.abs(patch.samples) ** 2, 0, dtype=float)
    usable = np.isfinite(power) & (power > 0) & (patch.clutter | bool(group))
    sums = np.cumsum([np.r_[0, np.where(usable, power, 0)], np.r_[0, usable]], 1)
    low = tested if group else np.maximum(tested - SCR_CELLS, 0)
    high = np.minimum(tested + (group or SCR_CELLS + 1), len(power))
    total, count = sums[:, high] - sums[:, low]
    return np.sqrt(np.maximum(total, 0) / np.maximum(count, 1))


def with_targets(
    patch: Patch,
    tested: NDArray[np.int64],
    scr_db: float | NDArray[np.float64],
    kind: str,
    prf_hz: float,
    group: int,
    rng: np.random.Generator,
) -> Samples:
    """The patch's samples, with a simulated target in each tested column."""
    amplitude = _local_amplitude(patch, tested, group) * 10 ** (scr_db / 20)
    added = echoes(kind, amplitude, len(patch.samples), prf_hz, rng)
    if len(tested) == patch.samples.shape[1]:
        return patch.samples + added
    mixed = patch.samples.copy()
    mixed[:, tested] += added
    return mixed


def make_examples(
    patches: Iterable[Patch],
    extractor: Extractor,
    kind: str,
    rng: np.random.Generator,
    draws: int = 1,
) -> Examples:
    """Each clutter window once, and `draws` times with a target, against clean references."""
    empty = np.empty((0, len(extractor.settings.names)), np.float32)
    clutter, targets = [empty], [empty]
    for patch in patches:
        tested, clean = np.flatnonzero(patch.clutter), extractor.profile(patch.samples)
        found = extractor.compare(clean, tested, barred=patch.barred)
        tested = tested[found.live]
        if not len(tested):
            continue
        clutter.append(found.values[found.live])
        for _ in range(draws):
            scr_db, group = draw_scr_db(len(tested), rng), extractor.layout.group
            mixed = with_targets(patch, tested, scr_db, kind, extractor.prf_hz, group, rng)
            own = extractor.profile(mixed, slot=1)
            targets.append(extractor.compare(own, tested, clean, patch.barred).values)
    return Examples(np.concatenate(clutter), np.concatenate(targets))
