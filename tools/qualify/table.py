"""Choosing rows, running them on the cores, and judging them."""

import os
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

from msgspec.structs import replace

from ...pipeline.errors import InputError, RunError
from ..notices import progress
from .bounds import Measured, Outcome, Row, Scanned, Seeded, Simulated, failures, pd_changes
from .report import Result
from .scans import run_scanned
from .simulated import run_simulated

# Nothing may be trained or tuned on the seeds that follow from this one.
QUALIFYING_SEED = 7919
DATA_VARIABLE = "SEASTARE_DATA"


def chosen_rows(rows: list[Row], names: list[str]) -> list[Row]:
    """Those with these names or in these groups, and their references. No names choose all."""
    wanted: set[str | None] = set()
    for name in names:
        matching = [row for row in rows if name in (row.name, row.name.split("/")[0])]
        if not matching:
            raise InputError(f"no row or group is called {name!r}; --list shows them")
        wanted |= {each for row in matching for each in (row.name, row.reference)}
    return [row for row in rows if not names or row.name in wanted]


def _measure(case: Measured) -> Outcome:
    folder = os.environ.get(DATA_VARIABLE)
    if not folder:
        return Outcome(skipped=f"{DATA_VARIABLE} does not name the folder of public data")
    return case.measure(Path(folder) / case.file)


def _simulate(case: Simulated | Scanned, seed: int) -> Outcome:
    return run_scanned(case, seed) if isinstance(case, Scanned) else run_simulated(case, seed)


def run_row(row: Row, seed: int) -> Outcome:
    """Each row has seeds of its own, so that one odd sea cannot fail them all."""
    started_s = time.process_time()
    try:
        if isinstance(row.case, Measured):
            outcome = _measure(row.case)
        elif isinstance(row.case, Seeded):
            outcome = row.case.measure(seed)
        else:
            own = zlib.crc32((row.reference or row.name).encode())
            outcome = _simulate(row.case, (seed << 32) + own)
    except (InputError, RunError) as error:
        outcome = Outcome(error=str(error))
    return replace(outcome, cpu_s=time.process_time() - started_s)


def _samples(row: Row) -> int:
    if isinstance(row.case, Measured | Seeded):
        return 0
    return row.case.runs * row.case.scenario.pulses * row.case.scenario.columns


def _outcomes(rows: list[Row], seed: int, jobs: int) -> dict[str, Outcome]:
    longest_first = sorted(rows, key=_samples, reverse=True)
    outcomes = {}
    with (
        ProcessPoolExecutor(jobs, get_context("spawn")) as pool,
        progress("rows", len(rows)) as advance,
    ):
        run_each = map if jobs == 1 else pool.map
        for row, outcome in zip(
            longest_first, run_each(partial(run_row, seed=seed), longest_first), strict=True
        ):
            outcomes[row.name] = outcome
            advance(1)
    return outcomes


def qualify(rows: list[Row], seed: int, jobs: int) -> list[Result]:
    """`rows` must include their references. One job runs them in this process."""
    outcomes = _outcomes(rows, seed, jobs)
    results = []
    for row in rows:
        outcome = outcomes[row.name]
        if row.reference:
            changes = pd_changes(outcome, outcomes[row.reference])
            outcome = replace(outcome, readings=outcome.readings + changes)
        if outcome.error:
            failed = [outcome.error]
        else:
            failed = [] if outcome.skipped else failures(row.bounds, outcome.readings)
        results.append(Result(row.name, outcome, failed))
    return results
