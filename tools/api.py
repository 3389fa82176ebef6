"""seastare from Python. docs/python.md shows each call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ..pipeline.errors import InputError, RunError
from ..pipeline.wire import Fields
from ..stages.assembly.settings import Settings, load_settings
from ..stages.ingest.formats import compression_for, open_source
from ..stages.ingest.readers.arrays import in_memory
from ..stages.ingest.readers.variables import contents_of
from ..stages.ingest.recording import Recording
from ..stages.model.model import Model, load_model, save_model
from ..stages.model.pretrained import general_model
from ..stages.records.stream import Block, Stream
from ..stages.retrain.offline import train_model
from .in_process import Advance, describe, run_detector, stacked
from .launch import Pipeline
from .notices import say
from .source_options import make_source

__all__ = [
    "Block",
    "Detections",
    "FeatureTable",
    "InputError",
    "Model",
    "Recording",
    "RunError",
    "Settings",
    "Stream",
    "detect",
    "features",
    "from_array",
    "general_model",
    "load_model",
    "load_settings",
    "open_recording",
    "replay",
    "save_model",
    "train",
]


class FeatureTable(NamedTuple):
    """`values` is (windows, cells, features), and zero where `live` (windows, cells) is False."""

    pulse: NDArray[np.int64]
    values: NDArray[np.float32]
    live: NDArray[np.bool_]
    names: tuple[str, ...]


class Detections(NamedTuple):
    """What a replay would write. A detection is a `score` over its `cell_threshold`.

    Both are (windows, cells). `threshold` (windows,) would give the same rate in all cells at once.
    """

    pulse: NDArray[np.int64]
    score: NDArray[np.float32]
    threshold: NDArray[np.float32]
    detections: list[Fields]
    tracks: list[Fields]
    events: list[Fields]
    model: Model
    cell_threshold: NDArray[np.float32]


def open_recording(path: str | Path, **options: Any) -> Recording:
    """A file or a scenario. Options are the command line's, such as `prf_hz=1000` or `pol="vv"`."""
    return open_source(make_source(path, **options))


def from_array(samples: NDArray[Any], prf_hz: float, **options: Any) -> Recording:
    """Complex samples (pulses, cells) that are already in memory."""
    source = make_source("the array", prf_hz=prf_hz, **options)
    variable = in_memory(np.asarray(samples))
    contents = contents_of("array", {"array": variable}, source, by_convention=True)
    return Recording(source, contents, compression_for(source))


def features(recording: Recording, settings: Settings | None = None) -> FeatureTable:
    settings, cells = settings or Settings(), recording.stream.cells
    windows = [each[:2] for each in describe(recording, settings)]
    names = settings.for_stream(recording.stream).features.names
    return FeatureTable(
        stacked([pulse for pulse, _ in windows], (), np.int64),
        stacked([found.values for _, found in windows], (cells, len(names)), np.float32),
        stacked([found.live for _, found in windows], (cells,), bool),
        names,
    )


def train(
    recordings: Sequence[Recording],
    settings: Settings | None = None,
    target_cells: Sequence[int] | None = None,
) -> Model:
    settings = settings or Settings()
    cleaned = [recording.cleaned(settings.front_end) for recording in recordings]
    return train_model(cleaned, settings, target_cells, say)


def detect(
    recording: Recording, settings: Settings | None = None, advance: Advance = lambda pulses: None
) -> Detections:
    """The whole detector in this process, with the same results as `replay`."""
    run = run_detector(recording, settings or Settings(), advance)
    detections, tracks, events = (
        msgspec.to_builtins(each) for each in (run.detections, run.tracks, run.events)
    )
    return Detections(
        run.pulse,
        run.score,
        run.threshold,
        detections,
        tracks,
        events,
        run.model,
        run.cell_threshold,
    )


def replay(
    path: str | Path, out: str | Path, settings: Settings | None = None, **options: Any
) -> Fields:
    """Run the stages as processes and write the result files. Returns the summary."""
    with Pipeline(settings or Settings(), make_source(path, **options), out) as pipeline:
        pipeline.wait()
    return pipeline.summary_fields
