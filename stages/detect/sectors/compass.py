"""The sectors of one place, round the compass."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import islice

import msgspec

from ...features.layout import guard_cells
from ...model.coverage import SAME_WINDOW
from ...model.model import Model
from ...records.status import SectorStatus
from ...records.stream import Stream, degrees_apart
from ...records.window import Window
from ..settings import DetectorSettings
from ..threshold.calibration import CalibrationState, SavedCalibration
from ..threshold.clutter_record import Loan
from ..threshold.surge import Surge
from ..threshold.timing import Timing
from .borrowing import borrow
from .sector import Aim, Sector

# There is a slot for a sector at each beamwidth, up to this many, and up to so many cells in all.
MAX_SLOTS, MAX_SECTOR_CELLS, LEAST_SLOTS = 360, 400_000, 24
# The clutter of a bearing that has not been looked at for this long is forgotten.
FORGET_S, FORGET_EVERY_S = 1800.0, 60.0
# A sector borrows from at most this many others.
LENDERS = 24
# After a change of sea it borrows only from those that have found one within this time.
SAME_CHANGE_S = 120.0
# So many sectors' levels are saved, no more often than this. Each serves those this near it.
SAVED_SECTORS, SAVE_S, SAVED_REACH_DEG = 24, 5.0, 15.0


class SavedSector(msgspec.Struct, frozen=True):
    bearing_deg: float
    brevity: int
    calibration: SavedCalibration


class Compass:
    """`current` is the latest window's sector. Each is brought up to date only when it is used."""

    def __init__(
        self, settings: DetectorSettings, stream: Stream, model: Model, pfa: float
    ) -> None:
        self._settings, self._stream = settings, stream
        self._model, self._fitted, self._pfa = model, range(0), pfa
        most = min(MAX_SLOTS, max(MAX_SECTOR_CELLS // stream.cells, LEAST_SLOTS))
        self._slots = min(round(360 / stream.beam_deg), most)
        self._sectors: dict[tuple[int, int], Sector] = {}
        self._restored: list[SavedSector] = []
        self._restored_is_fresh = False
        self._saved: list[SavedSector] = []
        self._saved_s = self._forgot_s = -math.inf
        window, hop = settings.features.window, settings.hop_pulses
        timing = Timing(window / stream.prf_hz, hop / stream.prf_hz)
        self._surge = Surge(timing, guard_cells(settings.features, stream.cell_spacing_m))
        self.current = self._open(Aim(stream.bearing_deg))

    def __len__(self) -> int:
        return len(self._sectors)

    @property
    def width_deg(self) -> float:
        return 360 / self._slots

    def turn_to(self, window: Window) -> Sector:
        share = window.pulses / ((1 - SAME_WINDOW) * self._settings.features.window)
        aim = Aim(window.bearing_deg, max(math.ceil(-math.log2(share)), 0))
        if aim == self.current.aim or self._find(aim, bool(window.swept_deg)) is self.current:
            return self.current
        self._forget(self._stream.time_s(window.pulse))
        sector = self._find(aim, bool(window.swept_deg))
        if sector is None and window.swept_deg:
            aim = aim._replace(bearing_deg=self._slot(aim) * self.width_deg)
        self.current.control.calibration.rest()
        self.current = sector or self._open(aim)
        self._update(self.current)
        return self.current

    def set_pfa(self, pfa: float) -> None:
        self._pfa = pfa
        self.current.set_pfa(pfa)

    def change_model(self, model: Model, fitted: range) -> None:
        self._model, self._fitted = model, fitted
        self._restored, self._saved, self._saved_s = [], [], -math.inf
        self.current.change_model(model, fitted)

    def discard_since(self, step: int, time_s: float) -> None:
        """What every sector has seen since then was not sea."""
        spoilt = [each for each in self._sectors.values() if each.seen_s >= time_s]
        for sector in spoilt:
            sector.discard_from(step)
        for sector in spoilt:
            sector.refit()

    def status(self) -> list[SectorStatus]:
        width_deg = round(self.width_deg, 3)
        return [self._sectors[key].status(width_deg) for key in sorted(self._sectors)]

    def save(self) -> list[SavedSector]:
        """Those of a wide scan are thinned out evenly."""
        if self.current.seen_s - self._saved_s >= SAVE_S:
            self._saved_s = self.current.seen_s
            known = {self._key(Aim(s.bearing_deg, s.brevity)): s for s in self._restored}
            for key, sector in self._sectors.items():
                if sector.model is self._model and (levels := sector.control.calibration.save()):
                    known[key] = SavedSector(sector.aim.bearing_deg or 0.0, key[1], levels)
            every = max(math.ceil(len(known) / SAVED_SECTORS), 1)
            self._saved = [known[key] for key in sorted(known, key=lambda k: k[::-1])[::every]]
        return self._saved

    def restore(self, saved: list[SavedSector], fresh: bool) -> None:
        """Call before the first window."""
        self._restored, self._restored_is_fresh = saved, fresh
        self._start(self.current)

    def _slot(self, aim: Aim) -> int:
        return round((aim.bearing_deg or 0.0) / self.width_deg) % self._slots

    def _key(self, aim: Aim) -> tuple[int, int]:
        return self._slot(aim), aim.brevity

    def _find(self, aim: Aim, sweeps: bool) -> Sector | None:
        """A dwell at the edge of a slot keeps to one sector, to whichever side it strays."""
        slot, brevity = self._key(aim)
        if found := self._sectors.get((slot, brevity)):
            return found
        for beside in () if sweeps else (slot - 1, slot + 1):
            found = self._sectors.get((beside % self._slots, brevity))
            if found and _apart_deg(found.aim, aim) <= self.width_deg / 2:
                return found
        return None

    def _forget(self, now_s: float) -> None:
        """Sectors that are stale go, and so does a first one that no window fell in."""
        if now_s - self._forgot_s > FORGET_EVERY_S or not self.current.steps:
            self._forgot_s = now_s
            self._sectors = {
                key: sector
                for key, sector in self._sectors.items()
                if sector.steps and now_s - sector.seen_s <= FORGET_S
            }

    def _open(self, aim: Aim) -> Sector:
        """The shares of the memory that the sectors get add up to under four staring beams'."""
        share = 1 / (2 * len(self._sectors) + 1)
        sector = Sector(
            self._settings, self._stream, self._model, self._pfa, aim, self._surge, share
        )
        sector.control.borrow = partial(self._borrow, sector)
        self._sectors[self._key(aim)] = sector
        self._start(sector)
        return sector

    def _start(self, sector: Sector) -> None:
        """With the levels that were saved near it, or else with its neighbours' clutter."""
        aim = sector.aim
        alike = [each for each in self._restored if each.brevity == aim.brevity]
        nearest = min(alike, key=lambda each: _apart_deg(Aim(each.bearing_deg), aim), default=None)
        if nearest and _apart_deg(Aim(nearest.bearing_deg), aim) <= SAVED_REACH_DEG:
            sector.control.calibration.restore(nearest.calibration, self._restored_is_fresh)
            sector.set_pfa(self._pfa)
        elif len(self._sectors) > 1:
            sector.refit()

    def _update(self, sector: Sector) -> None:
        if sector.model is not self._model:
            sector.change_model(self._model, self._fitted)
        if sector.control.pfa != self._pfa:
            sector.set_pfa(self._pfa)

    def _borrow(self, sector: Sector) -> Loan | None:
        if len(self._sectors) == 1 or sector.control.calibration.state is CalibrationState.RESTORED:
            return None
        return borrow(sector, islice(self._lenders(sector), LENDERS))

    def _lenders(self, sector: Sector) -> Iterator[Sector]:
        """Nearest first."""
        slot, brevity = self._key(sector.aim)
        since_s = sector.changed_s and sector.changed_s - SAME_CHANGE_S
        if since_s is not None and sector.seen_s - since_s > 2 * SAME_CHANGE_S:
            since_s = None
        others = [key for key in self._sectors if key[1] == brevity and key[0] != slot]
        half = self._slots // 2
        for key in sorted(others, key=lambda key: abs((key[0] - slot + half) % self._slots - half)):
            other = self._sectors[key]
            is_as_new = since_s is None or (other.changed_s or -math.inf) >= since_s
            if other.model is sector.model and is_as_new:
                yield other


def _apart_deg(one: Aim, other: Aim) -> float:
    return degrees_apart(one.bearing_deg or 0.0, other.bearing_deg or 0.0)
