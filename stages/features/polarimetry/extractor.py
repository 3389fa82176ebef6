"""Features of one window of several channels."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...records.stream import POLS, Pol, Samples
from ..backends.interface import Profile
from ..extractor import Extractor, Features, join
from ..kernels.references import CLEAN, DEAD, choose_references
from ..layout import shards
from .cross_spectra import CrossSpectra, CrossSpectrometer
from .matrices import POLARIMETRIC_NAMES, polarimetric_features

Mask = NDArray[np.bool_]
Columns = NDArray[np.int64]

# A covariance is taken over this many references. The guard gives way to find the least.
REFERENCES, LEAST_REFERENCES = 12, 4
# Cross-spectra are held for this many cells at a time, unless the references reach further.
WIDEST = 1024
ECHO_COLUMNS = 3


class ChannelValues(NamedTuple):
    """The parts of `Features.values` (cells, channels, n), for a window of several channels."""

    single: NDArray[np.float32]
    echo: NDArray[np.float32]
    polarimetric: NDArray[np.float32]

    @classmethod
    def of(cls, values: NDArray[np.float32]) -> "ChannelValues":
        last = values.shape[-1] - len(POLARIMETRIC_NAMES)
        return cls(*np.split(values, [last - ECHO_COLUMNS, last], -1))


class CleanWindow(NamedTuple):
    """A window with nothing added, to which training sets the same window with targets."""

    window: Samples
    profiles: list[Profile]
    spectra: CrossSpectra


class ChannelExtractor:
    """Each channel's own features and echo, followed by the polarimetry of its line.

    Windows are (channels, pulses, cells). The `echo` that it returns is the first live channel's.
    """

    def __init__(self, single: Extractor, channels: tuple[Pol, ...]) -> None:
        self.single, self.layout = single, single.layout
        self._pols = np.array([POLS.index(channel) for channel in channels])
        self._spectrometer = CrossSpectrometer(single.settings.window)

    def __call__(self, window: Samples, first: int = 0, stop: int | None = None) -> Features:
        layout, columns = self.layout, window.shape[2]
        stop = int(columns if stop is None else stop)
        found = [self.single(channel, first, stop) for channel in window]
        if layout.group:
            return self._with_polarimetry(found, window, layout.tested(columns))
        parts, pieces = [], -(-(stop - first) // max(WIDEST, 4 * layout.reach))
        for low, start, end, high in shards(first, stop, pieces, layout.reach, columns):
            rows = slice(start - first, end - first)
            some = [Features(each.values[rows], each.echo[rows]) for each in found]
            tested = np.arange(start - low, end - low)
            parts.append(self._with_polarimetry(some, window[:, :, low:high], tested))
        return join(parts)

    def clean(self, window: Samples) -> CleanWindow:
        """Good until the next window is extracted. Slot 0 is left for `compare`."""
        profiles = [self.single.profile(channel, slot) for slot, channel in enumerate(window, 1)]
        no_lines = np.zeros((window.shape[2], len(window)), np.float32)
        return CleanWindow(window, profiles, self._spectrometer(window, no_lines))

    def compare(
        self, window: Samples, tested: Columns, clean: CleanWindow, barred: Mask | None = None
    ) -> Features:
        """Set the `tested` cells of `window` against references from `clean`."""
        found = []
        for channel, profile in zip(window, clean.profiles, strict=True):
            own = profile if window is clean.window else self.single.profile(channel)
            found.append(self.single.compare(own, tested, profile, barred))
        return self._with_polarimetry(found, window, tested, clean.spectra, barred)

    def _with_polarimetry(
        self,
        found: list[Features],
        window: Samples,
        tested: Columns,
        clutter: CrossSpectra | None = None,
        barred: Mask | None = None,
    ) -> Features:
        values, echo = (np.stack(parts, 1) for parts in zip(*found, strict=True))
        channels = Features(values, echo)
        line_turns = np.zeros((window.shape[2], len(window)), np.float32)
        line_turns[tested] = channels.doppler_hz / self.single.prf_hz
        own = self._spectrometer(window, line_turns)
        clutter = own if clutter is None else clutter
        references = self._references(clutter, tested, barred)
        polarimetric = polarimetric_features(own, tested, clutter, references, self._pols)
        first_live = echo[np.arange(len(echo)), channels.live.argmax(1)]
        return Features(np.concatenate([values, echo, polarimetric], 2), first_live)

    def _references(self, clutter: CrossSpectra, tested: Columns, barred: Mask | None) -> Columns:
        usable = clutter.peak > 0 if barred is None else (clutter.peak > 0) & ~barred
        grade, amplitude = np.where(usable, CLEAN, DEAD).astype(np.int8), clutter.peak.astype(float)
        return choose_references(
            tested, grade, amplitude, self.layout, REFERENCES, LEAST_REFERENCES, False, False
        )
