"""A report's plan, laid out for an SVG with the marks of the console's static/plan_marks.js."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from ..past.backdrop import Outline, Point
from ..past.plan import Plan, PlanTrack, place_at

WIDTH, HEIGHT, MARGIN = 1100, 680, 50
MAX_RINGS, SPOKE_DEG, VECTOR_S = 7, 30, 60.0
MAX_LABELS, MAX_NAME = 60, 20
# A label's box, and its distance from its mark.
LETTER_PX, LINE_PX, GAP_PX = 7.5, 15, 12
_MARKS = {
    "unmatched": "M0 -9L9 0L0 9L-9 0z",
    "ended": "M-4 -4l8 8m0 -8l-8 8",
    "round": "M-4.5 0a4.5 4.5 0 1 0 9 0a4.5 4.5 0 1 0 -9 0",
    "vessel": "M0 -12L8 9H-8z",
    "aid": "M-5 -5h10v10h-10z",
}


class Figure(NamedTuple):
    """`kind` is its class in the page's style sheet."""

    kind: str
    path: str
    transform: str = ""


class Label(NamedTuple):
    """Its text starts at `x`."""

    kind: str
    x: float
    y: float
    text: str

    @property
    def right(self) -> float:
        return self.x + LETTER_PX * len(self.text)


class Drawing:
    """Fitted to the water that was watched, and to the radar unless that is far from it."""

    size = WIDTH, HEIGHT
    marks = _MARKS

    def __init__(self, plan: Plan) -> None:
        self.figures: list[Figure] = []
        self.labels = [Label("north", 11, 14, "N"), Label("north", 11, 34, " ")]
        self.note = plan.chart.note if plan.chart else ""
        water = [self._wedge(first, width, plan.swath_m) for first, width, _ in plan.arcs]
        places = [place for ring in water or [self._wedge(0, 360, plan.swath_m)] for place in ring]
        places += [place for track in plan.tracks for place in track.trail]
        whole, close = _fitted([*places, (0.0, 0.0)]), _fitted(places)
        self._middle, self._scale = whole if whole[1] > 0.75 * close[1] else close
        for ring, arc in zip(water, plan.arcs, strict=True):
            self._add(f"water water-{arc.band}", [ring])
        if chart := plan.chart:
            coast = chart.coast or Outline([], [])
            self._add("land", coast.rings)
            for mask in chart.masks:
                self._add("mask", mask.rings)
            self._add("shore", [*coast.rings, *coast.lines])
            for zone in chart.zones:
                self._add("zone", zone.rings)
        self._add_traffic(plan)
        for zone in plan.chart.zones if plan.chart else ():
            if zone.top:
                above = place_at(LINE_PX / 2 / self._scale, 0, zone.top)
                self._label("zone", above, zone.words, centred=True)
        self._add_grid(plan)

    @staticmethod
    def _wedge(first_deg: float, width_deg: float, swath_m: tuple[float, float]) -> list[Point]:
        bearings = np.linspace(first_deg, first_deg + width_deg, math.ceil(width_deg) + 1).tolist()
        near = [place_at(swath_m[0], bearing) for bearing in reversed(bearings)]
        return [*(place_at(swath_m[1], bearing) for bearing in bearings), *near]

    def _pixel(self, place: Point) -> Point:
        east_m, north_m = place[0] - self._middle[0], place[1] - self._middle[1]
        x, y = WIDTH / 2 + east_m * self._scale, HEIGHT / 2 - north_m * self._scale
        return round(x, 1), round(y, 1)

    def _add(self, kind: str, lines: Iterable[list[Point]]) -> None:
        corners = (" ".join("{} {}".format(*self._pixel(each)) for each in line) for line in lines)
        if path := "".join(f"M{each}" for each in corners):
            self.figures.append(Figure(kind, path))

    def _mark(self, kind: str, path: str, place: Point, turn_deg: float = 0.0) -> None:
        x, y = self._pixel(place)
        self.figures.append(Figure(kind, path, f"translate({x} {y}) rotate({turn_deg})"))

    def _vector(
        self, kind: str, place: Point, course_deg: float | None, speed: float | None
    ) -> None:
        if course_deg is not None and speed:
            self._add(f"vector {kind}", [[place, place_at(speed * VECTOR_S, course_deg, place)]])

    def _label(self, kind: str, place: Point, text: str, centred: bool = False) -> None:
        """In the first free place beside it, or not at all."""
        (x, y), wide = self._pixel(place), LETTER_PX * len(text)
        starts = [x - wide / 2] if centred else [x + GAP_PX, x - GAP_PX - wide]
        rows = [0] if centred else [-1, 1, 0, -2, 2]
        for label in (
            Label(kind, left, y + row * LINE_PX, text) for row in rows for left in starts
        ):
            is_inside = 0 <= label.x < label.right <= WIDTH and 10 < label.y < HEIGHT - 10
            if is_inside and not any(_overlap(label, other) for other in self.labels):
                self.labels.append(label)
                return

    def _add_traffic(self, plan: Plan) -> None:
        matched = {track.mmsi for track in plan.tracks if not track.ended}
        for vessel in plan.vessels:
            if vessel.station in ("aid", "virtual"):
                self._mark("vessel", _MARKS["aid"], vessel.place)
            else:
                self._mark("vessel", _MARKS["vessel"], vessel.place, vessel.course_deg or 0.0)
            if vessel.mmsi not in matched:
                self._vector("vessel", vessel.place, vessel.course_deg, vessel.ground_speed_mps)
        for track in plan.tracks:
            kind, place = track.ais or "undecided", track.trail[-1]
            self._add("trail", [track.trail])
            if track.ended:
                self._mark(f"ended {kind}", _MARKS["ended"], place)
            else:
                self._vector(kind, place, track.course_deg, track.ground_speed_mps)
                self._mark(kind, _MARKS.get(kind, _MARKS["round"]), place)
        foremost = sorted(plan.tracks, key=lambda each: (not each.alarmed, each.ais != "unmatched"))
        for track in foremost[:MAX_LABELS]:
            self._label(track.ais or "undecided", track.trail[-1], _track_words(track))
        for vessel in [each for each in plan.vessels if each.mmsi not in matched][:MAX_LABELS]:
            self._label("vessel", vessel.place, (vessel.name or str(vessel.mmsi))[:MAX_NAME])

    def _add_grid(self, plan: Plan) -> None:
        """Rings are labelled beside the water."""
        far_m = plan.swath_m[1]
        ends = {(arc.first_deg + arc.width_deg) % 360 for arc in plan.arcs}
        edge_deg = next((arc.first_deg for arc in plan.arcs if arc.first_deg not in ends), 15.0)
        least_m = min(far_m, WIDTH / self._scale) / MAX_RINGS
        power = 10 ** math.floor(math.log10(least_m))
        step_m = power * next(each for each in (1, 2, 5, 10) if each * power >= least_m)
        last = math.ceil(far_m / step_m)
        for ring_m in (ring * step_m for ring in range(max(last - 2 * MAX_RINGS, 1), last + 1)):
            radius = round(ring_m * self._scale, 1)
            half = f"a{radius} {radius} 0 1 0"
            self._mark("grid", f"M{-radius} 0{half} {2 * radius} 0{half} {-2 * radius} 0", (0, 0))
            words = f"{ring_m / 1000:g} km" if step_m >= 1000 else f"{ring_m:,g} m"
            beside = place_at(ring_m, edge_deg - math.degrees(4 * LETTER_PX / radius))
            self._label("grid", beside, words, centred=True)
        spoke_deg = SPOKE_DEG if math.hypot(*self._middle) < far_m / 3 else SPOKE_DEG // 3
        for bearing in range(0, 360, spoke_deg):
            self._add("grid", [[place_at(step_m / 2, bearing), place_at(last * step_m, bearing)]])
            end = place_at(far_m + 24 / self._scale, bearing)
            self._label("grid", end, f"{bearing:03d}\N{DEGREE SIGN}", centred=True)
        self._mark("radar", "M-6 0h12m-6 -6v12", (0, 0))


def _fitted(places: list[Point]) -> tuple[Point, float]:
    """Their middle, and the pixels to a metre at which they fill the picture."""
    low, high = np.min(places, 0), np.max(places, 0)
    room = np.array([WIDTH, HEIGHT]) - 2 * MARGIN
    east_m, north_m = ((low + high) / 2).tolist()
    return (east_m, north_m), float((room / np.maximum(high - low, 1)).min())


def _overlap(one: Label, other: Label) -> bool:
    return abs(one.y - other.y) < LINE_PX and one.x < other.right and other.x < one.right


def _track_words(track: PlanTrack) -> str:
    who = "NO AIS" if track.ais == "unmatched" else (track.name or str(track.mmsi or ""))[:MAX_NAME]
    alarm = "\N{WARNING SIGN} " if track.alarmed else ""
    return f"{alarm}{track.track} {who}".strip()
