"""The separability measures and UFSER on large tables, beside `problexity` if it is installed."""

import importlib.util
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ...stages.assess.distances import distance_measures
from ...stages.assess.separability import measure_m
from ...stages.assess.ufser import UFSER
from .parts import best_seconds
from .whole import Command

COLUMNS, RIVAL_ROWS = 30, 3000


def _once(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def table_figures(folder: Path) -> dict[str, float]:
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=1_000_000)
    values = rng.normal(size=(len(labels), COLUMNS)) + labels[:, None] * rng.random(COLUMNS)
    few = values[:RIVAL_ROWS], labels[:RIVAL_ROWS]
    figures = {
        "M, 1,000,000 rows, s": best_seconds(lambda: measure_m(values, labels)),
        f"N2, LSC and Density, {RIVAL_ROWS:,} rows, s": best_seconds(
            lambda: distance_measures(*few, dsi=False)
        ),
    }
    if importlib.util.find_spec("problexity"):
        rival: Any = importlib.import_module("problexity.classification")
        figures["the same by problexity, s"] = _once(
            lambda: [each(*few) for each in (rival.n2, rival.lsc, rival.density)]
        )
    np.savetxt(folder / "table.csv", np.column_stack([values, labels])[:20_000], "%.6g", ",")
    command = Command("separability", folder / "table.csv", "--label", COLUMNS)
    figures["`separability`, all five, 20,000 rows, s"] = command.finish()
    figures["its peak memory, MB"] = command.peak_bytes / 1e6
    figures["UFSER, 50,000 rows, s"] = _once(lambda: UFSER().fit(values[:50_000]))
    return figures
