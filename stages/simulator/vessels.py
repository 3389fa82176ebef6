"""Vessels as rigid sets of scatterers that depend on aspect, and that roll, pitch and yaw."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .radar import Radar
from .speckle import range_response

Floats = NDArray[np.float64]


class Part(NamedTuple):
    """Scatterers from `aft` to `fore`, as shares of the length from the stern.

    There are `fixed` of them, and one more for each `every_m`. `regular` ones are evenly spaced,
    and those on the `sides` lie along the hull's edges.
    """

    aft: float
    fore: float
    height: float  # as a share of the beam
    power_db: float
    fixed: int = 0
    every_m: tuple[float, float] | None = None
    regular: bool = False
    sides: bool = False


class Design(NamedTuple):
    """A scatterer is `aspect_db` stronger from its best side than from its worst.

    The far end is in the near one's shadow by `shadow_db`, and the sides flash by `flash_db` at
    the beam. `swing` scales the roll, pitch and yaw.
    """

    length_m: tuple[float, float]
    slenderness: tuple[float, float]  # length over beam
    scr_db: tuple[float, float]
    parts: tuple[Part, ...]
    aspect_db: float = 7.0
    shadow_db: float = 0.0
    flash_db: float = 0.0
    swing: float = 1.0


# A metre of sea in a narrow beam returns about -25 dBsm, and a boat's best scatterer about 0.
# Each class overlaps the next in length, and more so once aspect has foreshortened it.
DESIGNS = {
    "buoy": Design((1.5, 5), (1, 1.2), (20, 32), (
        Part(0.45, 0.55, 0.8, 0, fixed=1),  # the radar reflector
        Part(0, 1, 0.2, -17, fixed=5),
    )),
    "small boat": Design((4.5, 14), (2.8, 3.6), (20, 32), (
        Part(0, 0.06, 0.3, -1, fixed=2),  # the engine
        Part(0.45, 0.62, 0.6, 0, fixed=2),  # the console
        Part(0.88, 1, 0.4, -4, fixed=2),
        Part(0, 1, 0.2, -13, fixed=5),
    )),
    "fishing vessel": Design((12, 42), (3, 4), (26, 38), (
        Part(0.58, 0.8, 0.9, 0, fixed=6),  # the wheelhouse
        Part(0.02, 0.12, 1, -3, fixed=3),  # the gantry
        Part(0.25, 0.4, 1.2, -6, fixed=2),
        Part(0, 1, 0.3, -12, fixed=8, every_m=(2, 3)),
    )),
    "ferry": Design((32, 130), (4.2, 5.8), (30, 42), (
        Part(0.1, 0.86, 0.7, -4, every_m=(1.2, 2)),  # decks for most of its length
        Part(0.76, 0.86, 0.9, 0, fixed=4),
        Part(0, 1, 0.3, -12, fixed=10),
    )),
    "cargo ship": Design((75, 200), (6, 7.5), (32, 44), (
        Part(0.04, 0.17, 0.9, 1, fixed=10),  # the accommodation block
        Part(0.26, 0.86, 0.5, -2, every_m=(13, 26), regular=True),  # hatches and cranes
        Part(0.94, 1, 0.5, -4, fixed=3),
        Part(0, 1, 0.25, -17, every_m=(3, 5)),
    )),
}  # fmt: skip
# No bundled model is trained or tuned on these, so they show what it makes of a stranger.
STRANGERS = {
    "sailing ship": Design((40, 90), (5, 6.5), (28, 38), (
        Part(0.2, 0.21, 4, -2, fixed=7),  # three masts, with their yards
        Part(0.48, 0.49, 4.5, -2, fixed=7),
        Part(0.76, 0.77, 4, -2, fixed=7),
        Part(0, 1, 0.3, -10, fixed=8),
    )),
}  # fmt: skip
ALL_DESIGNS = DESIGNS | STRANGERS
# These stand still, and are otherwise drawn as a vessel is.
STRUCTURES = {
    "rock": Design((2, 20), (1, 2), (15, 35), (
        Part(0, 1, 0.3, 0, fixed=4, every_m=(1, 3)),
    ), swing=0),
    "breakwater": Design((40, 250), (8, 20), (20, 40), (
        Part(0, 1, 0.3, -3, every_m=(0.8, 2)),
        Part(0.98, 1, 0.8, 0, fixed=1),  # the beacon
    ), swing=0),
}  # fmt: skip
BODIES = ALL_DESIGNS | STRUCTURES
POWER_SPREAD_DB, PLACE_SPREAD = 2.5, 0.02
FLASH_WIDTH_DEG = 6.0
# Peak roll, pitch and yaw of a 10 m hull, in radians. A longer one moves less, and more slowly.
SWING = np.array([0.05, 0.025, 0.02])


class Vessel:
    """One of a class, drawn at random. `points` (n, 3) are forward, to port and up, in metres."""

    def __init__(self, kind: str | Design, rng: np.random.Generator, length_m: float = 0) -> None:
        design = self._design = BODIES[kind] if isinstance(kind, str) else kind
        self.length_m = length_m or float(np.exp(rng.uniform(*np.log(design.length_m), size=1)[0]))
        beam_m = self.length_m / rng.uniform(*design.slenderness)
        points, powers_db, on_sides = [], [], []
        for part in design.parts:
            span_m = (part.fore - part.aft) * self.length_m
            count = part.fixed + (round(span_m / rng.uniform(*part.every_m)) if part.every_m else 0)
            places = np.linspace(0, 1, count) if part.regular else rng.random(count)
            along = part.aft + (part.fore - part.aft) * places + rng.normal(0, PLACE_SPREAD)
            across = rng.uniform(-0.4, 0.4, count) * (0.3 if count <= 2 or part.regular else 1)
            if part.sides:
                across = np.sign(across) * 0.5 * np.sqrt(np.clip(5 * (1 - along), 0, 1))
            on_sides += [part.sides] * count
            up = part.height * rng.uniform(0.6, 1, count)
            points.append(
                np.column_stack([(along - 0.5) * self.length_m, across * beam_m, up * beam_m])
            )
            powers_db.append(part.power_db + rng.normal(0, POWER_SPREAD_DB, count))
        self.points, self._power_db = np.concatenate(points), np.concatenate(powers_db)
        self._on_sides = np.array(on_sides)
        self._facing, self._phase = rng.uniform(0, 2 * np.pi, (2, len(self.points)))
        size = max(self.length_m / 10, 0.5)
        self._swing = design.swing * SWING * rng.uniform(0.3, 1, 3) / size**0.7
        self._radians_per_s = 2 * np.pi / (rng.uniform(3.5, 6, 3) * size**0.35)
        self._swing_phase = rng.uniform(0, 2 * np.pi, 3)

    @property
    def centre_of_power_m(self) -> float:
        """Forward of the middle."""
        return float(np.average(self.points[:, 0], weights=10 ** (self._power_db / 10)))

    def echo(
        self, aspect_deg: float, time_s: Floats, centre: float, cells: Floats, radar: Radar
    ) -> NDArray[np.complex64]:
        """(pulses, cells) over a moment, with its middle in cell `centre`, and not under way.

        Aspect 0 is bow-on. The strongest scatterer has unit power.
        """
        roll, pitch, yaw = (
            self._swing * np.sin(np.outer(time_s, self._radians_per_s) + self._swing_phase)
        ).T[..., None]
        aspect, (forward, port, up) = np.radians(aspect_deg), self.points.T
        nearer_m = (forward + up * pitch) * np.cos(aspect + yaw) + (port + up * roll) * np.sin(
            aspect + yaw
        )
        power_db = self._power_from(aspect, nearer_m[len(time_s) // 2])
        phase = (2 * np.pi * (radar.hz_per_mps * nearer_m % 1) + self._phase).astype(np.float32)
        places = centre - nearer_m[len(time_s) // 2] / radar.cell_spacing_m
        spread = (
            range_response(cells - places[:, None], radar)
            * 10 ** ((power_db - power_db.max()) / 20)[:, None]
        )
        spread = np.where(spread > 1e-6, spread, 0).astype(np.float32)
        return (np.cos(phase) @ spread + 1j * (np.sin(phase) @ spread)).astype(np.complex64)

    def _power_from(self, aspect: float, nearer_m: Floats) -> Floats:
        """Each scatterer's power in decibels."""
        design = self._design
        depth = (nearer_m.max() - nearer_m) / (np.ptp(nearer_m) + 1e-9)
        flash = np.exp(-((np.cos(aspect) / np.radians(FLASH_WIDTH_DEG)) ** 2))
        return (
            self._power_db
            + design.aspect_db / 2 * np.cos(aspect - self._facing)
            - design.shadow_db * depth
            + design.flash_db * flash * self._on_sides
        )
