"""Training from recordings."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ...pipeline.machine import cores
from ..detect.threshold.persistence import SUSPECT_SHARE, widened
from ..features.bands import carrier_ghz
from ..features.extractor import Extractor
from ..features.layout import guard_cells
from ..ingest.recording import Recording
from ..model.channels.examples import example_maker
from ..model.choice import ModelSettings
from ..model.coverage import Coverage
from ..model.examples import Patch, clutter_columns, joined
from ..model.model import Model
from ..model.pretrained import general_model_for, say_if_carrier_is_assumed
from ..model.training import Trainer
from .copies import copies_for, with_copies
from .job import draws_for

Mask = NDArray[np.bool_]
# Longer recordings are sampled evenly, to this many windows in all.
MAX_WINDOWS = 300_000
MIN_WINDOWS = 40
# The paper overlaps its training windows by three quarters.
OVERLAP = 4
# Where a short recording is copied, this many times the usual trees are added, since with the
# copies they go on learning.
COPIED_TREES = 4


class _Study:
    """One recording's windows, and which of its cells are clutter."""

    def __init__(
        self, recording: Recording, settings: ModelSettings, windows: float, base: Model | None
    ) -> None:
        self.recording, self.extractor = recording, Extractor(settings.features, recording.stream)
        self.maker = example_maker(self.extractor, recording.stream, base)
        self._window, cells = settings.features.window, recording.stream.cells
        self._hop = max(self._window // OVERLAP, math.ceil(recording.pulses * cells / windows))
        self.repeats = max(self._window / self._hop, 1)
        self.clutter = np.ones(cells, bool)
        self.barred: Mask | None = None

    def patches(
        self, start: float, stop: float, advance: Callable[[int], object]
    ) -> Iterator[Patch]:
        """Windows wholly within a share of the recording: it is split before it is windowed."""
        layout, pulses = self.extractor.layout, self.recording.pulses
        columns = clutter_columns(self.clutter, layout.group)
        done = round(start * pulses)
        for window in self.recording.windows(self._window, self._hop, layout):
            first, last = window.pulse - self.recording.origin, window.stop - self.recording.origin
            if last > stop * pulses:
                break
            if first >= start * pulses and last - first == self._window:
                advance(last - done)
                done = last
                yield Patch(window.samples, columns, None if layout.group else self.barred)
        advance(round(stop * pulses) - done)

    def suspects(self, model: Model) -> Mask:
        """Cells that favour a target for much of the recording, and far more than the others."""
        hits, count = np.zeros(len(self.clutter)), 0
        for patch in self.patches(0, 1, lambda pulses: None):
            features = self.maker.features(patch.samples)
            hits += features.live & (model.score(features.values) > model.neutral)
            count += 1
        return hits > max(SUSPECT_SHARE * count, 3 * float(np.median(hits)))


def train_model(
    recordings: Sequence[Recording],
    settings: ModelSettings,
    target_cells: Sequence[int] | None = None,
    say: Callable[[str], object] = lambda text: None,
    advance: Callable[[int], object] = lambda pulses: None,
) -> Model:
    """Fit the first half of each recording's clutter, and set both controls on the second half.

    `target_cells` are never clutter or references. Unless they are given, cells that persistently
    look like a target are left out.
    """
    settings = replace(settings, model=None)
    recordings = _with_same_channels(recordings, settings, say)
    stream = recordings[0].stream
    settings = settings.for_stream(stream)
    training, prf_hz = settings.training, stream.prf_hz
    if others := {each.stream.prf_hz for each in recordings} - {prf_hz}:
        raise InputError(
            f"one model serves one PRF, but these have {prf_hz:g} and {min(others):g} Hz"
        )
    coverage, window = Coverage.of(settings.features, stream), settings.features.window
    for recording in recordings:
        if faults := coverage.mismatches(window, window, recording.stream):
            raise InputError(
                f"one model serves one carrier, but {recording.source.location} differs from"
                f" {recordings[0].source.location}: {faults[0]}"
            )
    say_if_carrier_is_assumed(settings, stream, say)
    builds_on = training.local_trees or stream.channels
    base = general_model_for(settings, stream, say) if builds_on else None
    rng, split = np.random.default_rng(training.seed), 0.5 if training.held_out else 1.0
    copies = 1
    if base is not None and training.held_out and settings.features.has_bank:
        samples = sum(each.pulses * each.stream.cells for each in recordings)
        copies = copies_for(split * samples / window)
    radar = prf_hz, carrier_ghz(stream)
    fits, controls, copied_controls, repeats = [], [], [], 1.0
    for recording in recordings:
        recording.require_window(settings.features.window)
        _require_full_windows(recording, window)
        study = _Study(recording, settings, MAX_WINDOWS / len(recordings), base)
        _leave_out_targets(study, settings, target_cells, base, say)
        windows = split * recording.pulses / settings.features.window * study.clutter.sum()
        draws = draws_for(windows * copies) if training.held_out else 1
        kind, maker = training.targets, study.maker
        early = with_copies(study.patches(0, split, advance), copies, *radar, rng)
        fits.append(maker.make(early, kind, rng, draws))
        late = study.patches(split, 1, advance) if training.held_out else ()
        controls.append(maker.make(late, kind, rng, draws=0).clutter)
        if copies > 1:
            late = with_copies(study.patches(split, 1, lambda pulses: None), copies, *radar, rng)
            copied_controls.append(maker.make(late, kind, rng, draws=0).clutter)
        repeats = max(repeats, study.repeats * training.held_out)
    fit, control = joined(fits), np.concatenate(controls)
    if (fewest := len(control) if training.held_out else len(fit.clutter)) < MIN_WINDOWS:
        raise InputError(
            f"too little clutter to train on: {fewest} windows could set the threshold,"
            f" and {MIN_WINDOWS} are needed"
        )
    searched = None
    if copies > 1:
        training = replace(training, local_trees=COPIED_TREES * training.local_trees)
        searched = np.concatenate(copied_controls)
    trainer = Trainer(settings.features, training, coverage, settings.pfa, cores())
    return trainer.train(fit, control, "recordings", base, repeats, searched)


def _require_full_windows(recording: Recording, window: int) -> None:
    lengths = [each.pulses for each in recording.planned(window, window // 2)]
    if (usual := int(np.median(lengths))) < window:
        raise InputError(
            f"{recording.source.location}: its dwells are too short for windows of {window}."
            f" Give --window {usual}, here and when the model is used"
        )


def _with_same_channels(
    recordings: Sequence[Recording], settings: ModelSettings, say: Callable[[str], object]
) -> list[Recording]:
    """Every live channel, if the recordings agree in them. Otherwise the first of each."""
    chosen = [each.with_pol(settings.pol_for(each.source.pol)) for each in recordings]
    if len({each.stream.channels for each in chosen}) > 1:
        say("The recordings' channels differ, so the first of each is used.")
        return [each.one_channel() for each in chosen]
    if channels := chosen[0].stream.channels:
        say(f"The model will need the channels {', '.join(channels)}. --pol chooses others.")
    return chosen


def _leave_out_targets(
    study: _Study,
    settings: ModelSettings,
    target_cells: Sequence[int] | None,
    base: Model | None,
    say: Callable[[str], object],
) -> None:
    stream, name = study.recording.stream, study.recording.source.location
    if target_cells is not None:
        if beyond := [cell for cell in target_cells if not 0 <= cell < stream.cells]:
            raise InputError(f"{name} has cells 0 to {stream.cells - 1}, so no cell {beyond[0]}")
        study.barred = np.isin(np.arange(stream.cells), target_cells)
        study.clutter = ~study.barred
    elif base is not None and (suspects := study.suspects(base)).any():
        study.clutter = ~widened(suspects, guard_cells(settings.features, stream.cell_spacing_m))
        cells = ", ".join(map(str, np.flatnonzero(suspects)[:20]))
        say(f"{name}: cells that look like targets are left out, with their neighbours: {cells}.")
