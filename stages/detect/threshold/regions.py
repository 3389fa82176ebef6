"""The parts of range and Doppler that can each have a threshold of their own."""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import kernel

# By the speed of a window's strongest line: what floats; the sea's own speeds, towards the radar
# and away from it; and all that is faster than a breaking wave.
DOPPLER_REGIONS = ("still", "closing", "opening", "fast")
STILL_MPS, SEA_MPS = 0.6, 3.5
_EDGES_MPS = np.array([-SEA_MPS, -STILL_MPS, STILL_MPS, SEA_MPS], np.float32)
_BETWEEN_EDGES = np.array(
    [DOPPLER_REGIONS.index(name) for name in ("fast", "opening", "still", "closing", "fast")],
    np.int8,
)
# A swath has this many range zones, or fewer to give each ZONE_CELLS. A wide one has twice as many.
ZONES, ZONE_CELLS, WIDE_CELLS = 8, 8, 512


class Regions:
    """Zone z is the cells from `edges[z]` up to `edges[z + 1]`, and `zone` is each cell's."""

    def __init__(self, cells: int, hz_per_mps: float) -> None:
        most = 2 * ZONES if cells >= WIDE_CELLS else ZONES
        self.zones = max(min(cells // ZONE_CELLS, most), 1)
        self.edges = np.arange(self.zones + 1) * cells // self.zones
        self.zone = np.repeat(np.arange(self.zones), np.diff(self.edges))
        self.hz_per_mps = hz_per_mps
        self._edges_hz = _EDGES_MPS * np.float32(hz_per_mps)

    @property
    def cells(self) -> int:
        return len(self.zone)

    @property
    def shape(self) -> tuple[int, int]:
        return self.zones, len(DOPPLER_REGIONS)

    def of(self, doppler_hz: NDArray[np.float32]) -> NDArray[np.int8]:
        """Each cell's region, as an index into a flattened table of `shape`."""
        return _regions(doppler_hz, self._edges_hz, self.zone)

    def count(self, cells: NDArray[np.bool_]) -> NDArray[np.int64]:
        """How many of `cells` each zone has."""
        return np.add.reduceat(cells, self.edges[:-1], dtype=np.int64)


@kernel
def _regions(doppler_hz: NDArray, edges_hz: NDArray, zone: NDArray) -> NDArray[np.int8]:
    regions = np.empty(len(zone), np.int8)
    for cell in range(len(zone)):
        passed = 0
        for edge_hz in edges_hz:
            passed += doppler_hz[cell] > edge_hz
        regions[cell] = zone[cell] * len(DOPPLER_REGIONS) + _BETWEEN_EDGES[passed]
    return regions
