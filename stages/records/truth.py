"""Where a target is known to be."""

from typing import NamedTuple


class Presence(NamedTuple):
    """A target in `cells` over a time. `affected` cells are neither target nor clutter.

    Where they are not known, the guard cells either side are taken.
    """

    start_s: float
    stop_s: float
    cells: tuple[int, ...]
    affected: tuple[int, ...] | None = None
    target: str = ""
