"""The CPU's own kernels as a GPU runs them. These loops only share the cells out among threads.

Sixteen threads take the place of the sixteen lanes, and are called a team here. Working memory has
a first axis with an entry for each team.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.cuda import cuda, gpu_kernel, share_of
from ...numerics.lanes import LANES, Rows
from ...records.stream import Samples
from ..kernels.bank import BankScratch, add_cell_bank_features
from ..kernels.constants import MIN_REFERENCES, PROBES
from ..kernels.plan import Plan
from ..kernels.references import choose_for_cell
from ..kernels.relative import Columns, grade_cell, relate_cell
from ..kernels.scales import Scales
from ..kernels.scratch import Scratch
from ..kernels.spectrum import profile_tile
from ..kernels.time_frequency import RidgeScratch, ridge_of_cell
from ..layout import Layout

_RIDGE_AT = 4


class Profiles(NamedTuple):
    """Of every cell. The first three are one array: (cells, columns), by cell, and flattened."""

    columns: Columns
    cell_rows: Rows
    rows: Rows
    images: Rows
    grade: NDArray[np.int8]
    amplitude: NDArray[np.float64]


class Tested(NamedTuple):
    """A row for each tested cell. `values` and `echo` start as zeros."""

    cells: NDArray[np.int64]
    references: NDArray[np.int64]
    gains: Columns
    values: Columns
    echo: Columns


@gpu_kernel
def profile_cells(samples: Samples, plan: Plan, work: Scratch, out: Profiles) -> None:
    team, teams = cuda.grid(1) // LANES, cuda.gridsize(1) // LANES
    own = share_of(work, team)
    for first in range(team * LANES, samples.shape[1], teams * LANES):
        profile_tile(samples, first, plan, own, out.rows, out.images)


@gpu_kernel
def grade_cells(profiles: Profiles) -> None:
    for cell in range(cuda.grid(1), len(profiles.grade), cuda.gridsize(1)):
        profiles.grade[cell], profiles.amplitude[cell] = grade_cell(profiles.columns[cell])


@gpu_kernel
def relate(
    profiles: Profiles,
    layout: Layout,
    censor: bool,
    by_steps: bool,
    scales: Scales,
    prf_hz: float,
    out: Tested,
) -> None:
    probes = cuda.local.array(PROBES, np.float64)
    columns, grade, amplitude = profiles.columns, profiles.grade, profiles.amplitude
    for at in range(cuda.grid(1), len(out.cells), cuda.gridsize(1)):
        cell, near, least = out.cells[at], out.references[at], MIN_REFERENCES
        choose_for_cell(cell, grade, amplitude, layout, least, censor, by_steps, probes, near)
        values, echo, gains = out.values[at], out.echo[at], out.gains[at]
        relate_cell(columns[cell], columns, near, scales, prf_hz, values, echo, gains)


@gpu_kernel
def add_bank_features(
    profiles: Profiles, scales: Scales, prf_hz: float, work: BankScratch, out: Tested
) -> None:
    team, teams = cuda.grid(1) // LANES, cuda.gridsize(1) // LANES
    own = share_of(work, team)
    for at in range(team, len(out.cells), teams):
        profile, rows = profiles.columns[out.cells[at]], profiles.cell_rows[out.cells[at]]
        near, gains, values, echo = out.references[at], out.gains[at], out.values[at], out.echo[at]
        add_cell_bank_features(
            profile, rows, profiles.rows, near, gains, scales, prf_hz, own, values, echo
        )


@gpu_kernel
def add_ridges(profiles: Profiles, size: int, work: RidgeScratch, out: Tested) -> None:
    team, teams = cuda.grid(1) // LANES, cuda.gridsize(1) // LANES
    own, images = share_of(work, team), profiles.images
    for at in range(team, len(out.cells), teams):
        near, gains, values = out.references[at], out.gains[at], out.values[at]
        ridge_of_cell(images, out.cells[at], images, near, gains, size, own, values[_RIDGE_AT:])
