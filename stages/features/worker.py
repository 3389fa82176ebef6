"""Blocks of pulses in; each window's features and retraining patch out."""

from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..records.stream import Block, Samples, Stream, each_channel, first_channel
from ..records.window import Window
from .extractor import Device, Extractor, Features
from .layout import Shard
from .patches import columns_of, patch_cells
from .polarimetry.checks import check_channels
from .polarimetry.extractor import ChannelExtractor
from .range_profile import range_profile
from .settings import FeatureSettings
from .signal_checks import NOT_FINITE, SignalChecks, check_signal, is_finite, mended, probe_cells
from .windowing import WindowSettings
from .windows import Windows

# A scan has windows of a few lengths, and each length has its own working memory.
KEPT_LENGTHS = 6


class Described(NamedTuple):
    window: Window
    features: Features
    patch: Samples | None
    checks: SignalChecks

    @property
    def pulse(self) -> int:
        return self.window.pulse


def _extractor(
    settings: FeatureSettings, stream: Stream, device: Device
) -> Extractor | ChannelExtractor:
    single = Extractor(settings, stream, device)
    return ChannelExtractor(single, stream.channels) if stream.channels else single


class FeatureWorker:
    """Serves one shard of the range axis, by default all of it.

    `patches` keeps raw samples for retraining, and `range_profiles` profiles for a classifier.
    """

    def __init__(
        self,
        settings: WindowSettings,
        stream: Stream,
        device: Device = "cpu",
        shard: Shard | None = None,
        *,
        patches: bool = False,
        range_profiles: bool = False,
    ) -> None:
        self._settings = settings = settings.for_stream(stream)
        self._cells = stream.cells
        self._has_channels = bool(stream.channels)
        self._keeps_patches, self._keeps_profiles = patches, range_profiles
        self._shard = shard or Shard(0, 0, stream.cells, stream.cells)
        self._extractor_for = lru_cache(KEPT_LENGTHS)(
            lambda pulses: _extractor(replace(settings.features, window=pulses), stream, device)
        )
        self._layout = self._extractor_for(settings.features.window).layout
        low, first, stop, _ = self._shard
        probes, width = probe_cells(stream.cells), self._layout.group or 1
        self._probes = (probes[(probes >= first) & (probes < stop)] - low) * width
        self._own = slice((first - low) * width, (stop - low) * width, width)
        self._suspect_until = 0
        self.range_profiles: list[NDArray[np.float32]] = []
        self._windows = Windows(settings.features.window, self._layout, stream.beam_deg)

    def push(self, block: Block, windows: Iterable[Window]) -> Iterator[Described]:
        """`block` holds the shard's cells `low` to `high`, and completes the `windows`.

        For a classifier, `range_profiles` then has each of its windows' range profile.
        """
        low, first, stop, _ = self._shard
        self.range_profiles = []
        if not is_finite(block.samples):
            self._suspect_until = block.stop
        longest, hop = self._settings.features.window, self._settings.hop_pulses
        for window, samples in self._windows.push(block, windows):
            spoilt = None
            if window.pulse < self._suspect_until or self._layout.group:
                samples, spoilt = mended(samples)
            signal = each_channel(samples) if self._has_channels else samples
            check = check_channels if self._has_channels else check_signal
            checks = check(signal, self._own, self._probes)
            if spoilt is not None:
                own = spoilt[self._own]
                checks.flags[own.any(1) if self._has_channels else own] = NOT_FINITE
            if self._keeps_profiles:
                self.range_profiles.append(range_profile(first_channel(samples)[:, self._own]))
            patch = None
            if self._keeps_patches:
                kept = patch_cells(window.pulse, longest, hop, self._cells)
                if kept := range(max(kept.start, first), min(kept.stop, stop)):
                    patch = samples[:, columns_of(kept, self._layout, low)].copy()
            features = self._extractor_for(window.pulses)(signal, first - low, stop - low)
            yield Described(window, features, patch, checks)
