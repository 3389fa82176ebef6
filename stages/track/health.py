"""How long a confirmed track lives on. Each of its two healths is a sum of recent evidence."""

from .plots import SURE_EVIDENCE, Plot
from .scales import Scales
from .track import Track

# A track gains its plots' evidence less this cost, and pays it for a miss.
WINDOW_COST = 0.4
# It can save up for a fade this long, such as a swell's shadow, and starts with this share of that.
COAST_S, FIRST_HEALTH = 8.0, 0.75
# It takes nearly as much slow evidence, in nats, to give up a track as it took to confirm one.
MOST_SLOW_HEALTH = 6.0
# At its own Doppler the sea alone would drain the slow health only slowly. So each window costs
# this much more, and a share of the track's usual gain, which is averaged over this time.
LEAST_TOLL, TOLL_SHARE, USUAL_S = 0.03, 0.3, 20.0


def _coast_windows(scales: Scales) -> float:
    return max(COAST_S / scales.step_s * scales.weight, 4)


def endow(track: Track, scales: Scales) -> None:
    """Give a newly confirmed track its health."""
    track.health = FIRST_HEALTH * WINDOW_COST * _coast_windows(scales)
    track.slow_health = FIRST_HEALTH * MOST_SLOW_HEALTH


def survives(track: Track, plot: Plot | None, slow_gain: float, scales: Scales) -> bool:
    """Take one window. A track lives on its plots, or on the slow sum's gain at its place."""
    windows = _coast_windows(scales)
    gain = (0 if plot is None else plot.evidence) - WINDOW_COST
    if track.is_belied(scales):
        # So moves a wave's crest, whose water stays behind. Only sure plots can outweigh that.
        gain -= SURE_EVIDENCE
        slow_gain = -SURE_EVIDENCE
    track.health = min(max(track.health + scales.weight * gain, 0), WINDOW_COST * windows)

    track.usual_gain += min(scales.step_s / USUAL_S, 1) * (slow_gain - track.usual_gain)
    gain = slow_gain - LEAST_TOLL - TOLL_SHARE * max(track.usual_gain, 0)
    track.slow_health = min(max(track.slow_health + scales.weight * gain, 0), MOST_SLOW_HEALTH)
    return track.health > 0 or track.slow_health > 0
