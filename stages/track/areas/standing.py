"""The sectors and polygons that are in force at one place, and the orders that change them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from ....pipeline.errors import InputError
from ...records.areas import MAX_AREAS, MAX_CORNERS, Area, corners_in
from ...records.commands import NOUNS, AddAreas, AlreadyDone, RemoveAreas, SpanKind
from ...records.stream import Stream

if TYPE_CHECKING:
    from .chart import Chart

# A message names at most this many areas.
NAMED_AREAS = 8


def chart_of(masks: Sequence[Area], zones: Sequence[Area], stream: Stream) -> "Chart | None":
    if not (masks or zones):
        return None
    from .chart import Chart

    return Chart(masks, zones, stream)


def area_words(areas: Sequence[Area]) -> str:
    named = "; ".join(area.words for area in areas[:NAMED_AREAS])
    return named if len(areas) <= NAMED_AREAS else f"{named} and {len(areas) - NAMED_AREAS} more"


def check_amount(kind: SpanKind, areas: Sequence[Area]) -> None:
    if len(areas) > MAX_AREAS:
        raise InputError(f"there can be at most {MAX_AREAS} {kind} that are sectors or polygons")
    if corners_in(areas) > MAX_CORNERS:
        raise InputError(
            f"the {kind} would have {corners_in(areas):,} corners in all, and the limit is"
            f" {MAX_CORNERS:,}. Simplify the polygons"
        )
    if kind == "masks" and any(area.unmatched_only for area in areas):
        raise InputError("`unmatched_only` is for guard zones. A mask hides every echo")


def check_placed(kind: SpanKind, areas: Iterable[Area], stream: Stream) -> None:
    """Refuse an area that could have no effect."""
    for area in areas:
        from .chart import flaw_of

        if flaw := flaw_of(area, stream):
            raise InputError(f"the {NOUNS[kind]} {area.words} {flaw}")


def after(command: AddAreas | RemoveAreas, areas: tuple[Area, ...]) -> tuple[Area, ...]:
    """An area that is added takes the place of one with its shape."""
    others = tuple(
        area for area in areas if not any(area.has_shape_of(each) for each in command.areas)
    )
    if isinstance(command, AddAreas):
        return *others, *dict.fromkeys(command.areas)
    name = command.name and command.name.casefold()
    return tuple(area for area in others if area.name.casefold() != name)


def check_order(command: AddAreas | RemoveAreas, areas: tuple[Area, ...], stream: Stream) -> None:
    """Refuse an order that cannot be carried out, or would change nothing."""
    noun, changed = NOUNS[command.kind], after(command, areas)
    if isinstance(command, RemoveAreas):
        if changed == areas:
            wanted = area_words(command.areas) or f'"{command.name or ""}"'
            raise InputError(
                f"there is no {noun} {wanted}."
                f" Sectors and polygons in force: {area_words(areas) or 'none'}"
            )
        return
    check_amount(command.kind, changed)
    check_placed(command.kind, command.areas, stream)
    if set(changed) == set(areas):
        raise AlreadyDone(f"{noun} {area_words(command.areas)} is there already")
