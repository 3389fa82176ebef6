"""Whether a track is a bird's: small, quick and brief, with wings that beat."""

from collections.abc import Iterable

import numpy as np

from .echoes import Echoes
from .plots import SAME_BODY_MPS, Plot
from .scales import Scales
from .track import Track

# Whatever is slower than this in range may be a swimmer or a floater, and is never called a bird.
SLOWEST_MPS = 2.0
# Nor is anything longer than this, or than this many cells.
LONGEST_M, LONGEST_CELLS = 6.0, 1.75
# A bird has crossed the beam by the time that it has been seen for this long, or is this old.
# So this is the longest that a boat taken for one can go without an alarm.
CROSSING_S, OLDEST_S = 10.0, 20.0
# This much flutter, summed over a track's plots, is a bird's, and this little is not.
WINGBEATS, NO_WINGBEATS = 2.0, -1.5
# A tentative track between the two waits this long at most to be judged.
DOUBT_S = 2.0
# An echo that has been gone for this long has left the beam. If it was so brief, it was a bird,
# unless its plots were as rigid as this on average.
GONE_S, RIGID = 4.0, -1.5
# An echo seen for less than this share of its time may just have faded, so must flutter too.
PLAIN_SHARE = 0.75
# A new track looks back this many windows for wingbeats.
EARLIER_WINDOWS = 4


def earlier_flutter(plot: Plot, windows: Iterable[Echoes], scales: Scales) -> float:
    """The flutter of the echo that led up to `plot`, summed over `windows`."""
    near = slice(max(plot.first - scales.pool, 0), plot.last + scales.pool + 1)
    total = 0.0
    for echoes in windows:
        cell = near.start + int(np.argmax(echoes.evidence[near]))
        apart_hz = scales.folded_hz(float(echoes.doppler_hz[cell]) - plot.doppler_hz)
        if abs(apart_hz) < SAME_BODY_MPS * scales.hz_per_mps:
            total += scales.weight * float(echoes.flutter[cell])
    return total


def is_bird(track: Track, now_s: float, scales: Scales) -> bool:
    if not _could_be_one(track, now_s, scales):
        return False
    if track.flutter >= WINGBEATS:
        return True
    is_patchy = track.seen_s < PLAIN_SHARE * (now_s - track.born_s - track.unseen_s)
    is_faint = is_patchy or track.confirmation is None or track.confirmation.by == "slow"
    windows = track.seen_s / scales.step_s * scales.weight
    return track.unseen_s >= GONE_S and track.flutter > (
        WINGBEATS / 2 if is_faint else RIGID * windows
    )


def is_in_doubt(track: Track, now_s: float, scales: Scales) -> bool:
    """Whether to look a little longer before confirming a track, lest a bird raise an alarm."""
    is_new = now_s - track.born_s < DOUBT_S
    is_open = track.flutter != 0 and NO_WINGBEATS < track.flutter < WINGBEATS
    return is_new and is_open and _could_be_one(track, now_s, scales)


def _could_be_one(track: Track, now_s: float, scales: Scales) -> bool:
    if scales.doppler_is_speed:
        speed_mps = track.closing_mps(scales)
    else:
        speed_mps = track.mean_doppler_hz / scales.hz_per_mps
    is_small = track.extent <= max(LONGEST_M / scales.spacing_m, LONGEST_CELLS)
    is_brief = track.seen_s < CROSSING_S and now_s - track.born_s < OLDEST_S
    return is_small and is_brief and abs(speed_mps) > SLOWEST_MPS
