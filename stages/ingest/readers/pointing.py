"""A file's bearing for each pulse, as dwells that a run can follow."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ..recording import HeaderChange, bearing_changes, chosen_pulses
from ..source import Source

# No window is shorter than this, so nothing could be tested in a shorter dwell.
MIN_DWELL_PULSES = 128
# An antenna that spends more of its time than this between dwells is scanning.
MAX_MOVING_SHARE = 0.25


class Pointing(NamedTuple):
    """The bearing at the first pulse that is chosen, and its later changes."""

    bearing_deg: float | None = None
    changes: tuple[HeaderChange, ...] = ()
    notes: tuple[str, ...] = ()


def held_over_gaps(values: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each value that is not finite gives way to the last that was. Some must be finite."""
    finite = np.isfinite(values)
    sound = np.where(finite, np.arange(len(values)), finite.argmax())
    return values[np.maximum.accumulate(sound)]


def _dwells(changes: tuple[HeaderChange, ...], pulses: int) -> list[range]:
    edges = [0, *(change.pulse for change in changes), pulses]
    return [range(start, stop) for start, stop in pairwise(edges)]


def _advice(bearing_deg: NDArray[np.float64], prf_hz: float, min_dwell: int) -> str:
    dwell = max(_dwells(bearing_changes(bearing_deg), len(bearing_deg)), key=len)
    # The antenna may still be settling at its ends.
    start, stop = dwell.start + MIN_DWELL_PULSES, dwell.stop - MIN_DWELL_PULSES
    if stop - start < min_dwell:
        return "It has no dwell that is long enough to test"
    return (
        "Pick out a dwell with --start and --stop, in seconds; its longest is"
        f" --start {start / prf_hz:g} --stop {stop / prf_hz:g}"
    )


def follow(
    bearing_deg: NDArray[np.float64],
    source: Source,
    prf_hz: float,
    min_dwell: int = MIN_DWELL_PULSES,
) -> Pointing:
    """Refuses a scan. Readings that are not finite are passed over."""
    if not np.isfinite(bearing_deg).any():
        return Pointing()
    bearing_deg = held_over_gaps(bearing_deg)
    chosen = chosen_pulses(source, len(bearing_deg), prf_hz)
    part = bearing_deg[chosen.start : chosen.stop]
    changes = bearing_changes(part)
    first_deg = round(float(part[0]), 4) % 360
    if not changes:
        return Pointing(first_deg)
    moving = sum(len(dwell) for dwell in _dwells(changes, len(part)) if len(dwell) < min_dwell)
    span_deg = np.ptp(np.unwrap(part, period=360))
    if moving > MAX_MOVING_SHARE * len(part):
        raise InputError(
            f"{source.location}: the antenna scans over {span_deg:.1f} degrees."
            f" {_advice(bearing_deg, prf_hz, min_dwell)}"
        )
    if "bearing_deg" in source.overrides:
        raise InputError(
            f"{source.location}: the antenna steps over {span_deg:.1f} degrees, so one"
            f" --bearing-deg cannot be right. {_advice(bearing_deg, prf_hz, min_dwell)}"
        )
    note = f"{source.location}: the antenna steps over {span_deg:.1f} degrees, which is followed."
    moved = tuple(HeaderChange(pulse + chosen.start, facts) for pulse, facts in changes)
    return Pointing(first_deg, moved, (note,))
