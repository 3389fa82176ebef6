"""One recording, scored by seastare and its rivals against the truth."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ...stages.assembly.settings import Settings, load_settings
from ...stages.features.layout import guard_cells
from ...stages.ingest.formats import open_source
from ...stages.ingest.recording import Recording
from ...stages.ingest.source import Source
from ...stages.ingest.truth import Presence
from ...stages.model.coverage import Coverage
from ...stages.model.examples import Examples
from ...stages.model.training import Trainer
from ...stages.records.stream import FIRST_POL
from ...stages.track.settings import masked_cells
from ..in_process import run_detector
from .against_truth import tracks_by_target
from .labels import Labels, label, require_truth_by_bearing
from .rates import Floats, measure
from .records import Curve, Evaluation, Performance
from .rivals.catalogue import FILTER_BANK, PAPER, Score, columns_for, rival_for, shown_name
from .rivals.filter_bank import FilterBank
from .rivals.statistics import COLUMNS, Columns, Statistics
from .rivals.survey import Survey, bank_levels, survey

Mask = NDArray[np.bool_]
OURS = "seastare"
# An adaptive run is counted from here, or from half-way if that is sooner.
WARM_UP_S = 30.0
# Rivals keep every window's statistics in memory, and take half a millisecond for each.
MAX_COMPARED_WINDOWS = 2_000_000
MIN_ROWS = 40


class Trial(msgspec.Struct, frozen=True):
    """`protocols` are `held-out` and `paper`; they matter only with `rivals`."""

    source: Source
    settings: Settings
    truth: list[Presence]
    rivals: tuple[str, ...] = ()
    protocols: tuple[str, ...] = ("held-out",)
    scrs_db: tuple[float, ...] = ()
    skip_s: float | None = None


class Fitted(NamedTuple):
    score: Score
    threshold: float
    swept: bool = True


def _parts(protocol: str, pulse: NDArray[np.int64], window: int) -> tuple[Mask, Mask, Mask]:
    """The windows that fit a rival, set its threshold, and test it. None straddles a split."""
    if protocol == PAPER:
        return pulse >= 0, pulse >= 0, pulse >= 0
    quarter, half = (pulse[-1] + window) * np.array([0.25, 0.5])
    return pulse + window <= quarter, (pulse >= quarter) & (pulse + window <= half), pulse >= half


def _rows(table: NDArray[Any], chosen: Mask) -> NDArray[Any]:
    rows = table[chosen]
    return rows[~np.isnan(rows[:, 0])]


def _fitted(
    name: str,
    protocol: str,
    found: Survey,
    columns: Columns,
    fit: Mask,
    control: Mask,
    paper: Settings,
    prf_hz: float,
) -> Fitted | None:
    """None if the recording lacks what the rival needs."""
    if name == PAPER:  # it keeps no clutter back, whatever the protocol
        examples = Examples(*(_rows(each[..., :7], fit | control) for each in found[:2]))
        trainer = Trainer(paper.features, paper.training, Coverage(prf_hz), paper.pfa)
        model = trainer.train(examples, examples.clutter, "recordings")
        return Fitted(lambda table: model.score(table[:, :7]), model.threshold())
    rival = rival_for(name, protocol, columns)
    pick = partial(columns.pick, rival.columns)
    clutter, targets = (_rows(pick(each), fit) for each in found[:2])
    if not len(clutter):
        return None
    score = rival.fit(clutter, targets, paper.pfa)
    threshold = np.quantile(score(_rows(pick(found.table), control)), 1 - paper.pfa)
    return Fitted(lambda table: score(pick(table)), float(np.float32(threshold)), rival.swept)


def _scored(score: Score, table: NDArray[Any], chosen: Mask) -> NDArray[np.float32]:
    chosen = chosen & ~np.isnan(table[..., 0])
    scores = np.full(chosen.shape, -np.inf, np.float32)
    scores[chosen] = np.concatenate(
        [score(part) for part in np.array_split(table[chosen], chosen.sum() // 20_000 + 1)]
    )
    return scores


def _swept(scrs_db: tuple[float, ...], scores: list[NDArray[Any]], threshold: float) -> Curve:
    return [
        (scr, float(np.mean(each > threshold))) for scr, each in zip(scrs_db, scores, strict=False)
    ]


def _later(truth: list[Presence], by_s: float) -> list[Presence]:
    return [row._replace(start_s=row.start_s + by_s, stop_s=row.stop_s + by_s) for row in truth]


def _check_scan(
    trial: Trial, recording: Recording, settings: Settings, truth: list[Presence]
) -> None:
    windows = list(recording.planned(settings.features.window, settings.hop_pulses))
    require_truth_by_bearing(truth, windows, recording.stream, trial.source.location)
    shortest = min(window.pulses for window in windows)
    if shortest < settings.features.window and (trial.rivals or trial.scrs_db):
        raise InputError(
            f"{trial.source.location}: its dwells shorten some windows to {shortest} pulses, and"
            f" --compare and --sweep-scr need one length. Give --window {shortest}"
        )


def _with_channels(recording: Recording, trial: Trial) -> Recording:
    """Rivals and added targets have one channel, and so has seastare unless `--pol` says more."""
    pol = recording.source.pol
    if not pol and (trial.rivals or trial.scrs_db) and not trial.settings.model:
        return recording.with_pol(FIRST_POL)
    recording = recording.with_pol(trial.settings.pol_for(pol))
    if trial.scrs_db and recording.stream.channels:
        raise InputError("--sweep-scr and --graded add targets to one channel: give --pol hh")
    return recording


def assess(
    trial: Trial, recording: Recording, advance: Callable[[int], object] = lambda pulses: None
) -> Evaluation:
    """seastare starts cold and is told nothing; rivals are told where the targets are.

    `recording` is the trial's source, opened. The truth's times are those of the whole file.
    """
    settings = trial.settings.for_stream(recording.stream)
    stream, window = recording.stream, settings.features.window
    truth = _later(trial.truth, -(trial.source.start_s or 0))
    columns = columns_for(trial.rivals, settings.features.names)
    most = MAX_COMPARED_WINDOWS * len(COLUMNS) // len(columns.names)
    if trial.rivals and recording.pulses // settings.hop_pulses * stream.cells > most:
        raise InputError(
            f"{trial.source.location}: --compare takes at most {most:,} windows with these"
            " detectors. Choose a part with --start and --stop"
        )
    if recording.turns:
        _check_scan(trial, recording, settings, _later(truth, stream.time_s(recording.origin)))
    recording = _with_channels(recording, trial)
    run = run_detector(recording, settings, advance)
    pols, recording = recording.channels.used, recording.one_channel()
    stream = recording.stream
    guard = guard_cells(settings.features, stream.cell_spacing_m)
    run = run._replace(pulse=run.pulse - recording.origin)
    labels, time_s = label(truth, run.pulse, stream, run.pulses, guard), run.pulse / stream.prf_hz
    masked = masked_cells(settings.track, stream, run.bearing_deg)
    labels.clutter[masked], run.score[masked] = False, -np.inf
    warm_up_s = 0 if settings.frozen else min(WARM_UP_S, recording.pulses / stream.prf_hz / 2)
    warm = time_s >= (warm_up_s if trial.skip_s is None else trial.skip_s)
    if not warm.any():
        raise InputError(f"{trial.source.location}: no window is left to count after the warm-up")
    splits = {name: _parts(name, run.pulse, window) for name in trial.protocols if trial.rivals}
    paper = load_settings(PAPER, pfa=settings.pfa, features={"window": window}) if splits else None
    for fit, control, _ in splits.values():
        _require_clutter(trial, labels, fit, control)
    bank, levels = FilterBank(stream.prf_hz, window, guard), {}
    if FILTER_BANK in trial.rivals:
        for protocol, (fit, _, _) in splits.items():
            fitting = labels.clutter & fit[:, None]
            cleaned = recording.cleaned(settings.front_end)
            levels[protocol] = bank_levels(cleaned, bank, run.pulse, fitting, settings.pfa)
    found = Survey(np.empty(0, "f4"), np.empty(0, "f4"), [], [], [])
    if splits or trial.scrs_db:
        training = np.any([fit | control for fit, control, _ in splits.values()] or [~warm], 0)
        testing = np.all([warm, *(test for *_, test in splits.values())], 0)
        found = survey(
            recording,
            settings,
            paper,
            paper and Statistics(paper.features, stream, bank, levels, columns, settings.features),
            run.model,
            labels.clutter,
            training,
            testing,
            trial.scrs_db,
            advance,
        )

    def row(
        score: Floats, applied: Floats | float, last: float, counted: Mask, swept: list[Floats]
    ) -> Performance:
        """Added targets are set against the `last` threshold."""
        overlap = max(window / settings.hop_pulses, 1)
        measured = measure(score, applied, labels, counted, time_s, overlap, settings.pfa)
        return msgspec.structs.replace(measured, pd_by_scr=_swept(trial.scrs_db, swept, last))

    def ours(counted: Mask) -> Performance:
        last = float(run.threshold[-1])
        return row(run.score, run.cell_threshold, last, counted, found.swept_scores)

    results = {"held-out": {OURS: ours(warm)}}
    for protocol, (fit, control, test) in splits.items():
        assert paper is not None
        rows = {OURS: ours(test & warm)}
        for name in trial.rivals:
            fitting, controlling = (labels.clutter & each[:, None] for each in (fit, control))
            parts = fitting, controlling
            if fitted := _fitted(name, protocol, found, columns, *parts, paper, stream.prf_hz):
                score, threshold, _ = fitted
                swept = [score(each) for each in found.swept if fitted.swept]
                scores = _scored(score, found.table, test[:, None])
                rows[shown_name(name, trial.rivals)] = row(
                    scores, threshold, threshold, test, swept
                )
        results[protocol] = rows
    tracks = tracks_by_target(run.tracks, _later(truth, stream.time_s(recording.origin)), guard)
    return Evaluation(
        file=trial.source.location,
        data="simulated" if recording.contents.truth else "recorded",
        pol=",".join(pols) or None,
        window=window,
        pfa=settings.pfa,
        seconds=stream.time_s(recording.pulses),
        m_by_scr=found.difficulty,
        false_tracks=len(tracks.pop("", {})),
        tracks_by_target={name: len(ids) for name, ids in tracks.items()},
        protocols={name: results[name] for name in (trial.protocols if splits else results)},
    )


def _require_clutter(trial: Trial, labels: Labels, *parts: Mask) -> None:
    if (fewest := min(int(labels.clutter[part].sum()) for part in parts)) < MIN_ROWS:
        raise InputError(
            f"{trial.source.location}: too little clutter to train the other detectors on;"
            f" a quarter of it has {fewest} windows, and {MIN_ROWS} are needed"
        )


def assess_job(task: Any, scratch: Path) -> Evaluation:
    trial = msgspec.convert(task, Trial)
    return assess(trial, open_source(trial.source))
