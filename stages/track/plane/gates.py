"""Where each track and candidate is expected, in one table, so that a window costs little."""

import cmath
import math
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import helper, kernel
from ..echoes import NEPERS_PER_DB
from ..plots import SAME_BODY_MPS
from .beams import LEAST_SKIRT_DB, Reading
from .kalman import GATE, MANOEUVRE_MPS, PlanePlot, Prior, fit, folded
from .motion import Motion
from .sightings import Outline

T = TypeVar("T")

# A breaking wave lasts for seconds, so the beam has a new chance at a target only after this time.
CHANCE_S = 2.5
# A target is in view within this many beamwidths of the beam's axis.
IN_VIEW = 0.6
# It has left the scan once the beam has been back this often to where it was, without reaching
# where it should be, or has not been back for this long.
EMPTY_RETURNS, LONGEST_UNSEEN_S = 3, 300.0
# Until a stepped beam has been back to where a target was, the target is taken to be no more than
# this many beamwidths from where it should be.
UNCHECKED_BEAMS = 2.5
# Two echoes are alongside if their ranges agree to within this many standard deviations, besides
# their hulls, and their Dopplers to within this.
ALONGSIDE_DEVIATIONS, ALONGSIDE_MPS = 3.0, 1.5 * SAME_BODY_MPS

_ROW = np.dtype(
    [
        ("used", np.bool_),
        ("time_s", np.float64),
        ("blind_mps", np.float64),
        ("is_new", np.bool_),
        ("manoeuvring", np.float64),
        ("sense", np.float64),
        ("extent_m", np.float64),
        ("log_power", np.float64),
        # The beam's bearing at the latest plot, whether it is there now, and how often it has
        # come back there, and when last.
        ("beam_deg", np.float64),
        ("is_there", np.bool_),
        ("returns", np.int64),
        ("return_s", np.float64),
        # How often the beam has been where the target should be since then, and when last.
        ("chances", np.int64),
        ("chance_s", np.float64),
    ],
    align=True,
)


class Match(NamedTuple, Generic[T]):
    """`log_density` is the plot's, if it is the owner's next, or -inf outside the gate.

    The two are `alongside` if they share a range and a Doppler, on whatever bearings, and the
    owner is much the brighter or has only just been seen. Then they may be one body.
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
        if is_there and not row.is_there and now_s - row.return_s >= CHANCE_S:
            row.returns += 1
            row.return_s = now_s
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


@helper
def _is_in_reach(
    row: np.record,
    place: complex,
    plot: PlanePlot,
    echo: Outline,
    beam_deg: float,
    fastest_mps: float,
) -> bool:
    """A quick test that spares most rows the filter. `place` is the row's, as north + j east."""
    seconds = abs(plot.time_s - row.time_s)
    apart_deg = abs(folded(plot.bearing_deg - math.degrees(cmath.phase(place)), 360.0))
    if not (echo.is_swept or row.returns) and apart_deg > UNCHECKED_BEAMS * beam_deg:
        return False
    slack_m = 2 * _hulls_m(row, plot, echo)
    across_m = plot.range_m * math.radians(max(apart_deg - 2 * UNCHECKED_BEAMS * beam_deg, 0))
    if math.hypot(across_m, plot.range_m - abs(place)) > slack_m + 2 * fastest_mps * seconds:
        return False
    # A target that has crossed the beam has also moved out along it, as a tangent does.
    slack_m += plot.range_m * math.radians(apart_deg) ** 2 / 2 + 3 * MANOEUVRE_MPS * seconds
    return row.is_new or abs(folded(plot.range_m - abs(place), row.blind_mps * seconds)) < slack_m


@helper
def _hulls_m(row: np.record, plot: PlanePlot, echo: Outline) -> float:
    return ALONGSIDE_DEVIATIONS * plot.range_sd_m + (row.extent_m + echo.extent_m) / 2


@helper
def _is_alongside(
    row: np.record, place: complex, velocity: complex, plot: PlanePlot, echo: Outline
) -> bool:
    is_brighter = row.log_power - echo.log_power >= LEAST_SKIRT_DB * NEPERS_PER_DB
    if not is_brighter and echo.began_s - row.time_s >= CHANCE_S:
        return False
    drift_m = plot.closing_sd_mps * abs(plot.time_s - row.time_s)
    closing_mps = -row.sense * (velocity * place.conjugate()).real / max(abs(place), 1e-6)
    apart_mps = abs(folded(plot.closing_mps - closing_mps, max(plot.blind_mps, row.blind_mps)))
    return (
        abs(plot.range_m - abs(place)) < _hulls_m(row, plot, echo) + drift_m
        and apart_mps < ALONGSIDE_MPS + plot.closing_sd_mps
    )


@kernel
def _match(
    rows: NDArray,
    states: NDArray,
    covariances: NDArray,
    plot: PlanePlot,
    echo: Outline,
    beam_deg: float,
    fastest_mps: float,
) -> list[tuple[int, float, bool]]:
    found = []
    for slot, row in enumerate(rows):
        if not row.used:
            continue
        state, seconds = states[slot], plot.time_s - row.time_s
        velocity = complex(state[3], state[2])
        place = complex(state[1], state[0]) + seconds * velocity
        log_density = -np.inf
        if _is_in_reach(row, place, plot, echo, beam_deg, fastest_mps):
            prior = Prior(
                seconds, row.blind_mps, row.is_new, row.manoeuvring, row.sense, fastest_mps
            )
            fitted = fit(state, covariances[slot], prior, plot)
            if fitted.chi_square < GATE:
                log_density = fitted.log_density
        alongside = _is_alongside(row, place, velocity, plot, echo)
        if alongside or log_density > -np.inf:
            found.append((slot, log_density, alongside))
    return found


class Gates(Generic[T]):
    """Each owner's latest motion, and what the beam has done since."""

    def __init__(self, beam_deg: float, max_speed_mps: float) -> None:
        self._beam_deg = float(beam_deg)
        self._max_speed_mps = max_speed_mps
        self._rows: NDArray[Any] = np.zeros(1, _ROW)
        self._states = np.zeros((1, 4))
        self._covariances = np.zeros((1, 4, 4))
        self._slots: dict[T, int] = {}
        self._owners: dict[int, T] = {}
        self._free = [0]

    def __len__(self) -> int:
        return len(self._slots)

    @property
    def owners(self) -> list[T]:
        """In the order of their coming."""
        return list(self._slots)

    def put(self, owner: T, motion: Motion, extent_m: float, peak: Reading) -> None:
        """`owner` has just had a plot, whose strongest reading was `peak`."""
        if owner not in self._slots:
            if not self._free:
                self._grow()
            self._slots[owner] = self._free.pop()
            self._owners[self._slots[owner]] = owner
        slot, time_s = self._slots[owner], motion.time_s
        moving = time_s, motion.blind_mps, motion.plots == 1, motion.manoeuvring, motion.sense
        seen = extent_m, peak.log_power, peak.bearing_deg
        since = True, 0, time_s, 0, time_s
        self._rows[slot] = (True, *moving, *seen, *since)
        self._states[slot] = motion.state
        self._covariances[slot] = motion.covariance

    def excuse(self, owner: T, now_s: float) -> None:
        """The owner is hidden in another's echo. Count its misses afresh."""
        row = self._rows[self._slots[owner]]
        row["returns"] = row["chances"] = 0
        row["return_s"] = row["chance_s"] = now_s

    def remove(self, owner: T) -> None:
        slot = self._slots.pop(owner)
        del self._owners[slot]
        self._rows["used"][slot] = False
        self._free.append(slot)

    def watch(self, now_s: float, beam_deg: float) -> None:
        """Call at every window."""
        _watch(self._rows, self._states, now_s, beam_deg, IN_VIEW * self._beam_deg)

    def match(self, plot: PlanePlot, echo: Outline) -> list[Match[T]]:
        tables = self._rows, self._states, self._covariances
        found = _match(*tables, plot, echo, self._beam_deg, self._max_speed_mps)
        return [Match(self._owners[slot], density, alongside) for slot, density, alongside in found]

    def misses(self, owner: T, now_s: float) -> int:
        """The chances that have given no plot, since the owner's latest."""
        slot = self._slots[owner]
        return int(_misses_of(self._rows[slot : slot + 1], now_s)[0])

    def lost(self, now_s: float, misses: int) -> list[T]:
        """The owners that have had so many misses, or have gone where the beam does not."""
        rows = self._rows
        is_lost = _misses_of(rows, now_s) >= misses
        is_lost |= rows["returns"] - rows["is_there"] - rows["chances"] >= EMPTY_RETURNS
        is_lost |= now_s - rows["time_s"] > LONGEST_UNSEEN_S
        return [self._owners[slot] for slot in np.flatnonzero(is_lost & rows["used"]).tolist()]

    def _grow(self) -> None:
        size = len(self._rows)
        self._rows, self._states, self._covariances = (
            np.concatenate([table, np.zeros_like(table)])
            for table in (self._rows, self._states, self._covariances)
        )
        self._free = list(range(2 * size - 1, size - 1, -1))
