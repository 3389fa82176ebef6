"""A scenario as a stream of pulses, and its truth."""

from collections.abc import Iterator

import numpy as np

from ..records.stream import Block
from ..records.truth import Presence
from .echoes import Echo, centre_cell, half_extent_cells
from .scenario import Scenario
from .speckle import Speckle
from .surface import Surface

# The surface is updated this often: several times within its fastest flicker.
STEP_S = 0.032
# Steps are drawn in frames of about this many samples, however the stream is cut up afterwards.
FRAME_SAMPLES = 1 << 17
MAX_FRAME_STEPS = 32


def simulate(scenario: Scenario) -> Iterator[Block]:
    """The scenario's pulses. Its clutter is the same with and without its targets."""
    radar = scenario.radar
    step_pulses = max(1, round(STEP_S * radar.prf_hz))
    steps = int(np.clip(FRAME_SAMPLES // (step_pulses * radar.cells), 2, MAX_FRAME_STEPS))
    slow, fast, *each = np.random.default_rng(scenario.seed).spawn(2 + len(scenario.target))
    surface = Surface(radar, step_pulses / radar.prf_hz, slow)
    speckle = Speckle(radar, step_pulses, fast)
    echoes = [Echo(target, radar, rng) for target, rng in zip(scenario.target, each, strict=True)]
    speckle.advance(scenario.sea[0], surface.advance(scenario.sea[0], 4))  # fills the filters
    for pulse in range(0, scenario.pulses, steps * step_pulses):
        sea = scenario.sea_at(pulse / radar.prf_hz)
        block = Block(pulse, speckle.advance(sea, surface.advance(sea, steps)))
        for echo in echoes:
            echo.add_to(block, sea, surface, step_pulses)
        yield Block(pulse, block.samples[: scenario.pulses - pulse])


def truth_of(scenario: Scenario) -> list[Presence]:
    """A row for each stay of each target in a cell."""
    radar, rows = scenario.radar, []
    for number, target in enumerate(scenario.target):
        start, stop = target.start_s, min(target.stop_s, scenario.seconds)
        times = np.array([start, stop])
        if target.speed_mps:
            borders = np.arange(-0.5 - radar.cells, 2 * radar.cells)
            crossings = start + (target.cell - borders) * radar.cell_spacing_m / target.speed_mps
            times = np.unique(np.append(crossings[(crossings > start) & (crossings < stop)], times))
        reach = half_extent_cells(target, radar)
        hull = int(target.length_m / 2 / radar.cell_spacing_m)
        for span in np.column_stack([times[:-1], times[1:]]) if start < stop else []:
            ends = centre_cell(target, radar, span)
            middle = round(ends.mean())
            first, last = int(np.ceil(ends.min() - reach)), int(np.floor(ends.max() + reach))
            touched = range(max(first, 0), min(last + 1, radar.cells))
            if touched:
                cells = tuple(cell for cell in touched if abs(cell - middle) <= hull)
                affected = tuple(cell for cell in touched if cell not in cells)
                name = f"{target.kind}-{number}"
                rows.append(Presence(float(span[0]), float(span[1]), cells, affected, name))
    return rows
