"""Where the antenna points, and where a window lies in time and in bearing."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from .stream import Block, Stream


class Turn(NamedTuple):
    """From `pulse` on, the antenna reads `bearing_deg`."""

    pulse: int
    bearing_deg: float


def by_bearing(
    block: Block, header: Stream, turns: Sequence[Turn]
) -> Iterator[tuple[Block, Stream]]:
    """A block in the pieces that lie between the `turns` within it, each with its own header."""
    headers = [header, *(header.turned(turn.bearing_deg) for turn in turns)]
    edges = [block.pulse, *(turn.pulse for turn in turns), block.stop]
    for (start, stop), own in zip(pairwise(edges), headers, strict=True):
        yield Block(start, block.samples[start - block.pulse : stop - block.pulse]), own


class Window(msgspec.Struct, frozen=True, array_like=True):
    """So many `pulses` from `pulse` on.

    `bearing_deg` is the beam's at their middle, and `swept_deg` how far it turned among them, which
    is zero in a dwell. `dwell` is the first pulse of the stare or sweep that they are cut from.
    """

    pulse: int
    pulses: int
    bearing_deg: float | None = None
    swept_deg: float = 0.0
    dwell: int = 0

    @property
    def stop(self) -> int:
        return self.pulse + self.pulses


def columns_of(windows: Sequence[Window]) -> dict[str, NDArray[Any]]:
    """Their `pulse`, `pulses` and `bearing_deg`, which is NaN where it is unknown."""
    return {
        "pulse": np.array([window.pulse for window in windows], np.int64),
        "pulses": np.array([window.pulses for window in windows], np.int64),
        "bearing_deg": np.array([window.bearing_deg for window in windows], np.float32),
    }
