"""The IPIX recordings that the literature uses, and where their targets are."""

from pathlib import Path

from ...stages.ingest.truth import FOREVER_S, Presence

# McMaster counts cells from 1: the target's cell, then the first and last that it affects.
_CELLS = {
    "19931107_135603_starea": (9, 8, 11),
    "19931108_220902_starea": (7, 6, 8),
    "19931109_191449_starea": (7, 6, 8),
    "19931109_202217_starea": (7, 6, 9),
    "19931110_001635_starea": (7, 5, 8),
    "19931111_163625_starea": (8, 7, 10),
    "19931118_023604_starec0000": (8, 7, 10),
    "19931118_162155_starec0000": (7, 6, 9),
    "19931118_162658_starec0000": (7, 6, 9),
    "19931118_174259_starec0000": (7, 6, 9),
    # Only the target's own cell is published for this one, so the guard stands in for the rest.
    "19980204_163113_antstep": (24, 22, 26),
}
# Shi et al. (2023): mean Pd over the ten 1993 recordings and four polarisations, at Pfa 1e-3 on
# the training clutter and 0.512 s. The last three are from their second comparison.
PUBLISHED_PD = {
    "HE": 0.33,
    "hull-pol": 0.53,
    "hurst-all": 0.55,
    "hull-tri": 0.65,
    "hull-tf": 0.70,
    "paper": 0.83,
    "knn": 0.71,
    "forest": 0.75,
    "svm": 0.77,
}


def known_truth(path: Path) -> list[Presence] | None:
    if path.stem.lower() not in _CELLS:
        return None
    target, first, last = _CELLS[path.stem.lower()]
    return [Presence(0, FOREVER_S, (target - 1,), tuple(range(first - 1, last)), "sphere")]
