"""What to simulate: a radar and its receiver, the seas that follow one another, and targets."""

from typing import Annotated, Any, Literal

import msgspec
import numpy as np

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
from ..records.stream import Bearing, Pol, Stream
from .ais.settings import Reception, Transponder
from .radar import Decibels, Radar, Receiver, Waveform
from .scan.antenna import Antenna

SCENARIOS = FOLDER / "scenarios"
SEAS = FOLDER / "seas"
Width = Annotated[float, msgspec.Meta(ge=0.01, le=10)]
BurstSeconds = Annotated[float, msgspec.Meta(ge=0.01, le=10)]
NEVER_S = 1e12
# A reciprocal scattering matrix has three elements, since HV and VH are the same.
ELEMENT: dict[Pol, int] = {"hh": 0, "hv": 1, "vh": 1, "vv": 2}


class Sea(Section, frozen=True):
    """One state of the sea, reached over `ramp_s` from `start_s`. Positive speeds approach.

    A `walker_share` of its power is Bragg scatter and whitecaps, and the rest is ripples, facets
    and spikes. Bursts come on top. channel.toml and seas/bursty.toml explain each key.
    """

    cnr_db: Decibels
    shape: Annotated[float, msgspec.Meta(ge=0.05, le=1000)]
    doppler_mps: Finite
    width_mps: Width
    swell_period_s: Annotated[float, msgspec.Meta(ge=1, le=30)]
    swell_mps: NonNegative
    facet_share: Share
    spike_share: Annotated[float, msgspec.Meta(ge=0, le=0.5)]
    spike_db: Decibels
    spike_mps: Finite
    start_s: NonNegative = 0.0
    ramp_s: NonNegative = 0.0
    walker_share: Share = 0.0
    whitecap_share: Share = 0.0
    whitecap_mps: Finite = 1.5
    whitecap_width_mps: Width = 0.6
    bursts_per_s: Annotated[float, msgspec.Meta(ge=0, le=10)] = 0.0
    burst_db: Decibels = 11.0
    burst_spread_db: Annotated[float, msgspec.Meta(ge=0, le=20)] = 2.0
    burst_mps: Finite = 1.8
    burst_spread_mps: NonNegative = 0.3
    burst_acceleration_mps2: NonNegative = 2.0
    burst_shortest_s: BurstSeconds = 0.1
    burst_longest_s: BurstSeconds = 0.4
    burst_flatness: Annotated[float, msgspec.Meta(ge=0.5, le=20)] = 1.0
    bearing_deg: Bearing = 0.0

    def __post_init__(self) -> None:
        if self.burst_shortest_s > self.burst_longest_s:
            raise ValueError("burst_shortest_s is longer than burst_longest_s")


class Polarimetry(Section, frozen=True):
    """How the sea looks to a radar with `channels`. Powers are over that of HH.

    Breaking water is whitecaps, spikes and bursts. polarimetric.toml explains each key.
    """

    vv_db: Decibels = -1.0
    cross_db: Decibels = -6.0
    vv_breaking_db: Decibels = -5.0
    cross_breaking_db: Decibels = -2.0
    like_correlation: Share = 0.25
    like_phase_deg: Finite = 0.0
    cross_correlation: Share = 0.85


class Rain(Section, frozen=True):
    """A shower. `over_sea_db` is its power over the sea's mean at the same range."""

    over_sea_db: Decibels = 5.0
    speed_mps: Finite = 6.0
    width_mps: Width = 1.0
    first_cell: NonNegative = 0.0
    last_cell: NonNegative = 1e12
    start_s: NonNegative = 0.0
    stop_s: Positive = NEVER_S


class Birds(Section, frozen=True):
    """Birds that cross the beam at random times and headings. Each draws from these spans."""

    count: Annotated[int, msgspec.Meta(ge=0, le=10_000)]
    scr_db: tuple[Decibels, Decibels] = (-15.0, 0.0)
    airspeed_mps: tuple[Positive, Positive] = (8.0, 16.0)
    crossing_s: tuple[Positive, Positive] = (2.0, 8.0)
    start_s: NonNegative = 0.0
    stop_s: Positive = NEVER_S


class Target(Section, frozen=True):
    """A floater, a plain boat, a bird, a vessel or a fixed structure, in `cell` at `start_s`.

    `scr_db` is its mean power over the mean clutter-plus-noise power at its range; for a vessel,
    that of its strongest scatterer. `aspect_deg` turns a vessel's bow away from the radar.
    It moves along its bearing at `speed_mps`, or else on `course_deg` at `ground_speed_mps`.
    """

    kind: Literal[
        "floater",
        "boat",
        "bird",
        "buoy",
        "small boat",
        "fishing vessel",
        "ferry",
        "cargo ship",
        "sailing ship",
        "rock",
        "breakwater",
    ]
    cell: Finite
    scr_db: Decibels = 0.0
    speed_mps: Finite = 0.0
    length_m: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 0.0
    aspect_deg: Finite = 20.0
    fading_db: Annotated[float, msgspec.Meta(ge=0, le=20)] = 3.0
    start_s: NonNegative = 0.0
    stop_s: Positive = NEVER_S
    bearing_deg: Bearing | None = None
    course_deg: Bearing | None = None
    ground_speed_mps: NonNegative = 0.0
    turn_deg_per_s: Finite = 0.0
    ais: Transponder | None = None
    # Its echo in HH, in HV and VH, and in VV, over `scr_db`. Unless given, each is drawn.
    scattering_db: tuple[Decibels, Decibels, Decibels] | None = None
    scattering_deg: tuple[Finite, Finite, Finite] | None = None

    def __post_init__(self) -> None:
        if self.course_deg is None and (self.ground_speed_mps or self.turn_deg_per_s):
            raise ValueError("ground_speed_mps and turn_deg_per_s need a course_deg")
        if self.course_deg is not None and self.speed_mps:
            raise ValueError("with a course_deg, give ground_speed_mps in place of speed_mps")


class Scenario(Section, frozen=True):
    sea: Annotated[tuple[Sea, ...], msgspec.Meta(min_length=1)]
    target: tuple[Target, ...] = ()
    radar: Radar = msgspec.field(default_factory=Radar)
    seconds: Positive = 120.0
    seed: Annotated[int, msgspec.Meta(ge=0)] = 0
    rain: tuple[Rain, ...] = ()
    birds: tuple[Birds, ...] = ()
    receiver: Receiver = msgspec.field(default_factory=Receiver)
    waveform: Waveform | None = None
    antenna: Antenna | None = None
    wind_from_deg: Bearing | None = None
    downwind_db: Decibels = -6.0
    ais: Reception = msgspec.field(default_factory=Reception)
    polarimetry: Polarimetry = msgspec.field(default_factory=Polarimetry)

    def __post_init__(self) -> None:
        if self.waveform:
            self.waveform.check(self.radar)
        if self.has_ais and not (self.radar.site and self.radar.start_time):
            raise ValueError("a target with `ais` needs the radar's site and start_time")
        for index, sea in enumerate(self.sea):
            earlier = (each for each in self.sea[:index] if each.bearing_deg == sea.bearing_deg)
            if any(each.start_s >= sea.start_s for each in earlier):
                raise ValueError("each [[sea]] needs a later start_s than the one before")
        for target in self.target:
            if self.antenna and target.bearing_deg is None:
                raise ValueError(f"with an [antenna], a {target.kind} needs its bearing_deg")
            if target.kind not in ("floater", "boat", "bird") and not target.length_m:
                raise ValueError(f"a {target.kind} needs its length_m")
            stays = not (target.speed_mps or target.ground_speed_mps)
            if stays and not 0 <= target.cell <= self.radar.cells - 1:
                raise ValueError(
                    f"a {target.kind} stays in cell {target.cell:g},"
                    f" but the cells are 0 to {self.radar.cells - 1}"
                )

    @property
    def has_ais(self) -> bool:
        return any(target.ais for target in self.target)

    @property
    def pulses(self) -> int:
        return round(self.seconds * self.radar.prf_hz)

    @property
    def columns(self) -> int:
        """Samples in a row: cells, or the raw samples of a waveform."""
        return self.waveform.samples(self.radar) if self.waveform else self.radar.cells

    @property
    def all_walker(self) -> bool:
        return all(sea.walker_share == 1 for sea in self.sea)

    def stream(self) -> Stream:
        """The header of its output. Raw samples have no cell spacing until they are compressed."""
        stream = self.radar.stream()
        if antenna := self.antenna:
            first_deg = float(antenna.bearing_at(np.zeros(1))[0])
            stream = msgspec.structs.replace(
                stream, bearing_deg=first_deg, beamwidth_deg=antenna.beamwidth_deg
            )
        if self.waveform:
            return msgspec.structs.replace(stream, cells=self.columns, cell_spacing_m=None)
        return stream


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
