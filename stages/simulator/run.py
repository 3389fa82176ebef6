"""A scenario as a stream of pulses, and its truth."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..records.stream import Block, Samples, degrees_apart
from ..records.truth import Presence
from .birds import flights
from .clutter import Clutter
from .echoes import Echo, half_extent_cells
from .polarisation import PolarisedClutter, Scattering
from .receiver import Impairments, Sidelobes, quick_normal, raw_responses, receive
from .scan.antenna import SLACK_S
from .scan.motion import path_of
from .scan.seas import sea_at
from .scan.visits import visits_of
from .scenario import Scenario, Sea, Target
from .surface import Field, Surface

# The surface is updated this often: several times within its fastest flicker.
STEP_S = 0.032
# Steps are drawn in frames of about this many samples, however the stream is cut up afterwards.
FRAME_SAMPLES = 1 << 17
MAX_FRAME_STEPS = 32
# On Walker's sea, frames are cut as if steps had this many pulses, so that a seed gives the same
# waves at every PRF; and a target's bobbing, fading and range are worked out at this rate.
WALKER_STEP_PULSES, WALKER_MOTION_HZ = 128, 500.0
# While the antenna turns, the beam moves onto other water after every so many steps.
TURNING_STEPS = 6

AddEcho = Callable[[Samples], None]


class Generators(NamedTuple):
    """Each part has its own random numbers, so that adding one leaves the others as they were."""

    surface: np.random.Generator
    speckle_and_noise: np.random.Generator
    targets: list[np.random.Generator]
    clutter: np.random.Generator
    flights: np.random.Generator
    birds: np.random.Generator
    sidelobes: np.random.Generator
    receiver: np.random.Generator


def _generators(scenario: Scenario) -> Generators:
    surface, speckle, *targets = np.random.default_rng(scenario.seed).spawn(
        2 + len(scenario.target)
    )
    return Generators(
        surface, speckle, targets, *np.random.default_rng([scenario.seed, 1]).spawn(5)
    )


def targets_and_birds(scenario: Scenario) -> list[Target]:
    """In the order in which the truth numbers them."""
    return [*scenario.target, *flights(scenario, _generators(scenario).flights)]


def _add(echoes: Samples, samples: Samples) -> None:
    samples += echoes


class Simulation:
    """Gives a scenario's pulses a frame at a time."""

    def __init__(self, scenario: Scenario) -> None:
        radar, rngs = scenario.radar, _generators(scenario)
        self._scenario, self._noise_rng = scenario, rngs.speckle_and_noise
        self._step_pulses = max(1, round(STEP_S * radar.prf_hz))
        frame_step = WALKER_STEP_PULSES if scenario.all_walker else self._step_pulses
        self._steps = int(np.clip(FRAME_SAMPLES // (frame_step * radar.cells), 2, MAX_FRAME_STEPS))
        self._surface = Surface(radar, self._step_pulses / radar.prf_hz, rngs.surface)
        self._clutter = (
            PolarisedClutter(scenario, self._step_pulses, rngs.clutter)
            if radar.channels
            else Clutter(scenario, self._step_pulses, rngs.speckle_and_noise, rngs.clutter)
        )

        stride = max(1, int(radar.prf_hz / WALKER_MOTION_HZ)) if scenario.all_walker else 1
        targets = targets_and_birds(scenario)
        each = rngs.targets + rngs.birds.spawn(len(targets) - len(rngs.targets))
        self._echoes = [
            Echo(one, radar, rng, stride, scenario.antenna)
            for one, rng in zip(targets, each, strict=True)
        ]
        self._scattering = [
            Scattering(one, radar.channels, rng.spawn(1)[0])
            for one, rng in zip(targets, each, strict=True)
            if radar.channels
        ]
        self._sidelobes = None
        if radar.sidelobe_db is not None:
            self._sidelobes = Sidelobes(radar, radar.sidelobe_db, rngs.sidelobes)
        self._raw = raw_responses(scenario.waveform, radar) if scenario.waveform else None
        receivers = rngs.receiver.spawn(len(radar.channels)) if radar.channels else [rngs.receiver]
        self._impairments = [
            Impairments(scenario.receiver, radar, scenario.columns, rng) for rng in receivers
        ]

        self._bearing_deg = scenario.stream().bearing_deg or 0.0
        self._settle(sea_at(scenario, 0, self._bearing_deg))

    def frames(self) -> Iterator[Block]:
        """None spans two legs of the antenna's path. A scenario's last may run past its end."""
        scenario = self._scenario
        if scenario.antenna is None:
            for pulse in range(0, scenario.pulses, self._steps * self._step_pulses):
                yield Block(pulse, self._frame(pulse, self._steps))
            return
        for leg, after in pairwise(scenario.antenna.legs()):
            start, stop = (
                math.ceil((each.start_s - SLACK_S) * scenario.radar.prf_hz) for each in (leg, after)
            )
            most = min(self._steps, TURNING_STEPS) if leg.rate_deg_per_s else self._steps
            for pulse in range(start, stop, most * self._step_pulses):
                if pulse >= scenario.pulses:
                    return
                steps = min(math.ceil((stop - pulse) / self._step_pulses), most)
                yield Block(pulse, self._frame(pulse, steps)[: stop - pulse])

    def _settle(self, sea: Sea) -> None:
        """A few steps that nobody sees fill the speckle's filters."""
        unseen = self._clutter.speckle(sea, self._surface.advance(sea, 4))
        self._normal(len(unseen), self._scenario.radar.cells)

    def _sea_in_beam(self, time_s: float, bearing_deg: float) -> Sea:
        antenna, sea = self._scenario.antenna, sea_at(self._scenario, time_s, bearing_deg)
        if antenna and bearing_deg != self._bearing_deg:
            beams = degrees_apart(bearing_deg, self._bearing_deg) / antenna.beamwidth_deg
            self._bearing_deg = bearing_deg
            self._surface.turn(beams)
            if beams > 1:
                self._clutter.leave()
                self._settle(sea)
        return sea

    def _frame(self, pulse: int, steps: int) -> Samples:
        radar, antenna = self._scenario.radar, self._scenario.antenna
        time_s = (pulse + np.arange(steps * self._step_pulses)) / radar.prf_hz
        beam_deg = antenna.bearing_at(time_s) if antenna else np.array([radar.bearing_deg])
        sea = self._sea_in_beam(pulse / radar.prf_hz, float(beam_deg[0]))
        clutter = self._clutter.advance(pulse, sea, self._surface.advance(sea, steps))

        def add_echo(echo: Echo, samples: Samples) -> None:
            echo.add_to(Block(pulse, samples), sea, self._surface, self._step_pulses, beam_deg)

        if not isinstance(clutter, list):
            adders = [partial(add_echo, echo) for echo in self._echoes]
            return self._received(pulse, clutter, adders, self._impairments[0])
        echoes = np.zeros((len(clutter), len(time_s), radar.cells), np.complex64)
        for echo, scattering in zip(self._echoes, self._scattering, strict=True):
            alone = np.zeros_like(echoes[0])
            add_echo(echo, alone)
            scattering.add_to(echoes, alone, time_s)
        channels = [
            self._received(pulse, field, [partial(_add, own)], impairments)
            for field, own, impairments in zip(clutter, echoes, self._impairments, strict=True)
        ]
        return np.stack(channels, 2)

    def _received(
        self, pulse: int, clutter: Field, adders: Sequence[AddEcho], impairments: Impairments
    ) -> Samples:
        """One channel's samples."""
        radar = self._scenario.radar
        normal = self._normal(len(clutter), self._scenario.columns)
        if self._raw is None:
            samples = receive(clutter, normal, radar)
        else:  # the noise belongs to the raw samples
            samples = receive(clutter, np.zeros((len(clutter), radar.cells, 2), np.float32), radar)

        echoes = np.zeros_like(samples) if self._sidelobes else samples
        for add_echo in adders:
            add_echo(echoes)
        if self._sidelobes:
            samples += echoes
            samples += self._sidelobes.of(echoes)

        if self._raw is not None:
            samples = samples @ self._raw + 0.5**0.5 * normal.view(np.complex64)[..., 0]
        impairments.apply(samples, pulse)
        return samples

    def _normal(self, pulses: int, columns: int) -> Field:
        if self._scenario.all_walker:
            return quick_normal(pulses, columns, self._noise_rng)
        return self._noise_rng.standard_normal((pulses, columns, 2), np.float32)


def simulate(scenario: Scenario) -> Iterator[Block]:
    """The scenario's pulses. Its clutter is the same with and without its targets."""
    for pulse, samples in Simulation(scenario).frames():
        yield Block(pulse, samples[: scenario.pulses - pulse])


def truth_name(target: Target, number: int) -> str:
    return f"{target.kind}-{number}"


def truth_of(scenario: Scenario) -> list[Presence]:
    """A row for each stay of each target in a cell. A bird's cells are only `affected`."""
    radar, rows = scenario.radar, []
    for number, target in enumerate(targets_and_birds(scenario)):
        if scenario.antenna or target.course_deg is not None:
            rows += visits_of(scenario, target, truth_name(target, number))
            continue
        start, stop = target.start_s, min(target.stop_s, scenario.seconds)
        times = np.array([start, stop])
        if target.speed_mps:
            borders = np.arange(-0.5 - radar.cells, 2 * radar.cells)
            crossings = start + (target.cell - borders) * radar.cell_spacing_m / target.speed_mps
            times = np.unique(np.append(crossings[(crossings > start) & (crossings < stop)], times))
        reach = half_extent_cells(target, radar)
        if scenario.waveform:
            reach += scenario.waveform.resolution_m / radar.cell_spacing_m
        hull = int(target.length_m / 2 / radar.cell_spacing_m)
        for span in np.column_stack([times[:-1], times[1:]]) if start < stop else []:
            ends = path_of(target, radar, span).cell
            middle = round(ends.mean())
            first, last = int(np.ceil(ends.min() - reach)), int(np.floor(ends.max() + reach))
            touched = range(max(first, 0), min(last + 1, radar.cells))
            if touched:
                cells = tuple(cell for cell in touched if abs(cell - middle) <= hull)
                if target.kind == "bird":
                    cells = ()
                affected = tuple(cell for cell in touched if cell not in cells)
                name = truth_name(target, number)
                rows.append(Presence(float(span[0]), float(span[1]), cells, affected, name))
    return rows
