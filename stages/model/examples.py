"""Training examples: the features of raw clutter, as it is and with targets added."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..features.backends.interface import Profile
from ..features.bands import ASSUMED_GHZ
from ..features.extractor import Extractor
from ..records.stream import Samples
from .strong import is_strong
from .targets import draw_scr_db, echoes, hull_echoes

# A target's SCR is taken against the mean power of this many cells either side.
SCR_CELLS = 16
# This share of the targets has only the noise to beat, and is this far over it in one bin.
FAINT_SHARE, FAINT_DB = 0.25, (11.0, 22.0)
# A ship's power over the sea, that of its range sidelobes over itself, and the share of a patch
# that it may fill.
SHIP_DB, SIDELOBE_DB, SHIP_SHARE = (20.0, 60.0), (-50.0, -25.0), 0.3


class Patch(NamedTuple):
    """One window (pulses, columns) of neighbouring cells, and which columns are clutter.

    `barred` columns hold known targets, and are not even references.
    """

    samples: Samples
    clutter: NDArray[np.bool_]
    barred: NDArray[np.bool_] | None = None

    def columns(self, kept: slice) -> "Patch":
        barred = None if self.barred is None else self.barred[kept]
        return Patch(self.samples[:, kept], self.clutter[kept], barred)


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
    rf_ghz: float = ASSUMED_GHZ,
) -> Samples:
    """The patch's samples, with a simulated target in each tested column."""
    amplitude = _local_amplitude(patch, tested, group) * 10 ** (scr_db / 20)
    return _added(patch, tested, echoes(kind, amplitude, len(patch.samples), prf_hz, rng, rf_ghz))


def with_training_targets(
    patch: Patch,
    clean: Profile,
    tested: NDArray[np.int64],
    extractor: Extractor,
    kind: str,
    rng: np.random.Generator,
) -> Samples:
    """The same, at levels that are drawn around the limit of detection."""
    count, window = len(tested), len(patch.samples)
    amplitude = _local_amplitude(patch, tested, extractor.layout.group)
    amplitude *= 10 ** (draw_scr_db(count, rng) / 20)
    faint = None
    if kind == "riding" and extractor.settings.has_bank:
        faint = rng.random(count) < FAINT_SHARE
        over_noise = 10 ** (rng.uniform(*FAINT_DB, count) / 20)
        amplitude = np.where(faint, extractor.noise(clean, tested) * over_noise, amplitude)
    added = echoes(kind, amplitude, window, extractor.prf_hz, rng, extractor.rf_ghz, faint)
    return _added(patch, tested, added)


def _added(patch: Patch, tested: NDArray[np.int64], added: Samples) -> Samples:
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
        # A ship that was taken for sea must not be learnt as sea.
        usable = found.live & ~is_strong(found.values, extractor.settings)
        tested = tested[usable]
        if not len(tested):
            continue
        clutter.append(found.values[usable])
        for _ in range(draws):
            mixed = with_training_targets(patch, clean, tested, extractor, kind, rng)
            own = extractor.profile(mixed, slot=1)
            targets.append(extractor.compare(own, tested, clean, patch.barred).values)
    return Examples(np.concatenate(clutter), np.concatenate(targets))


class Ship(NamedTuple):
    """The columns of its `hull`, and its `echo` in those `near` enough to be their references."""

    hull: NDArray[np.int64]
    near: slice
    echo: NDArray[np.complexfloating]


def ship_echoes(patch: Patch, extractor: Extractor, rng: np.random.Generator) -> Ship:
    """One strong ship, in a patch that has clutter."""
    (window, columns), group = patch.samples.shape, extractor.layout.group
    clutter = np.flatnonzero(patch.clutter)
    length = 1 if group else rng.integers(1, max(SHIP_SHARE * columns, 2))
    length = min(length, extractor.layout.reach // 2)
    bow = rng.choice(clutter)
    hull = np.arange(bow, min(bow + length, columns))
    response = rng.standard_normal((len(hull), columns, 2)) @ [1, 1j] / 2**0.5
    response *= 0 if group else 10 ** (rng.uniform(*SIDELOBE_DB) / 20)
    response[np.arange(len(hull)), hull] = 1
    reach = columns if group else extractor.layout.reach
    near = slice(max(bow - reach, 0), hull[-1] + 1 + reach)
    sea = _local_amplitude(patch.columns(near), hull[:1] - near.start, group)
    response *= sea * 10 ** (rng.uniform(*SHIP_DB) / 20)
    body = hull_echoes(len(hull), window, extractor.prf_hz, extractor.rf_ghz, rng)
    return Ship(hull, near, body @ response[:, near])


def ship_examples(
    patch: Patch, extractor: Extractor, rng: np.random.Generator
) -> NDArray[np.float32]:
    """Features of the cells of one strong ship, whose references hold its own range sidelobes."""
    if not patch.clutter.any():
        return np.empty((0, len(extractor.settings.names)), np.float32)
    hull, near, echo = ship_echoes(patch, extractor, rng)
    patch = patch.columns(near)
    mixed = (patch.samples + echo).astype(np.complex64)
    found = extractor.compare(extractor.profile(mixed), hull - near.start, barred=patch.barred)
    return found.values[found.live]


def joined(parts: list[Examples]) -> Examples:
    return Examples(*map(np.concatenate, zip(*parts, strict=True)))
