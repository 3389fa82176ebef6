"""A list of masks or of guard zones."""

from typing import NamedTuple

from ..records.commands import Spans
from ..records.status import Interval
from ..records.stream import Stream
from .settings import in_swath, spans_in_cells

# A span of cells reaches almost to the far edges of its first and last.
HALF_CELL = 0.49
# Spans are shown to the nearest metre, or cell, so two that are this close are the same one.
SAME_END = 0.51


def span_words(span: Interval, stream: Stream) -> str:
    """`span` is in cells."""
    near_m, far_m = map(stream.range_m, span)
    if near_m is None or far_m is None:
        return f"cells {span[0]:g}-{span[1]:g}"
    return f"{near_m:.0f}-{far_m:.0f} m"


def is_same_span(one: Interval, other: Interval, stream: Stream) -> bool:
    unit = 1.0 if stream.range_m(0) is None else stream.cell_spacing_m or 1.0
    return max(abs(one[0] - other[0]), abs(one[1] - other[1])) * unit <= SAME_END


class Ranges(NamedTuple):
    """Spans, in whichever unit each was given."""

    metres: Spans = ()
    cells: Spans = ()

    @property
    def total(self) -> int:
        return len(self.metres) + len(self.cells)

    def moved(self, old: Stream, new: Stream) -> "Ranges":
        """The same water, once the range axis has changed from that of `old`."""
        first_m, spacing_m = old.first_range_m, old.cell_spacing_m
        same_axis = {"first_range_m", "cell_spacing_m"}.isdisjoint(old.moves_to(new))
        if same_axis or first_m is None or spacing_m is None or new.range_m(0) is None:
            return self
        metres = (
            (
                max(first_m + (min(span) - HALF_CELL) * spacing_m, 0),
                first_m + (max(span) + HALF_CELL) * spacing_m,
            )
            for span in self.cells
        )
        return Ranges((*self.metres, *metres))

    def within(self, stream: Stream) -> list[Interval]:
        """In cells, those that touch the swath."""
        return self._placed(stream, inside=True)

    def outside(self, stream: Stream) -> list[Interval]:
        return self._placed(stream, inside=False)

    def without(self, span: Interval, stream: Stream) -> "Ranges":
        """`span` is in cells."""

        def stays(alone: Ranges) -> bool:
            placed = alone.within(stream) + alone.outside(stream)
            return not any(is_same_span(each, span, stream) for each in placed)

        return Ranges(
            tuple(each for each in self.metres if stays(Ranges(metres=(each,)))),
            tuple(each for each in self.cells if stays(Ranges(cells=(each,)))),
        )

    def _placed(self, stream: Stream, inside: bool) -> list[Interval]:
        metres = () if stream.range_m(0) is None else self.metres
        spans = spans_in_cells(metres, self.cells, stream, "")
        chosen = spans[in_swath(spans, stream.cells) == inside]
        return [(near, far) for near, far in chosen.tolist()]
