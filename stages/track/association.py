"""Which plot belongs to which track."""

import math

from .echoes import Echoes
from .plots import SAME_BODY_MPS, SURE_EVIDENCE, Plot, plot_around
from .scales import Scales
from .track import Track

# A track looks this many standard deviations beyond its hull, and never over this many cells.
GATE_DEVIATIONS, MAX_GATE_CELLS = 3.0, 40.0
# A track that has had no plot for this long takes none at another Doppler, which may be anything.
LOST_S = 2.0


def associate(tracks: list[Track], echoes: Echoes, scales: Scales) -> dict[int, Plot]:
    """By track id. Tracks choose in turn, first among echoes at their own Doppler, so can cross."""
    plots: dict[int, Plot] = {}
    taken: set[int] = set()
    for any_doppler in (False, True):
        for track in tracks:
            if track.id in plots or (any_doppler and track.unseen_s > LOST_S):
                continue
            seed = _seed(track, echoes, scales, taken, any_doppler)
            if seed is None:
                continue
            plot = plot_around(seed, echoes, scales)
            if plot.first <= seed <= plot.last:
                taken.update(range(plot.first, plot.last + 1))
                plots[track.id] = plot
    return plots


def _seed(
    track: Track, echoes: Echoes, scales: Scales, taken: set[int], any_doppler: bool
) -> int | None:
    """The likeliest free cell in the gate. An echo at another Doppler has to be strong."""
    variance, half = track.plot_variance, track.extent / 2
    gate = min(GATE_DEVIATIONS * math.sqrt(variance) + half - 0.5, MAX_GATE_CELLS)
    first, stop = max(math.ceil(track.cell - gate), 0), max(int(track.cell + gate) + 1, 0)
    best, seed = SURE_EVIDENCE if any_doppler else 0.0, None
    for cell, evidence in enumerate(echoes.evidence[first:stop].tolist(), first):
        merit = evidence - max(abs(cell - track.cell) - half, 0) ** 2 / (2 * variance)
        if merit <= best or cell in taken:
            continue
        if any_doppler or _has_its_doppler(track, float(echoes.doppler_hz[cell]), scales):
            best, seed = merit, cell
    return seed


def _has_its_doppler(track: Track, doppler_hz: float, scales: Scales) -> bool:
    return any(
        abs(scales.folded_hz(doppler_hz - own_hz)) < SAME_BODY_MPS * scales.hz_per_mps
        for own_hz in (track.doppler_hz, track.mean_doppler_hz)
    )
