"""A change of geometry, in an operator's words."""

from ..records.events import GeometryChanged
from ..records.stream import Stream

# So many changes with no window between them are a fault.
TURNING_MOVES = 3
TURNING = "the geometry changes before a window is complete, so nothing is being tested"
_WORDS = {
    "bearing_deg": ("bearing", "{:g} degrees"),
    "first_range_m": ("first range", "{:g} m"),
    "cell_spacing_m": ("cell spacing", "{:g} m"),
    "rf_ghz": ("carrier", "{:g} GHz"),
    "site": ("site", "{0[0]:.5f},{0[1]:.5f}"),
}


def geometry_event(before: Stream, now: Stream) -> GeometryChanged:
    changes = []
    for name in before.differences(now):
        words, form = _WORDS[name]
        values = getattr(before, name), getattr(now, name)
        old, new = ("unknown" if value is None else form.format(value) for value in values)
        changes.append(f"the {words} changed from {old} to {new}")
    return GeometryChanged(reason="; ".join(changes), header=now)
