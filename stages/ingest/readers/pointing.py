"""A file's bearing for each pulse, as turns that a run can follow."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..headers import HeaderChange
from ..recording import bearing_changes, chosen_pulses
from ..source import Source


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


def follow(bearing_deg: NDArray[np.float64], source: Source, prf_hz: float) -> Pointing:
    """Readings that are not finite are passed over."""
    if not np.isfinite(bearing_deg).any():
        return Pointing()
    chosen = chosen_pulses(source, len(bearing_deg), prf_hz)
    part = held_over_gaps(bearing_deg)[chosen.start : chosen.stop]
    changes = bearing_changes(part)
    first_deg = round(float(part[0] % 360), 4) % 360
    if not changes:
        return Pointing(first_deg)
    span_deg = min(np.ptp(np.unwrap(part, period=360)), 360)
    note = f"{source.location}: the antenna turns through {span_deg:.1f} degrees."
    moved = tuple(HeaderChange(pulse + chosen.start, facts) for pulse, facts in changes)
    return Pointing(first_deg, moved, (note,))
