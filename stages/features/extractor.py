"""Features of one window of pulses."""

from collections.abc import Callable
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..numerics.lanes import LANES
from ..records.stream import Samples, Stream
from .backends.compiled import CompiledBackend
from .backends.interface import Backend, Profile
from .bands import carrier_ghz
from .kernels.bank import add_bank_features, bank_scratch
from .kernels.columns import LEVELS, PEAK
from .kernels.constants import MIN_REFERENCES
from .kernels.plan import Plan, make_plan
from .kernels.references import DEAD, choose_references
from .kernels.relative import grade_cells, relate
from .kernels.scales import scales_for
from .layout import make_layout, shards
from .plugins import PluggedFeatures, plugged_features
from .settings import FeatureSettings

# A swath is described in strips that are this many times the references' reach wide. That keeps
# the working memory small, and few cells are profiled twice.
STRIP_REACHES = 64


class Features(NamedTuple):
    """`values` (cells, features), and `echo` (cells, 3), whose columns the properties name."""

    values: NDArray[np.float32]
    echo: NDArray[np.float32]

    @property
    def amplitude(self) -> NDArray[np.float32]:
        return self.echo[..., 0]

    @property
    def doppler_hz(self) -> NDArray[np.float32]:
        """Of the most coherent line, or of the spectrum's peak where lines are not sought."""
        return self.echo[..., 1]

    @property
    def log_power(self) -> NDArray[np.float32]:
        """The natural logarithm of that line's power."""
        return self.echo[..., 2]

    @property
    def live(self) -> NDArray[np.bool_]:
        """False where a cell is dead or has no references, and its features mean nothing."""
        return self.amplitude > 0

    def with_plugged(self, plugged: NDArray[np.float32]) -> "Features":
        return Features(np.hstack([self.values, plugged * self.live[:, None]]), self.echo)


def join(parts: list[Features]) -> Features:
    return parts[0] if len(parts) == 1 else Features(*map(np.concatenate, zip(*parts, strict=True)))


class Extractor:
    """Not safe to share between threads: it keeps its working memory."""

    def __init__(
        self,
        settings: FeatureSettings,
        stream: Stream,
        backend: Callable[[Plan], Backend] = CompiledBackend,
    ) -> None:
        self.settings = settings = settings.at_prf(stream.prf_hz)
        self.prf_hz, self.rf_ghz = float(stream.prf_hz), carrier_ghz(stream)
        self.scales = scales_for(settings, msgspec.structs.replace(stream, prf_hz=self.prf_hz))
        self.layout = make_layout(settings, stream.cells, stream.cell_spacing_m)
        self.plan = make_plan(settings, self.scales, self.prf_hz)
        self._backend = backend(self.plan)
        self._max_cells = min(self._backend.max_cells, STRIP_REACHES * self.layout.reach)
        self._bank_scratch = bank_scratch(self.scales)
        self._plugins = PluggedFeatures(settings.plugins, self.prf_hz, self.rf_ghz)

    def __call__(self, window: Samples, first: int = 0, stop: int | None = None) -> Features:
        """The features of cells `first` to `stop` of `window` (pulses, cells), from `Windows`."""
        columns = window.shape[1]
        if self.layout.group:
            return self._describe(window, range(0, columns, self.layout.group))
        tested = range(first, columns if stop is None else stop)
        return self.in_strips(lambda cells: window[:, cells], columns, tested)

    def in_strips(self, cut: Callable[[slice], Samples], columns: int, tested: range) -> Features:
        """Of a window of so many `columns`, whose samples `cut` gives for one strip at a time."""
        reach = self.layout.reach
        count = -(-len(tested) // max(self._max_cells, 4 * reach))
        return join(
            [
                self._describe(cut(slice(low, high)), range(first - low, stop - low))
                for low, first, stop, high in shards(
                    tested.start, tested.stop, count, reach, columns
                )
            ]
        )

    def prepare(self, window: Samples, tested: range) -> None:
        """Touch the working memory for such a window. No plug-in sees it."""
        self._backend.profile(window[:, : self._max_cells + 2 * self.layout.reach])

    def _describe(self, window: Samples, tested: range) -> Features:
        return self.compare(self.profile(window), np.arange(tested.start, tested.stop, tested.step))

    def _checked(self, window: Samples) -> Samples:
        if window.ndim != 2 or len(window) != self.settings.window:
            raise ValueError(f"a window is ({self.settings.window}, cells), not {window.shape}")
        return window.astype(np.complex64, copy=False)

    def profile(self, window: Samples, slot: int = 0) -> Profile:
        window = self._checked(window)
        profile = self._backend.profile(window, slot)
        if self.settings.plugins:
            return profile._replace(plugged=self._plugins.profile(window))
        return profile

    def noise(self, profile: Profile, tested: NDArray[np.int64]) -> NDArray[np.float32]:
        """The amplitude of a tone that is level with the floor of each tested cell's spectrum."""
        columns = profile.columns[tested]
        return columns[:, PEAK] * np.exp(columns[:, LEVELS : LEVELS + self.scales.levels].min(1))

    def references(
        self, clutter: Profile, tested: NDArray[np.int64], barred: NDArray[np.bool_] | None = None
    ) -> NDArray[np.int64]:
        """Columns (tested, references), padded with -1.

        `barred` cells are never references, and the guard gives way to find the full number.
        """
        grade, amplitude = grade_cells(clutter.columns)
        wanted, least = self.settings.references, MIN_REFERENCES
        if barred is not None:
            grade[barred], least = DEAD, wanted
        censoring = self.settings.censor, self.settings.version > 1
        return choose_references(tested, grade, amplitude, self.layout, wanted, least, *censoring)

    def compare(
        self,
        own: Profile,
        tested: NDArray[np.int64],
        clutter: Profile | None = None,
        barred: NDArray[np.bool_] | None = None,
    ) -> Features:
        """Set the `tested` cells against references from `clutter`, by default their own window."""
        settings, others = self.settings, own if clutter is None else clutter
        references = self.references(others, tested, barred)
        values = np.zeros((len(tested), len(settings.built_in_names)), np.float32)
        echo = np.zeros((len(tested), 3), np.float32)
        gains = relate(
            own.columns, tested, others.columns, references, self.scales, self.prf_hz, values, echo
        )
        if settings.has_bank:
            add_bank_features(
                own.columns,
                own.columns.reshape(len(own.columns), -1, LANES),
                tested,
                others.columns.reshape(-1, LANES),
                references,
                gains,
                self.scales,
                self.prf_hz,
                self._bank_scratch,
                values,
                echo,
            )
        values[:, 4:7] = self._backend.ridges(own, tested, others, references, gains)
        if own.plugged is not None and others.plugged is not None:
            plugged = plugged_features(own.plugged, tested, others.plugged, references)
            return Features(values, echo).with_plugged(plugged)
        return Features(values, echo)
