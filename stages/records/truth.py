"""Where a target is known to be."""

from typing import NamedTuple


class Presence(NamedTuple):
    """A target in `cells` over a time. `affected` cells are neither target nor clutter.

    Where they are not known, the guard cells either side are taken. A simulated target that has a
    place in the plane also has its `range_m` and `bearing_deg`, at the middle of that time.
    """

    start_s: float
    stop_s: float
    cells: tuple[int, ...]
    affected: tuple[int, ...] | None = None
    target: str = ""
    range_m: float | None = None
    bearing_deg: float | None = None
