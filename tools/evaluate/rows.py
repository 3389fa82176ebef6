"""An evaluation as flat rows, for a data frame or a CSV file."""

import csv
import io
from collections.abc import Iterator
from dataclasses import astuple, dataclass, fields

from ...stages.tables.delimited import as_text
from .records import Estimate, Evaluation, Performance


@dataclass(frozen=True)
class _Whose:
    file: str
    pol: str | None
    window: int
    protocol: str
    detector: str
    pfa: float | None
    pfa_low: float | None
    pfa_high: float | None
    pd: float | None
    pd_low: float | None
    pd_high: float | None


@dataclass(frozen=True)
class RocPoint(_Whose):
    """The measured rates at one threshold, each with the ends of its 95% interval."""


@dataclass(frozen=True)
class DetectorRow(_Whose):
    """The same at the threshold that the detector chose for `set_pfa`.

    `pd_at_true_pfa` is at the level that this clutter really passes at that rate.
    """

    set_pfa: float
    pd_at_true_pfa: float | None
    pd_at_true_pfa_low: float | None
    pd_at_true_pfa_high: float | None
    clutter_windows: int
    target_windows: int
    data: str


def _spread(estimate: Estimate | None) -> tuple[float | None, float | None, float | None]:
    if estimate is None or estimate.interval is None:
        return None, None, None
    return estimate.rate, *estimate.interval


def _each(results: list[Evaluation]) -> Iterator[tuple[Evaluation, str, str, Performance]]:
    for result in results:
        for protocol, detectors in result.protocols.items():
            for name, performance in detectors.items():
                yield result, protocol, name, performance


def detector_rows(results: list[Evaluation]) -> list[DetectorRow]:
    return [
        DetectorRow(
            *(result.file, result.pol, result.window, protocol, name),
            *_spread(found.pfa),
            *_spread(found.pd),
            result.pfa,
            *_spread(found.pd_at_true_pfa),
            clutter_windows=found.pfa.of,
            target_windows=found.pd.of,
            data=result.data,
        )
        for result, protocol, name, found in _each(results)
    ]


def roc_points(results: list[Evaluation]) -> list[RocPoint]:
    return [
        RocPoint(
            *(result.file, result.pol, result.window, protocol, name),
            *_spread(Estimate(pfa, intervals.pfa)),
            *_spread(Estimate(pd, intervals.pd)),
        )
        for result, protocol, name, found in _each(results)
        for (pfa, pd), intervals in zip(found.roc, found.roc_intervals, strict=True)
    ]


def roc_csv(results: list[Evaluation]) -> bytes:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(field.name for field in fields(RocPoint))
    for point in roc_points(results):
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in astuple(point))
    return text.getvalue().encode()
