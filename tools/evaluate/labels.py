"""The truth, laid on a run's windows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ...stages.ingest.truth import Presence
from ...stages.records.stream import Stream, turn_deg
from ...stages.records.window import Window


class Labels(NamedTuple):
    """`clutter` (windows, cells) marks windows that no target touches.

    A look is one target in one window: `looks` (n, 2) holds the window and the target, as an index
    into `targets`. Each row of `places` (m, 2) is a look and a cell that the target is in.
    """

    clutter: NDArray[np.bool_]
    looks: NDArray[np.int64]
    places: NDArray[np.int64]
    targets: list[str]

    def best(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """For each look, the highest of `values` (windows, cells) over the target's cells."""
        best = np.full(len(self.looks), -np.inf, np.float32)
        look, cell = self.places.T
        np.maximum.at(best, look, values[self.looks[look, 0], cell])
        return best


def require_truth_by_bearing(
    truth: list[Presence], windows: list[Window], stream: Stream, location: str
) -> None:
    """Refuse a truth that has one target in the beam wherever that points."""
    middle_s = np.array([window.pulse + window.pulses / 2 for window in windows]) / stream.prf_hz
    bearing_deg = np.array([window.bearing_deg or 0.0 for window in windows])
    for row in (each for each in truth if each.cells):
        seen_deg = bearing_deg[slice(*np.searchsorted(middle_s, [row.start_s, row.stop_s]))]
        if len(seen_deg) and np.ptp(turn_deg(seen_deg - seen_deg[0])) > 2 * stream.beam_deg:
            raise InputError(
                f"{location}: the antenna turns, and the truth has a target in cell {row.cells[0]}"
                " wherever it points. Give --truth a row for each time that the beam is on the"
                " target, or pick out one dwell with --start and --stop"
            )


def label(
    truth: list[Presence],
    pulse: NDArray[np.int64],
    stream: Stream,
    window: int | NDArray[np.int64],
    guard: int,
) -> Labels:
    """A target is looked for in the cells that it is in at the middle of a window.

    `window` is the length of them all, or of each.
    """
    start_s = pulse / stream.prf_hz
    middle_s, stop_s = (
        np.maximum.accumulate(start_s + share * window / stream.prf_hz) for share in (0.5, 1)
    )
    clutter = np.ones((len(pulse), stream.cells), bool)
    names = [row.target or f"cells {' '.join(map(str, row.cells))}" for row in truth]
    targets = list(dict.fromkeys(names))
    looks, places, count = [np.empty((0, 2), int)], [np.empty((0, 2), int)], 0
    for row, name in zip(truth, names, strict=True):
        cells = np.array(row.cells, int)
        if (beyond := max((*row.cells, *(row.affected or ())), default=0)) >= stream.cells:
            raise InputError(
                f"the truth names cell {beyond}, but cells go from 0 to {stream.cells - 1}"
            )
        around = (cells[:, None] + np.arange(-guard, guard + 1)).clip(0, stream.cells - 1).ravel()
        touched = np.r_[cells, around if row.affected is None else row.affected].astype(int)
        first, stop = (
            np.searchsorted(stop_s, row.start_s, "right"),
            np.searchsorted(start_s, row.stop_s),
        )
        clutter[first:stop, touched] = False
        if not row.cells:
            continue
        windows = np.arange(*np.searchsorted(middle_s, [row.start_s, row.stop_s]))
        looks.append(np.column_stack([windows, np.full(len(windows), targets.index(name))]))
        grid = np.meshgrid(count + np.arange(len(windows)), cells, indexing="ij")
        places.append(np.reshape(grid, (2, -1)).T)
        count += len(windows)
    return Labels(clutter, np.concatenate(looks), np.concatenate(places), targets)
