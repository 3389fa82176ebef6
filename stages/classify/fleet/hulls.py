"""Families of hulls in each class, and the ways in which their members differ."""

import numpy as np

from ...simulator.vessels import ALL_DESIGNS, DESIGNS, Design, Part
from ..settings import Hulls

Layout = tuple[Part, ...]

# Length, length over beam, and SCR, which depends on range and sea as much as on the class.
# Lengths and SCRs are commonest in the middle of their spans, and rare at the ends.
SPANS = {
    "buoy": ((1, 5.5), (1, 1.3), (12, 40)),
    "small boat": ((4.5, 17), (2.4, 4), (12, 42)),
    "fishing vessel": ((12, 52), (2.8, 4.8), (17, 47)),
    "ferry": ((32, 165), (3.8, 6.5), (20, 52)),
    "cargo ship": ((70, 290), (5.5, 8), (22, 55)),
}
# The bundled models train on these, on the plain designs, and on layouts drawn at random.
TRAINED: dict[str, dict[str, Layout]] = {
    "buoy": {
        "spar": (Part(0.45, 0.55, 2, 0, 1), Part(0.3, 0.7, 0.5, -14, 2)),
        "lattice": (Part(0.4, 0.6, 1.5, 0, 1), Part(0.25, 0.75, 1, -8, 3)),
    },
    "small boat": {
        "open boat": (Part(0, 0.08, 0.4, 0, 2), Part(0.3, 0.6, 0.5, -4, 2)),
        "cabin cruiser": (
            Part(0.3, 0.7, 0.7, 0, 4), Part(0, 0.05, 0.3, -4, 2), Part(0.8, 1, 0.4, -7, 2),
        ),
    },
    "fishing vessel": {
        "side trawler": (
            Part(0.08, 0.35, 0.9, 0, 6), Part(0.65, 0.75, 1.3, -4, 2), Part(0.9, 1, 0.5, -7, 2),
        ),
        "beam trawler": (
            Part(0.2, 0.45, 0.9, 0, 5), Part(0.55, 0.65, 1.4, -2, 4), Part(0, 0.08, 0.6, -6, 2),
        ),
    },
    "ferry": {
        "ro-pax": (
            Part(0.2, 0.88, 0.9, -2, 0, (1.5, 3)), Part(0, 0.05, 0.5, 0, 3),
            Part(0.22, 0.3, 1.3, 1, 3),
        ),
        "double-ender": (Part(0.06, 0.94, 0.6, -4, 0, (1.5, 3)), Part(0.42, 0.58, 1, 0, 5)),
        "passenger ship": (
            Part(0.08, 0.85, 0.8, -2, 0, (2.5, 6), True), Part(0.15, 0.8, 0.6, -4, 12),
        ),
    },
    "cargo ship": {
        "tanker": (
            Part(0.02, 0.18, 0.9, 0, 10), Part(0.48, 0.55, 0.5, -5, 4), Part(0.94, 1, 0.5, -6, 3),
        ),
        "geared bulker": (
            Part(0.03, 0.15, 0.9, 0, 8), Part(0.28, 0.82, 0.9, -1, 4, None, True),
            Part(0.2, 0.9, 0.3, -9, 0, (8, 14), True), Part(0.95, 1, 0.5, -5, 2),
        ),
        "container ship": (
            Part(0.1, 0.22, 1.1, 2, 8), Part(0.25, 0.92, 0.7, -3, 0, (6.5, 15), True),
        ),
    },
}  # fmt: skip
# No bundled model is trained or tuned on these.
UNSEEN: dict[str, dict[str, Layout]] = {
    "buoy": {
        "can": (Part(0.2, 0.8, 0.6, 0, 2),),
        "weather buoy": (Part(0.4, 0.6, 1.2, 0, 2), Part(0.1, 0.9, 0.4, -11, 6)),
    },
    "small boat": {
        "yacht": (Part(0.55, 0.6, 3, 0, 2), Part(0, 0.2, 0.4, -5, 3), Part(0.92, 1, 0.4, -7, 1)),
        "workboat": (Part(0.6, 0.85, 0.8, 0, 3), Part(0.05, 0.3, 0.4, -4, 2)),
    },
    "fishing vessel": {
        "longliner": (Part(0.35, 0.6, 0.9, 0, 6), Part(0, 0.35, 0.6, -7, 5)),
        "seiner": (
            Part(0.66, 0.9, 1, 0, 5), Part(0.45, 0.5, 1.6, -2, 2), Part(0, 0.2, 0.5, -5, 4),
        ),
    },
    "ferry": {
        "fast ferry": (Part(0.02, 0.75, 0.5, -2, 0, (1, 2.5)), Part(0.55, 0.65, 0.8, 1, 3)),
        "island ferry": (Part(0.35, 0.9, 0.9, -1, 0, (1, 2)), Part(0, 0.3, 0.3, -6, 6)),
    },
    "cargo ship": {
        "coaster": (
            Part(0, 0.12, 0.9, 0, 7), Part(0.18, 0.88, 0.3, -8, 0, (20, 35), True),
            Part(0.93, 0.97, 1, -4, 2),
        ),
        "gas carrier": (
            Part(0.06, 0.2, 1, 0, 9), Part(0.32, 0.84, 0.7, -4, 5, None, True),
            Part(0.25, 0.9, 0.5, -12, 0, (4, 8)),
        ),
    },
}  # fmt: skip
# This share of the varied hulls has a layout drawn at random, so that size must count for most.
RANDOM_SHARE = 0.1
PART_SPREAD_DB, PLACE_SPREAD, COUNT_SPREAD = 2.0, 0.025, 0.35


def _random_layout(rng: np.random.Generator) -> Layout:
    starts = rng.uniform(0, 0.85, rng.integers(2, 5))
    return tuple(
        Part(aft, min(aft + rng.uniform(0.05, 0.4), 1), 0.8, rng.uniform(-6, 0), 4)
        for aft in starts.tolist()
    )


def _altered(part: Part, density: float, rng: np.random.Generator) -> Part:
    aft, fore = np.sort(rng.normal((part.aft, part.fore), PLACE_SPREAD).clip(0, 1)).tolist()
    density = 1 if part.regular else density
    return part._replace(
        aft=aft,
        fore=fore,
        power_db=rng.normal(part.power_db, PART_SPREAD_DB),
        fixed=max(round(part.fixed * density), 1),
        every_m=part.every_m and (part.every_m[0] / density, part.every_m[1] / density),
    )


def draw_design(kind: str, hulls: Hulls, rng: np.random.Generator) -> Design:
    """One vessel's design: a family's layout, altered, on plating of its own."""
    if hulls == "plain" or kind not in DESIGNS:
        return ALL_DESIGNS[kind]
    layouts = [*(UNSEEN if hulls == "unseen" else TRAINED)[kind].values()]
    if hulls == "varied":
        layouts.append(DESIGNS[kind].parts)
    layout = layouts[rng.integers(len(layouts))]
    if hulls == "varied" and kind != "buoy" and rng.random() < RANDOM_SHARE:
        layout = _random_layout(rng)
    density = float(np.exp(rng.normal(0, COUNT_SPREAD)))
    plating_db = rng.uniform(-24, -10) if kind == "buoy" else rng.uniform(-20, -7)
    plating = Part(0, 1, 0.25, plating_db, 5, (2, 8), sides=rng.random() < 0.7)
    lengths_m, slenderness, scrs_db = SPANS[kind]
    length_m = float(np.exp(rng.uniform(*np.log(lengths_m), size=2).mean()))
    scr_db = float(rng.uniform(*scrs_db, size=2).mean())
    return Design(
        (length_m, length_m),
        slenderness,
        (scr_db, scr_db),
        parts=(*(_altered(part, density, rng) for part in layout), plating),
        aspect_db=rng.uniform(2, 14),
        shadow_db=max(rng.uniform(-6, 10), 0),
        flash_db=max(rng.uniform(-6, 15), 0),
        swing=float(np.exp(rng.uniform(-1.5, 0.8))),
    )
