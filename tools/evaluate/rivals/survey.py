"""One pass over a recording, to gather what the rivals are trained and tested on."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....stages.assembly.settings import Settings
from ....stages.assess.scene import difficulty
from ....stages.features.extractor import Extractor
from ....stages.ingest.recording import Recording
from ....stages.model.examples import Patch, clutter_columns, with_targets
from ....stages.model.model import Model
from ....stages.model.targets import draw_scr_db
from ....stages.records.stream import POLS, Samples
from .filter_bank import FilterBank, FilterLevels, filter_levels, windows_at
from .statistics import Statistics, Table

# Windows of clutter that get a target at each SCR of a sweep.
SWEEP_WINDOWS = 800
# The filter bank's thresholds are fitted to at most about this many of its outputs.
MAX_BANK_OUTPUTS = 1 << 25


class Survey(NamedTuple):
    """`table` and `trained` are (windows, cells, COLUMNS): as recorded, and with training targets.

    For each SCR of a sweep, `swept` has rows of COLUMNS `swept_scores` the model's scores, and
    `difficulty` M for the model's features, with and without the targets.
    """

    table: Table
    trained: Table
    swept: list[Table]
    swept_scores: list[NDArray[np.float32]]
    difficulty: list[float]


def _windows(recording: Recording, settings: Settings, extractor: Extractor) -> Iterator[Samples]:
    cleaned = recording.cleaned(settings.front_end)
    windows = cleaned.windows(settings.features.window, settings.hop_pulses, extractor.layout)
    return (samples for _, samples in windows)


def bank_levels(
    recording: Recording,
    bank: FilterBank,
    pulse: NDArray[np.int64],
    clutter: NDArray[np.bool_],
    pfa: float,
) -> FilterLevels:
    """Fitted to the `clutter` (windows, cells) of the windows that start at `pulse`."""
    stride = int(clutter.sum()) * bank.filters // MAX_BANK_OUTPUTS + 1
    chosen = np.flatnonzero(clutter.any(1))[::stride]
    windows = windows_at(recording.blocks(), pulse[chosen] + recording.origin, bank.window)
    contrasts_db = [
        bank.contrast_db(samples, usable)[0][usable]
        for samples, usable in zip(windows, clutter[chosen], strict=True)
    ]
    return filter_levels(np.concatenate(contrasts_db), pfa)


def survey(
    recording: Recording,
    settings: Settings,
    paper: Settings | None,
    statistics: Statistics | None,
    model: Model,
    clutter: NDArray[np.bool_],
    training: NDArray[np.bool_],
    testing: NDArray[np.bool_],
    scrs_db: Sequence[float],
    advance: Callable[[int], object],
) -> Survey:
    """Without `paper` and `statistics`, only the model is swept.

    Rivals are told which cells are not `clutter`.
    """
    own, rng = Extractor(settings.features, recording.stream), np.random.default_rng(0)
    group, prf_hz = own.layout.group, recording.stream.prf_hz
    streams = [_windows(recording, settings, own)]
    if paper and set(recording.contents.pols) == set(POLS):
        streams += [_windows(recording.with_pol(pol), settings, own) for pol in POLS]
    stride = max(int(clutter[testing].sum()) // SWEEP_WINDOWS, 1)
    tables, trained, plain = [], [], []
    swept, features = [[] for _ in scrs_db], [[] for _ in scrs_db]
    for index, (samples, *pols) in enumerate(zip(*streams, strict=True)):
        columns = clutter_columns(clutter[index], group)
        patch, tested = Patch(samples, columns), np.flatnonzero(columns)
        levels = scrs_db if testing[index] and index % stride == 0 and len(tested) else ()
        mixed = [
            with_targets(patch, tested, scr, "riding", prf_hz, group, rng, own.rf_ghz)
            for scr in levels
        ]
        if mixed:
            clean = own.profile(samples)
            found = own.compare(clean, tested)
            plain.append(found.values[found.live])
            for each, rows in zip(mixed, features, strict=True):
                rows.append(
                    own.compare(own.profile(each, slot=1), tested, clean).values[found.live]
                )
        if paper and statistics:
            if training[index]:
                scr_db, kind = draw_scr_db(len(tested), rng), paper.training.targets
                mixed.append(with_targets(patch, tested, scr_db, kind, prf_hz, group, rng))
            table, *others = statistics(samples, None if group else ~columns, mixed, pols)
            tables.append(table)
            trained.append(others.pop() if training[index] else np.full_like(table, np.nan))
            for other, rows in zip(others, swept, strict=False):
                rows.append(other[clutter[index]])
        advance(settings.hop_pulses)
    swept, features = (
        [np.concatenate(p) for p in each if sum(map(len, p))] for each in (swept, features)
    )
    scores, hardness = (
        [*map(model.score, features)],
        [difficulty(np.concatenate(plain), f) for f in features],
    )
    return Survey(np.array(tables), np.array(trained), swept, scores, hardness)
