"""Which features are computed, and how. A model records these."""

from typing import Annotated, Literal, Self

import msgspec

from ...pipeline.config import NonNegative, Section
from ...pipeline.errors import InputError
from ...pipeline.plugins import short_name

PAPER_NAMES = ("HE", "RAA", "RDPH", "RVE", "RI", "NR", "MS")
LINE_NAMES = (
    "gain",
    "steadiness",
    "weakest",
    "raw_steadiness",
    "over_high_side",
    "over_low_side",
    "level",
    "share",
    "sweep",
    "evidence",
    "power",
    "doppler",
    "offset",
    "common",
    "over_references",
    "level_over_references",
)
SEA_NAMES = ("sea_doppler", "sea_spread", "around_doppler", "around_spread", "around_gain")
CHIRP_NAMES = (
    *SEA_NAMES,
    *(f"{line}_{name}" for line in ("slow", "fast") for name in LINE_NAMES),
)
_VERSION_1_CHIRP_NAMES = tuple(name.replace("evidence", "ridge") for name in CHIRP_NAMES)
# Version 2 adds these: whether a line lasts the window, and what a Doppler filter bank sees.
LASTING_NAMES = (
    "ends",
    "depth",
    "duration",
    "weakest_power",
    "downwind",
    "contrast",
    "around_level",
    "clarity",
    "tilt",
    "bow",
)
PEAK_NAMES = ("contrast", "downwind", "around_level", "over_high_side", "over_low_side", "gain")
BANK_NAMES = (
    *(f"{line}_{name}" for line in ("slow", "fast") for name in LASTING_NAMES),
    *(f"{peak}_{name}" for peak in ("clear", "peak") for name in PEAK_NAMES),
    "slow_halves",
    "slow_better_half",
)

WINDOW_S = 0.512
MIN_WINDOW, MAX_WINDOW = 128, 1 << 18
MAX_PLUGINS = 32


class FeatureSettings(Section, frozen=True):
    # Pulses in a window. With 0, `at_prf` works it out from `window_s`.
    window: Annotated[int, msgspec.Meta(ge=0, le=MAX_WINDOW)] = 0
    window_s: Annotated[float, msgspec.Meta(ge=0.01, le=10)] = WINDOW_S
    # The time-frequency grid: samples between slices, bins in a slice, and points marked in each.
    slice_step: Annotated[int, msgspec.Meta(ge=1, le=32)] = 16
    frequencies: Literal[64, 128, 256, 512] = 64
    points: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1
    chirps: bool = True
    references: Annotated[int, msgspec.Meta(ge=4, le=16)] = 9
    guard_m: NonNegative = 30.0
    # Leave cells that look like targets out of the references.
    censor: bool = True
    # 1 works in pulses and hertz at any carrier, as the paper does; 2 in metres and seconds.
    version: Literal[1, 2] = 2
    # A user's own features, each as `module:function` or an entry point's name.
    plugins: Annotated[tuple[str, ...], msgspec.Meta(max_length=MAX_PLUGINS)] = ()

    def __post_init__(self) -> None:
        if 0 < self.window < MIN_WINDOW:
            raise ValueError(f"features.window is {self.window}, and the least is {MIN_WINDOW}")
        if self.plugins and (twice := [name for name in self.names if self.names.count(name) > 1]):
            raise ValueError(f"two features are named {twice[0]}; rename the plug-in")

    @property
    def has_bank(self) -> bool:
        return self.chirps and self.version > 1

    @property
    def names(self) -> tuple[str, ...]:
        shorts = map(short_name, self.plugins)
        plugged = tuple(name for short in shorts for name in (short, f"{short}_relative"))
        return self.built_in_names + plugged

    @property
    def built_in_names(self) -> tuple[str, ...]:
        if self.has_bank:
            return PAPER_NAMES + CHIRP_NAMES + BANK_NAMES
        return PAPER_NAMES + (_VERSION_1_CHIRP_NAMES if self.chirps else ())

    def at_prf(self, prf_hz: float) -> Self:
        """These settings, with the window's length in pulses worked out."""
        window = self.window or max(round(self.window_s * prf_hz), MIN_WINDOW)
        if window > MAX_WINDOW:
            raise InputError(
                f"a window of {self.window_s:g} s at {prf_hz:g} Hz is {window:,} pulses,"
                f" and the most is {MAX_WINDOW:,}"
            )
        return msgspec.structs.replace(self, window=window)
