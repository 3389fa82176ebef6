"""What to simulate: a radar, the seas that follow one another, and targets."""

from itertools import pairwise
from typing import Annotated, Any, Literal

import msgspec

from ...configs import FOLDER
from ...pipeline.config import (
    Finite,
    NonNegative,
    Positive,
    Section,
    Share,
    convert,
    merged,
    read_toml,
)
from ..records.stream import LIGHT_MPS, Bearing, Cells, Prf, Site, Stream

SCENARIOS = FOLDER / "scenarios"
SEAS = FOLDER / "seas"
Decibels = Annotated[float, msgspec.Meta(ge=-100, le=100)]


class Radar(Section, frozen=True):
    """The defaults are those of IPIX at Dartmouth, but for a resolution of one cell."""

    cells: Cells = 14
    prf_hz: Prf = 1000.0
    rf_ghz: Positive = 9.39
    first_range_m: Positive = 2574.0
    cell_spacing_m: Positive = 15.0
    resolution_cells: Annotated[float, msgspec.Meta(ge=0.1, le=4)] = 1.0
    falloff_exponent: NonNegative = 3.0
    bearing_deg: Bearing = 128.0
    site: Site | None = None

    @property
    def hz_per_mps(self) -> float:
        return 2 * self.rf_ghz * 1e9 / LIGHT_MPS

    def stream(self) -> Stream:
        return msgspec.convert(self, Stream, from_attributes=True)


class Sea(Section, frozen=True):
    """One state of the sea, reached over `ramp_s` from `start_s`. Positive speeds approach."""

    cnr_db: Decibels
    shape: Annotated[float, msgspec.Meta(ge=0.05, le=1000)]
    doppler_mps: Finite
    width_mps: Annotated[float, msgspec.Meta(ge=0.01, le=10)]
    swell_period_s: Annotated[float, msgspec.Meta(ge=1, le=30)]
    swell_mps: NonNegative
    facet_share: Share
    spike_share: Annotated[float, msgspec.Meta(ge=0, le=0.5)]
    spike_db: Decibels
    spike_mps: Finite
    start_s: NonNegative = 0.0
    ramp_s: NonNegative = 0.0


class Target(Section, frozen=True):
    """A floater, a plain boat, or a vessel of one of six classes, in `cell` at `start_s`.

    `scr_db` is its mean power over the mean clutter-plus-noise power at its range; for a vessel,
    that of its strongest scatterer. `aspect_deg` turns a vessel's bow away from the radar.
    """

    kind: Literal[
        "floater",
        "boat",
        "buoy",
        "small boat",
        "fishing vessel",
        "ferry",
        "cargo ship",
        "sailing ship",
    ]
    cell: Finite
    scr_db: Decibels = 0.0
    speed_mps: Finite = 0.0
    length_m: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 0.0
    aspect_deg: Finite = 20.0
    fading_db: Annotated[float, msgspec.Meta(ge=0, le=20)] = 3.0
    start_s: NonNegative = 0.0
    stop_s: Positive = 1e12


class Scenario(Section, frozen=True):
    sea: Annotated[tuple[Sea, ...], msgspec.Meta(min_length=1)]
    target: tuple[Target, ...] = ()
    radar: Radar = msgspec.field(default_factory=Radar)
    seconds: Positive = 120.0
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0

    def __post_init__(self) -> None:
        if any(a.start_s >= b.start_s for a, b in pairwise(self.sea)):
            raise ValueError("each [[sea]] needs a later start_s than the one before")
        for target in self.target:
            if target.kind not in ("floater", "boat") and not target.length_m:
                raise ValueError(f"a {target.kind} needs its length_m")
            if target.speed_mps == 0 and not 0 <= target.cell <= self.radar.cells - 1:
                raise ValueError(
                    f"a {target.kind} stays in cell {target.cell:g},"
                    f" but the cells are 0 to {self.radar.cells - 1}"
                )

    @property
    def pulses(self) -> int:
        return round(self.seconds * self.radar.prf_hz)

    def sea_at(self, time_s: float) -> Sea:
        sea = self.sea[0]
        for later in self.sea[1:]:
            if time_s >= later.start_s + later.ramp_s:
                sea = later
            elif time_s > later.start_s:
                share = (time_s - later.start_s) / later.ramp_s
                pairs = zip(*map(msgspec.structs.astuple, (sea, later)), strict=True)
                sea = Sea(*(old + share * (new - old) for old, new in pairs))
        return sea


def make_scenario(table: dict[str, Any], origin: str = "scenario") -> Scenario:
    """A scenario from its TOML table. A sea takes what it does not say from its named `state`."""
    seas = convert(table.get("sea", [{}]), list[dict[str, Any]], f"{origin}: [[sea]]")
    filled = [
        read_toml(str(sea.get("state", "moderate")), SEAS)
        | {key: value for key, value in sea.items() if key != "state"}
        for sea in seas
    ]
    return convert(table | {"sea": filled}, Scenario, origin)


def load_scenario(
    preset_or_path: str,
    seconds: float | None = None,
    cells: int | None = None,
    prf: float | None = None,
    seed: int | None = None,
) -> Scenario:
    changes = {"seconds": seconds, "seed": seed, "radar": {"cells": cells, "prf_hz": prf}}
    return make_scenario(merged(read_toml(preset_or_path, SCENARIOS), changes), preset_or_path)
