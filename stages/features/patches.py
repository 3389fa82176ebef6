"""Which raw samples are kept for retraining. It depends on the pulse index alone."""

from .layout import Layout

# A patch has this many cells, or fewer where that would be over this many samples.
PATCH_CELLS, LEAST_PATCH_CELLS, PATCH_SAMPLES = 256, 32, 1 << 19
_GOLDEN = (5**0.5 - 1) / 2


def patch_cells(pulse: int, window: int, hop: int, cells: int) -> range:
    """The cells kept from the window at `pulse`. Kept windows do not overlap.

    A wide swath gives one strip at a time, in an order that covers it evenly over any period.
    """
    turn, skipped = divmod(pulse // hop, -(-window // hop))
    if skipped:
        return range(0)
    widest = min(max(PATCH_SAMPLES // window, LEAST_PATCH_CELLS), PATCH_CELLS)
    strips = -(-cells // widest)
    strip = int(turn * _GOLDEN % 1 * strips)
    return range(strip * cells // strips, (strip + 1) * cells // strips)


def columns_of(cells: range, layout: Layout, low: int = 0) -> slice:
    """Where `cells` lie in a window whose first cell is `low`."""
    width = layout.group or 1
    return slice((cells.start - low) * width, (cells.stop - low) * width)
