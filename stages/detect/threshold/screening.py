"""Which cells are kept out of the clutter record, because they seem to hold a target."""

from collections import deque
from enum import Enum, auto

import numpy as np
from numpy.typing import NDArray

from .change_detection import Change
from .clutter_record import ClutterRecord
from .persistence import SEA_CELLS, SEA_SHARE, Mask, Persistence, Steadiness, widened
from .regions import Regions
from .timing import Timing

# A suspect cell stays barred for this many quarantines, through a target's fades.
HOLD_QUARANTINES = 4
AMNESTY_QUARANTINES = 3


class ScreenState(Enum):
    # Every suspect or tracked cell is barred.
    SCREENING = auto()
    # A new sea has made too many cells suspect. Barred, they would keep the very clutter that
    # made them suspect from ever being counted, so for a while only the earlier ones are.
    AMNESTY = auto()


class ClutterScreen:
    """After each step, `suspects` have favoured a target for long, and `steady` cells hold land."""

    def __init__(self, record: ClutterRecord, regions: Regions, guard: int, timing: Timing) -> None:
        cells = regions.cells
        self._record = record
        self._guard = guard
        self._quarantine = timing.quarantine
        self._persistence = Persistence(cells, timing, guard)
        self._steadiness = Steadiness(cells, timing, regions.hz_per_mps)
        nothing = np.zeros(cells, bool)
        self.suspects = nothing
        self.steady = nothing
        self._amnesty_until = 0
        self._unforgiven = nothing
        self._barred_before_change = nothing
        self._barred_each_second = deque([nothing], maxlen=2 * timing.quarantine // timing.second)

    @property
    def state(self) -> ScreenState:
        in_amnesty = self._record.steps < self._amnesty_until
        return ScreenState.AMNESTY if in_amnesty else ScreenState.SCREENING

    def observe(self, evidence: NDArray[np.float32], hits: Mask, doppler_hz: NDArray) -> None:
        self.suspects = self._persistence.add(evidence > 0)
        self.steady = self._steadiness.add(hits, doppler_hz)

    def likely_clutter(self) -> Mask:
        """The best guess at which cells will leave quarantine as clutter."""
        likely = self._record.unbarred()
        if self.state is ScreenState.AMNESTY:
            return likely
        return likely & ~widened(self._persistence.in_doubt(), self._guard)

    def bar(self, tracked: Mask, strong: Mask, sea_is_new: bool) -> Change | None:
        """Bar this step's targets from the record. Too many at once are a change of sea.

        The cells of `strong` echoes are never a sign of one, and no amnesty covers them.
        """
        record, change = self._record, None
        certain = widened(self.steady, self._guard) | strong
        suspects = widened(self.suspects, self._guard)
        if self.state is ScreenState.AMNESTY:
            record.bar((tracked | suspects) & self._unforgiven)
        else:
            record.bar(suspects, HOLD_QUARANTINES * self._quarantine)
            record.bar(tracked)
            if self._persistence.is_sea(self.suspects & ~certain):
                reason = "a quarter of the cells turned suspect together"
                change = Change("suspect_cells", reason, record.steps - self._quarantine // 2)
                self._grant_amnesty(np.zeros_like(tracked))
            elif sea_is_new and self._too_many_newly_barred(certain):
                self._grant_amnesty(widened(self._barred_before_change, self._guard))
        record.bar(certain)
        return change

    def each_second(self) -> None:
        self._barred_each_second.append(~self._record.unbarred())

    def sea_changed(self) -> None:
        self._barred_before_change = self._barred_each_second[0]

    def _too_many_newly_barred(self, certain: Mask) -> bool:
        new = ~(self._record.unbarred() | self._barred_before_change | certain)
        return bool(np.count_nonzero(new) >= max(SEA_SHARE * len(new), SEA_CELLS))

    def _grant_amnesty(self, unforgiven: Mask) -> None:
        self._amnesty_until = self._record.steps + AMNESTY_QUARANTINES * self._quarantine
        self._unforgiven = unforgiven
        self._record.unbar_all()
