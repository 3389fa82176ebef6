"""The areas that are in force, and the warnings about those that can raise no alarm."""

import numpy as np

from ...records.areas import Area
from ...records.commands import NOUNS, SpanKind
from ...records.status import VISITED_S
from ...records.stream import Stream
from .standing import area_words, chart_of

# The antenna has shown all its bearings once this long has brought no new one.
SETTLED_S = 15.0
CHECK_S = 1.0


class AreasInForce:
    """`chart` is None where there are none.

    `place` is the stream with a bearing of 0, or with none once a window has come without one.
    """

    def __init__(self, stream: Stream) -> None:
        self.chart = None
        self.place = stream.turned(0.0)
        self._areas: tuple[tuple[Area, ...], tuple[Area, ...]] = (), ()
        self._warnings: dict[str, str] = {}
        self._need_ais = ""
        # Which whole degrees of bearing cross each zone, and when each last had a window.
        self._crossing = np.zeros((0, 360), bool)
        self._seen_s = np.full(360, -np.inf)
        self._new_bearing_s = np.inf
        self._checked_s = -np.inf

    def set(self, masks: tuple[Area, ...], zones: tuple[Area, ...], stream: Stream) -> None:
        place = stream.turned(self.place.bearing_deg)
        if (self._areas, self.place) != ((masks, zones), place):
            self._areas, self.place = (masks, zones), place
            self._draw()

    def forget_bearings(self) -> None:
        self._seen_s[:] = -np.inf

    def _draw(self) -> None:
        masks, zones = self._areas
        self._warnings, self._need_ais, self._checked_s = {}, "", -np.inf
        self.chart = chart = chart_of(masks, zones, self.place)
        if chart is None:
            return
        self._crossing = chart.degrees_crossing_zones()
        self._need_ais = area_words([area for area in chart.zones if area.unmatched_only])
        kinds: dict[SpanKind, tuple[Area, ...]] = {"masks": masks, "zones": zones}
        for kind, areas in kinds.items():
            if flawed := [area for area in areas if area in chart.flaws]:
                self._warnings[f"{kind}_unplaced"] = (
                    f"{NOUNS[kind]} {area_words(flawed)} has no effect: it {chart.flaws[flawed[0]]}"
                )

    def watch(self, bearing_deg: float | None, time_s: float) -> None:
        """Call with each window."""
        if (bearing_deg is None) != (self.place.bearing_deg is None):
            self.place = self.place.turned(None if bearing_deg is None else 0.0)
            self._draw()
        degree = round(bearing_deg or 0.0) % 360
        if time_s - self._seen_s[degree] > VISITED_S:
            self._new_bearing_s = time_s
        self._seen_s[degree] = time_s
        if self.chart is None or time_s - self._checked_s < CHECK_S:
            return
        self._checked_s = time_s
        crossed = self._crossing[:, time_s - self._seen_s <= VISITED_S].sum(1)
        missed = [area for area, met in zip(self.chart.zones, crossed, strict=True) if not met]
        is_known = time_s - self._new_bearing_s >= SETTLED_S
        if not missed:
            self._warnings.pop("zones_unwatched", None)
        elif is_known:
            self._warnings["zones_unwatched"] = (
                f"no alarm can come from guard zone {area_words(missed)},"
                " which the beam does not cross"
            )

    def warnings(self, has_ais: bool) -> dict[str, str]:
        if has_ais or not self._need_ais:
            return self._warnings
        without = f"with no AIS to go by, guard zone {self._need_ais} alarms on any track"
        return self._warnings | {"zones_without_ais": without}
