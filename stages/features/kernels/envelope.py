"""Whether a line lasts its segment, as a target does and a burst of clutter does not."""

from ...numerics.jit import helper
from ...numerics.lanes import (
    Complex,
    Real,
    Rows,
    absolute,
    conjugate,
    get,
    log,
    maximum,
    minimum,
    power,
    put,
    real,
    spread,
)
from . import columns as col
from .constants import FLOOR, LEAST_UNFITTED, PIECES
from .plan import Plan
from .scratch import Scratch
from .whitening import add_to_profile

# `Scratch.pieces` holds a line three times: whitened in Doppler and in time, raw, and whitened in
# Doppler alone. The last has the line's own envelope, with little of the sea beside it.
RAW, UNWEIGHTED = PIECES, 2 * PIECES


@helper
def piece_sums(pieces: Rows, first: int, count: int) -> tuple[Complex, Real]:
    total, energy = spread(0j), spread(FLOOR)
    for row in range(first, first + count):
        total += get(pieces, row)
        energy += power(get(pieces, row))
    return total, energy


@helper
def _fit_shape(line: int, plan: Plan, work: Scratch) -> None:
    """Fit a parabola to the pieces. A burst's edge tilts it, and a burst's peak bows it down."""
    level, tilt, bow, energy = spread(0j), spread(0j), spread(0j), spread(FLOOR)
    for piece in range(PIECES):
        value = get(work.pieces, UNWEIGHTED + piece)
        level += value * plan.envelopes[0, piece]
        tilt += value * plan.envelopes[1, piece]
        bow += value * plan.envelopes[2, piece]
        energy += power(value)
    fitted = power(level) + power(tilt) + power(bow) + FLOOR
    unfitted = maximum(energy - fitted, energy * LEAST_UNFITTED)
    along = conjugate(level) / (power(level) + FLOOR)
    share = 1 / len(plan.segments)
    add_to_profile(work.profile, line + col.CLARITY, log(fitted / unfitted), share)
    add_to_profile(work.profile, line + col.TILT, absolute(real(tilt * along)), share)
    add_to_profile(work.profile, line + col.BOW, real(bow * along), share)


@helper
def _duration(pieces: Rows) -> Real:
    total, squares = piece_sums(pieces, UNWEIGHTED, PIECES)[1], spread(FLOOR)
    for piece in range(UNWEIGHTED, UNWEIGHTED + PIECES):
        share = power(get(pieces, piece)) / total
        squares += share * share
    return minimum(1 / (squares * PIECES), spread(1))


@helper
def describe_envelope(line: int, is_first: bool, plan: Plan, work: Scratch) -> None:
    _fit_shape(line, plan, work)
    pieces, eighth = work.pieces, PIECES // 8
    least, most, ends, weakest = spread(1e30), spread(FLOOR), spread(1e30), spread(1e30)
    for piece in range(0, PIECES, eighth):
        strength = power(piece_sums(pieces, UNWEIGHTED + piece, eighth)[0]) + FLOOR
        least, most = minimum(least, strength), maximum(most, strength)
        if piece in (0, PIECES - eighth):
            ends = minimum(ends, strength)
    for piece in range(RAW, RAW + PIECES, 2 * eighth):
        weakest = minimum(weakest, power(piece_sums(pieces, piece, 2 * eighth)[0]) + FLOOR)
    weakest_power = log(weakest) + 2 * log(spread(4 / len(plan.taper)))
    found = log(ends / most), log(least / most), _duration(pieces), weakest_power
    for column, value in enumerate(found, line + col.ENDS):
        put(work.profile, column, value if is_first else minimum(value, get(work.profile, column)))
