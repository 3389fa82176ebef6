"""Which features are computed, and how. A model records these."""

from typing import Annotated, Literal

import msgspec

from ...pipeline.config import NonNegative, Section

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
    "ridge",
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


class FeatureSettings(Section, frozen=True):
    window: Annotated[int, msgspec.Meta(ge=128, le=2048)] = 512
    # The time-frequency grid: pulses between slices, bins in a slice, and points marked in each.
    slice_step: Annotated[int, msgspec.Meta(ge=1, le=32)] = 16
    frequencies: Literal[64, 128, 256, 512] = 64
    points: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1
    chirps: bool = True
    references: Annotated[int, msgspec.Meta(ge=4, le=16)] = 9
    guard_m: NonNegative = 30.0
    # Leave cells that look like targets out of the references.
    censor: bool = True

    @property
    def names(self) -> tuple[str, ...]:
        return PAPER_NAMES + (CHIRP_NAMES if self.chirps else ())
