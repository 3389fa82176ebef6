"""What an evaluation finds. evaluation.json has the same names."""

from typing import Literal

import msgspec

Curve = list[tuple[float, float]]


class Estimate(msgspec.Struct, frozen=True):
    """A share with its 95% interval. Both are None if there was nothing to count."""

    rate: float | None
    interval: tuple[float, float] | None


class Rate(Estimate, frozen=True):
    """An estimate from `hits` out `of` a number of windows."""

    hits: int
    of: int


class RocInterval(msgspec.Struct, frozen=True):
    """The 95% intervals of one point of a ROC, at that point's threshold."""

    pfa: tuple[float, float] | None
    pd: tuple[float, float] | None


class Performance(msgspec.Struct, frozen=True):
    """Of one detector. `roc` has points (Pfa, Pd), and `pd_by_scr` points (SCR in dB, Pd)."""

    pfa: Rate
    pd: Rate
    pd_by_target: dict[str, float]
    roc: Curve
    pd_at_true_pfa: Estimate | None
    from_s: float
    pd_by_scr: Curve = []
    roc_intervals: list[RocInterval] = []


class Evaluation(msgspec.Struct, frozen=True):
    """Of one recording. `protocols` holds, for each protocol, each detector's performance."""

    file: str
    data: Literal["simulated", "recorded"]
    pol: str | None
    window: int
    pfa: float
    seconds: float
    m_by_scr: list[float]
    false_tracks: int
    tracks_by_target: dict[str, int]
    protocols: dict[str, dict[str, Performance]]

    @property
    def detectors(self) -> dict[str, Performance]:
        """By the first protocol."""
        return next(iter(self.protocols.values()))


class Mean(msgspec.Struct, frozen=True):
    """Of one detector over `sets` recordings."""

    protocol: str
    window: int
    detector: str
    sets: int
    pd: float | None
    pfa: Estimate | None


class Tier(msgspec.Struct, frozen=True):
    """Test sets of like difficulty M, and the mean Pd on them."""

    sets: list[str]
    least_m: float
    most_m: float
    accuracy: float


class Grades(msgspec.Struct, frozen=True):
    """Of one detector. `fails_at` counts tiers from 1, and is None if it passes them all."""

    tiers: list[Tier]
    fails_at: int | None
    weighted_accuracy: float


class Report(msgspec.Struct, frozen=True, omit_defaults=True):
    """The whole of evaluation.json."""

    results: list[Evaluation]
    means: list[Mean]
    errors: list[str]
    graded: dict[str, Grades] | None = None
