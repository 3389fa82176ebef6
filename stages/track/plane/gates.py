"""Where each track and candidate is expected, in one table, so that a window costs little."""

import math
from typing import Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ..plots import SAME_BODY_MPS
from .motion import GATE, MANOEUVRE_MPS, Motion, PlanePlot, fit, folded

T = TypeVar("T")

# A breaking wave lasts for seconds, so the beam has a new chance at a target only after this time.
CHANCE_S = 2.5
# A target is in view within this many beamwidths of the beam's axis.
IN_VIEW = 0.6
# Two echoes are alongside if their ranges agree to within this many standard deviations, besides
# their hulls, and their Dopplers to within this.
ALONGSIDE_DEVIATIONS, ALONGSIDE_MPS = 3.0, 1.5 * SAME_BODY_MPS

_ROW = np.dtype(
    [
        ("used", np.bool_),
        ("time_s", np.float64),
        ("blind_mps", np.float64),
        ("is_new", np.bool_),
        ("extent_m", np.float64),
        # The beam's bearing at the latest plot, whether it is there now, and how often it has
        # come back there.
        ("beam_deg", np.float64),
        ("is_there", np.bool_),
        ("returns", np.int64),
        # How often the beam has been where the target should be since then, and when last.
        ("chances", np.int64),
        ("chance_s", np.float64),
    ],
    align=True,
)


class Match(NamedTuple, Generic[T]):
    """`log_density` is the plot's, if it is the owner's next, or -inf outside the gate.

    The two are `alongside` if they share a range and a Doppler, on whatever bearings.
    """

    owner: T
    log_density: float
    alongside: bool


@helper
def _misses(row: np.record, now_s: float) -> int:
    """The latest chance is no miss until its plot has had time to come."""
    return max(row.chances - (now_s - row.chance_s < CHANCE_S), 0)


@kernel
def _watch(rows: NDArray, states: NDArray, now_s: float, beam_deg: float, view_deg: float) -> None:
    for slot, row in enumerate(rows):
        if not row.used:
            continue
        is_there = abs(folded(beam_deg - row.beam_deg, 360.0)) <= view_deg
        row.returns += is_there and not row.is_there
        row.is_there = is_there
        if now_s - row.chance_s >= CHANCE_S:
            state, seconds = states[slot], now_s - row.time_s
            bearing = math.atan2(state[0] + seconds * state[2], state[1] + seconds * state[3])
            if abs(folded(beam_deg - math.degrees(bearing), 360.0)) <= view_deg:
                row.chances += 1
                row.chance_s = now_s


@kernel
def _misses_of(rows: NDArray, now_s: float) -> NDArray[np.int64]:
    return np.array([_misses(row, now_s) for row in rows])


@kernel
def _match(
    rows: NDArray,
    states: NDArray,
    covariances: NDArray,
    plot: PlanePlot,
    extent_m: float,
    max_speed_mps: float,
) -> list[tuple[int, float, bool]]:
    found = []
    for slot, row in enumerate(rows):
        if not row.used:
            continue
        state, seconds = states[slot], plot.time_s - row.time_s
        east, north = state[0] + seconds * state[2], state[1] + seconds * state[3]
        range_m = max(math.hypot(east, north), 1e-6)
        error_m = abs(folded(plot.range_m - range_m, row.blind_mps * abs(seconds)))
        reach_m = ALONGSIDE_DEVIATIONS * plot.range_sd_m + (row.extent_m + extent_m) / 2
        swing_m = (max_speed_mps * seconds) ** 2 / (2 * range_m) if row.is_new else 0.0
        if error_m > 2 * reach_m + 3 * MANOEUVRE_MPS * abs(seconds) + swing_m:
            continue
        closing_mps = -(east * state[2] + north * state[3]) / range_m
        error_mps = abs(folded(plot.closing_mps - closing_mps, max(plot.blind_mps, row.blind_mps)))
        alongside = (
            error_m < reach_m + plot.closing_sd_mps * abs(seconds)
            and error_mps < ALONGSIDE_MPS + plot.closing_sd_mps
        )
        log_density, chi_square, _, _ = fit(
            state, covariances[slot], seconds, row.blind_mps, row.is_new, max_speed_mps, plot
        )
        if alongside or chi_square < GATE:
            found.append((slot, log_density if chi_square < GATE else -np.inf, alongside))
    return found


class Gates(Generic[T]):
    """Each owner's latest motion, and what the beam has done since."""

    def __init__(self, beam_deg: float, max_speed_mps: float) -> None:
        self._view_deg = IN_VIEW * beam_deg
        self._max_speed_mps = max_speed_mps
        self._rows = np.zeros(1, _ROW)
        self._states = np.zeros((1, 4))
        self._covariances = np.zeros((1, 4, 4))
        self._slots: dict[T, int] = {}
        self._owners: dict[int, T] = {}
        self._free = [0]

    def __len__(self) -> int:
        return len(self._slots)

    def __contains__(self, owner: T) -> bool:
        return owner in self._slots

    @property
    def owners(self) -> list[T]:
        """In the order of their coming."""
        return list(self._slots)

    def put(self, owner: T, motion: Motion, extent_m: float, beam_deg: float) -> None:
        """`owner` has just had a plot, with the beam at `beam_deg`."""
        if owner not in self._slots:
            if not self._free:
                self._grow()
            self._slots[owner] = self._free.pop()
            self._owners[self._slots[owner]] = owner
        slot, time_s = self._slots[owner], motion.time_s
        seen = True, time_s, motion.blind_mps, motion.plots == 1, extent_m
        self._rows[slot] = (*seen, beam_deg, True, 0, 0, time_s)
        self._states[slot] = motion.state
        self._covariances[slot] = motion.covariance

    def remove(self, owner: T) -> None:
        slot = self._slots.pop(owner)
        del self._owners[slot]
        self._rows["used"][slot] = False
        self._free.append(slot)

    def watch(self, now_s: float, beam_deg: float) -> None:
        """Call at every window."""
        _watch(self._rows, self._states, now_s, beam_deg, self._view_deg)

    def match(self, plot: PlanePlot, extent_m: float) -> list[Match[T]]:
        tables = self._rows, self._states, self._covariances
        found = _match(*tables, plot, extent_m, self._max_speed_mps)
        return [Match(self._owners[slot], *rest) for slot, *rest in found]

    def misses(self, owner: T, now_s: float) -> int:
        """The chances that have given no plot, since the owner's latest."""
        slot = self._slots[owner]
        return int(_misses_of(self._rows[slot : slot + 1], now_s)[0])

    def returns(self, owner: T) -> int:
        """How often the beam has come back to the bearing of the owner's latest plot."""
        return int(self._rows["returns"][self._slots[owner]])

    def lost(self, now_s: float, misses: int, returns: int, unseen_s: float) -> list[T]:
        """The owners that have reached any of those limits."""
        rows = self._rows
        is_lost = (_misses_of(rows, now_s) >= misses) | (rows["returns"] >= returns)
        is_lost |= now_s - rows["time_s"] > unseen_s
        return [self._owners[slot] for slot in np.flatnonzero(is_lost & rows["used"]).tolist()]

    def _grow(self) -> None:
        size = len(self._rows)
        self._rows, self._states, self._covariances = (
            np.concatenate([table, np.zeros_like(table)])
            for table in (self._rows, self._states, self._covariances)
        )
        self._free = list(range(2 * size - 1, size - 1, -1))
