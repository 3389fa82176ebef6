"""A simulator scenario, read as if it were a recording."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ...records.stream import Block
from ...simulator.scenario import Scenario, load_scenario
from ..recording import Contents, Recording, bearing_changes
from ..source import Source
from ..truth import Presence


def contents_of(scenario: Scenario) -> Contents:
    """The simulator is imported only when it is run: that takes Numba, which is slow to load."""

    def read(start: int, stop: int, size: int) -> Iterator[Block]:
        from ...simulator.run import simulate

        for block in simulate(scenario):
            for pulse in range(max(block.pulse, start), min(block.stop, stop), size):
                rows = slice(pulse - block.pulse, min(pulse + size, stop) - block.pulse)
                yield Block(pulse, block.samples[rows])
            if block.stop >= stop:
                return

    def truth() -> list[Presence]:
        from ...simulator.run import truth_of

        return truth_of(scenario)

    facts, cells = scenario.stream().as_dict(), scenario.columns
    changes = ()
    if scenario.antenna:
        time_s = np.arange(scenario.pulses) / scenario.radar.prf_hz
        changes = bearing_changes(scenario.antenna.bearing_at(time_s))
    return Contents(
        "simulated",
        scenario.pulses,
        cells,
        read,
        facts,
        truth=truth,
        changes=changes,
        pols=scenario.radar.channels or (),
        may_be_idle=False,
    )


def simulated_recording(scenario: Scenario, name: str = "simulated") -> Recording:
    return Recording(Source(name), contents_of(scenario))


def read(path: Path, source: Source) -> Contents:
    return contents_of(load_scenario(source.location))
