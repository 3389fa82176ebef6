"""The Numba back end."""

import numpy as np
from numpy.typing import NDArray

from ...numerics.jit import read_only
from ...numerics.lanes import LANES, Rows, rows
from ..kernels.plan import Plan
from ..kernels.scratch import make_scratch
from ..kernels.spectrum import profile_cells
from ..kernels.time_frequency import ridge_scratch, ridges
from .interface import WORKING_BYTES, Profile


class CompiledBackend:
    def __init__(self, plan: Plan) -> None:
        self._plan, self._scratch = plan, make_scratch(plan)
        self._ridge_scratch = ridge_scratch(plan)
        self._rows_per_cell = -(-len(plan.centres) // LANES) * plan.frequencies
        self._images: dict[int, Rows] = {}
        self.max_cells = WORKING_BYTES // (4 * (LANES * self._rows_per_cell + plan.columns))

    def profile(self, samples: NDArray[np.complex64], slot: int = 0) -> Profile:
        cells = samples.shape[1]
        padded = -(-cells // LANES) * LANES
        if len(self._images.get(slot, ())) < padded * self._rows_per_cell:
            self._images[slot] = rows(padded * self._rows_per_cell)
        columns = np.empty((padded, self._plan.columns), np.float32)
        samples, images = read_only(samples), self._images[slot]
        profile_cells(samples, self._plan, self._scratch, columns.reshape(-1, LANES), images)
        return Profile(columns[:cells], images)

    def ridges(
        self,
        own: Profile,
        tested: NDArray[np.int64],
        others: Profile,
        references: NDArray[np.int64],
        gains: NDArray[np.float32],
    ) -> NDArray[np.float32]:
        size, work = self._plan.frequencies, self._ridge_scratch
        return ridges(own.images, tested, others.images, references, gains, size, work)
