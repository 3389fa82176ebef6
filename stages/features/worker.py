"""Blocks of pulses in; each window's features and retraining patch out."""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ..records.stream import Block, Samples, Stream, each_channel, first_channel
from ..records.window import Window
from .devices import Device, make_extractor
from .extractor import Extractor, Features
from .layout import Shard
from .patches import columns_of, patch_cells
from .polarimetry.checks import check_channels
from .polarimetry.extractor import ChannelExtractor
from .range_profile import profiled_pulses, range_profile
from .settings import FeatureSettings
from .signal_checks import (
    NOT_FINITE,
    SignalChecks,
    check_pieces,
    check_signal,
    is_finite,
    mended,
    probe_cells,
)
from .windowing import WindowSettings
from .windows import Windows

# A scan has windows of a few lengths, and each length has its own working memory.
KEPT_LENGTHS = 6
T = TypeVar("T")


class Described(NamedTuple):
    window: Window
    features: Features
    patch: Samples | None
    checks: SignalChecks

    @property
    def pulse(self) -> int:
        return self.window.pulse


class Coming(Protocol):
    """Features that may still be on their way from a GPU."""

    def done(self) -> bool: ...

    def result(self) -> Features: ...


class Begun(NamedTuple):
    window: Window
    features: Features | Coming
    patch: Samples | None
    checks: SignalChecks

    @property
    def is_done(self) -> bool:
        return isinstance(self.features, Features) or self.features.done()

    def finished(self) -> Described:
        """Waits for the features."""
        features = self.features if isinstance(self.features, Features) else self.features.result()
        return Described(self.window, features, self.patch, self.checks)


class InFlight(Generic[T]):
    """Blocks in their order, each as its windows and whatever its owner keeps with them."""

    def __init__(self) -> None:
        self._blocks: deque[tuple[T, list[Begun]]] = deque()

    def __len__(self) -> int:
        return len(self._blocks)

    def add(self, kept: T, windows: list[Begun]) -> None:
        self._blocks.append((kept, windows))

    def finished(self, *, wait: bool = False) -> Iterator[tuple[T, list[Described]]]:
        """The oldest blocks, as far as they are done, or with `wait` all of them."""
        while self._blocks and (wait or all(each.is_done for each in self._blocks[0][1])):
            kept, windows = self._blocks.popleft()
            yield kept, [each.finished() for each in windows]


def _extractor(
    settings: FeatureSettings, stream: Stream, device: Device
) -> Extractor | ChannelExtractor:
    single = make_extractor(settings, stream, device)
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
        self._tested = range(first - low, stop - low)
        self._is_plain = not (stream.channels or self._layout.group)
        self._suspect_until = 0
        self.range_profiles: list[NDArray[np.float32]] = []
        self._windows = Windows(settings.features.window, self._layout, stream.beam_deg)
        self._gpu_feed = self._feed_for(device)

    def _feed_for(self, device: Device) -> Any:
        """None unless the blocks can go to a GPU as they are."""
        if device != "cuda":
            return None
        from .gpu.extractor import GpuExtractor
        from .gpu.feed import GpuFeed

        longest, cells = self._settings.features.window, self._shard.high - self._shard.low
        extractor = self._extractor_for(longest)
        can_stream = isinstance(extractor, GpuExtractor) and extractor.can_stream(cells)
        return GpuFeed(longest) if can_stream else None

    def prepare(self) -> None:
        """Take the working memory now. Its first use is slow, and would delay a live window."""
        longest = self._settings.features.window
        extractor = self._extractor_for(longest)
        if isinstance(extractor, Extractor) and self._is_plain:
            blank = np.zeros((longest, self._shard.high - self._shard.low), np.complex64)
            extractor.prepare(blank, self._tested)

    def begin(self, block: Block, windows: Iterable[Window]) -> list[Begun]:
        """`block` holds the shard's cells `low` to `high`, and completes the `windows`.

        For a classifier, `range_profiles` then has each of its windows' range profile.
        """
        self.range_profiles = []
        if self._gpu_feed:
            self._gpu_feed.add(block)
        if not is_finite(block.samples):
            self._suspect_until = block.stop
        begun = []
        for window in self._windows.add(block, windows):
            is_plain = self._is_plain and window.pulse >= self._suspect_until
            begun.append(self._from_pieces(window) if is_plain else self._from_whole(window))
        return begun

    def _from_pieces(self, window: Window) -> Begun:
        """The window is never put together whole, which would take much time and memory."""
        extractor, pieces = self._extractor_for(window.pulses), self._windows.pieces(window)
        assert isinstance(extractor, Extractor)
        if self._gpu_feed:
            features = self._gpu_feed.start(extractor, window, self._tested)
        else:
            cut = partial(self._windows.cut, window)
            features = extractor.in_strips(cut, pieces[0].shape[1], self._tested)
        if self._keeps_profiles:
            rows = profiled_pulses(window.pulses)
            middle = self._windows.cut(Window(window.pulse + rows.start, len(rows)), self._own)
            self.range_profiles.append(range_profile(middle))
        checks = check_pieces(pieces, self._own, self._probes)
        return Begun(window, features, self._patch(window, pieces), checks)

    def _from_whole(self, window: Window) -> Begun:
        """For several channels, a swath that is set against its past, or samples to be mended."""
        samples, spoilt = self._windows.cut(window), None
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
        features = self._extractor_for(window.pulses)(signal, self._tested.start, self._tested.stop)
        return Begun(window, features, self._patch(window, [samples]), checks)

    def _patch(self, window: Window, pieces: list[Samples]) -> Samples | None:
        if not self._keeps_patches:
            return None
        low, first, stop, _ = self._shard
        longest, hop = self._settings.features.window, self._settings.hop_pulses
        kept = patch_cells(window.pulse, longest, hop, self._cells)
        if not (kept := range(max(kept.start, first), min(kept.stop, stop))):
            return None
        return np.concatenate([piece[:, columns_of(kept, self._layout, low)] for piece in pieces])
