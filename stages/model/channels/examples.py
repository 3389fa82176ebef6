"""Training examples from clutter in several channels, with targets of any scattering matrix."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...features.extractor import Extractor, Features
from ...features.kernels.constants import SMALLEST_PEAK
from ...features.polarimetry.extractor import ChannelExtractor, ChannelValues, CleanWindow
from ...features.polarimetry.matrices import CHANNELS
from ...records.stream import Pol, Samples, Stream, each_channel
from ...simulator.scenario import ELEMENT
from ..examples import (
    Examples,
    Patch,
    make_examples,
    ship_echoes,
    ship_examples,
    with_training_targets,
)
from ..model import Model
from ..strong import is_strong
from .lead import CHANNEL_NAMES

Floats = NDArray[np.float32]
Complexes = NDArray[np.complex128]

# Shares of the targets whose polarisation is drawn as the sea's is; that stand about equally over
# the clutter of every channel; that stand very unequally; and that are absent from some.
KINDS = (0.25, 0.25, 0.3, 0.2)
EVEN_SPREAD_DB, UNEVEN_SPREAD_DB = 2.0, 8.0


def _covariance(window: Samples) -> Complexes:
    """Between the channels of a window (channels, pulses, cells)."""
    flat = np.nan_to_num(window[:, :: max(window.shape[1] // 64, 1)], posinf=0, neginf=0)
    flat = flat.reshape(len(window), -1).astype(np.complex128)
    return flat @ flat.conj().T / flat.shape[1]


def draw_scattering(
    channels: tuple[Pol, ...], sea: Complexes, count: int, rng: np.random.Generator
) -> Complexes:
    """(count, channels): each target's amplitude in each channel, over that channel's clutter.

    `sea` is the channels' correlation matrix. Channels are seldom calibrated, so it also gives the
    phase at which a target's VH stands to its HV.
    """
    elements = [ELEMENT[channel] for channel in channels]
    kind = rng.choice(len(KINDS), (count, 1), p=KINDS)
    spread_db = np.where(kind == 2, UNEVEN_SPREAD_DB, EVEN_SPREAD_DB)
    gains = 10 ** (spread_db * rng.standard_normal((count, 3)) / 20)
    gains = (gains * np.exp(2j * np.pi * rng.random((count, 3))))[:, elements]
    if "hv" in channels and "vh" in channels:
        hv, vh = channels.index("hv"), channels.index("vh")
        gains[:, vh] *= np.exp(1j * np.angle(sea[vh, hv]))
    rank = rng.random((count, len(channels)))
    absent = (kind == 3) & (rng.random(rank.shape) < 0.75) & (rank < rank.max(1, keepdims=True))
    powers, axes = np.linalg.eigh(sea)
    normal = rng.standard_normal((count, len(channels), 2)) @ np.array([1, 1j])
    like_the_sea = (normal * np.sqrt(powers.clip(0))) @ axes.T
    return np.where(kind == 0, like_the_sea, np.where(absent, 0, gains))


class OneChannelExamples:
    """Examples from patches (pulses, columns)."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor

    def features(self, samples: Samples) -> Features:
        return self._extractor(samples)

    def make(
        self, patches: Iterable[Patch], kind: str, rng: np.random.Generator, draws: int = 1
    ) -> Examples:
        return make_examples(patches, self._extractor, kind, rng, draws)

    def ship(self, patch: Patch, rng: np.random.Generator) -> Floats:
        return ship_examples(patch, self._extractor, rng)


class _Clutter(NamedTuple):
    """A patch, which channels are `in_use` in it, and the first of those as a patch of its own."""

    clean: CleanWindow
    features: Features
    in_use: NDArray[np.bool_]
    first: Patch


class ChannelExamples:
    """The same from patches (pulses, columns, channels), whose leading channels `model` picks.

    A channel that is dead or has only noise gets no targets.
    """

    def __init__(self, single: Extractor, channels: tuple[Pol, ...], model: Model) -> None:
        self._single = single
        self._channels: tuple[Pol, ...] = channels
        self._extractor = ChannelExtractor(single, channels)
        self._leading = partial(model.leading, window_s=single.settings.window / single.prf_hz)
        self._nothing = np.empty((0, len(single.settings.names) + len(CHANNEL_NAMES)), np.float32)

    def features(self, samples: Samples) -> Features:
        return self._leading(self._extractor(each_channel(samples)))

    def make(
        self, patches: Iterable[Patch], kind: str, rng: np.random.Generator, draws: int = 1
    ) -> Examples:
        clutter, targets = [self._nothing], [self._nothing]
        for patch in patches:
            sea = self._clutter(patch)
            usable = sea.features.live & ~is_strong(sea.features.values, self._single.settings)
            tested = np.flatnonzero(patch.clutter)[usable]
            if not (len(tested) and sea.in_use.any()):
                continue
            clutter.append(sea.features.values[usable])
            profile = sea.clean.profiles[sea.in_use.argmax()]
            for _ in range(draws):
                mixed = with_training_targets(sea.first, profile, tested, self._single, kind, rng)
                echoes = (mixed - sea.first.samples)[:, tested]
                window = sea.clean.window.copy()
                window[:, :, tested] += echoes * self._gains(sea, len(tested), rng).T[:, None]
                found = self._extractor.compare(window, tested, sea.clean, patch.barred)
                targets.append(self._leading(found).values)
        return Examples(np.concatenate(clutter), np.concatenate(targets))

    def ship(self, patch: Patch, rng: np.random.Generator) -> Floats:
        sea = self._clutter(patch)
        if not sea.in_use.any():
            return self._nothing
        hull, near, echo = ship_echoes(sea.first, self._single, rng)
        mixed = sea.clean.window.copy()
        mixed[:, :, near] += echo * self._gains(sea, 1, rng).T[:, None]
        with_ship = self._extractor.clean(mixed)
        found = self._leading(self._extractor.compare(mixed, hull, with_ship, patch.barred))
        return found.values[found.live]

    def _clutter(self, patch: Patch) -> _Clutter:
        clean, tested = (
            self._extractor.clean(each_channel(patch.samples)),
            np.flatnonzero(patch.clutter),
        )
        found = self._extractor.compare(clean.window, tested, clean, patch.barred)
        counts = ChannelValues.of(found.values).polarimetric[..., CHANNELS]
        in_use = 2 * np.count_nonzero(counts > 0, 0) > np.count_nonzero(found.live)
        first = patch._replace(samples=clean.window[in_use.argmax()])
        return _Clutter(clean, self._leading(found), in_use, first)

    def _gains(self, sea: _Clutter, count: int, rng: np.random.Generator) -> Samples:
        """(count, channels), by which an echo made for the first channel in use is multiplied.

        Each target then has that echo's SCR in its best channel.
        """
        covariance = _covariance(sea.clean.window[sea.in_use])
        level = np.sqrt(covariance.diagonal().real) + SMALLEST_PEAK
        channels: tuple[Pol, ...] = tuple(
            self._channels[at] for at in np.flatnonzero(sea.in_use).tolist()
        )
        drawn = draw_scattering(channels, covariance / np.outer(level, level), count, rng)
        gains = np.zeros((count, len(sea.in_use)), np.complex64)
        gains[:, sea.in_use] = drawn / np.abs(drawn).max(1, keepdims=True) * level / level[0]
        return gains


ExampleMaker = OneChannelExamples | ChannelExamples


def example_maker(extractor: Extractor, stream: Stream, model: Model | None) -> ExampleMaker:
    """For the patches of `stream`. With channels, it needs the `model` that is to be built on."""
    if not stream.channels:
        return OneChannelExamples(extractor)
    assert model is not None
    return ChannelExamples(extractor, stream.channels, model)
