"""seastare from Python. docs/python.md shows each call.

Keywords are the command line's options, such as `window=1024` or `pol="vv"`. Those of the
detector are laid over `settings`.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError, RunError
from ...pipeline.wire import Fields
from ...stages.assembly.settings import Settings
from ...stages.ingest.formats import open_source, recording_of
from ...stages.ingest.readers.arrays import in_memory
from ...stages.ingest.readers.variables import contents_of
from ...stages.ingest.recording import Recording
from ...stages.model.model import Model, load_model, save_model
from ...stages.model.pretrained import general_model
from ...stages.records.stream import Block, Stream
from ...stages.retrain.offline import train_model
from ..evaluate.assess import assess
from ..evaluate.options import add_evaluation_options
from ..evaluate.planning import Planner
from ..evaluate.rows import DetectorRow, RocPoint
from ..evaluate.trials import expanded
from ..in_process import Advance, describe, run_detector, stacked
from ..launch import Pipeline
from ..notices import say
from ..source_options import add_file_options
from .keywords import (
    Keywords,
    parsed,
    settings_for,
    settings_in_use,
    source_for,
    taken,
    taken_for_source,
)
from .plots import plot_detections, plot_roc
from .results import Comparison, Detections, FeatureTable

__all__ = [
    "Block",
    "Comparison",
    "Detections",
    "DetectorRow",
    "FeatureTable",
    "InputError",
    "Model",
    "Recording",
    "RocPoint",
    "RunError",
    "Settings",
    "Stream",
    "detect",
    "evaluate",
    "features",
    "from_array",
    "general_model",
    "load_model",
    "load_settings",
    "open_recording",
    "plot_detections",
    "plot_roc",
    "replay",
    "save_model",
    "train",
]
Evaluated = Recording | str | Path


def load_settings(config: str | Path = "default", **options: Any) -> Settings:
    """A preset or a TOML file, with changes such as `pfa=1e-4` or `features={"points": 2}`."""
    return settings_for(None, options | {"config": config})


def open_recording(path: str | Path, **options: Any) -> Recording:
    """A file or a scenario."""
    return open_source(source_for(path, options))


def from_array(samples: NDArray[Any], prf_hz: float | None = None, **options: Any) -> Recording:
    """Complex samples in memory: (pulses, cells), or (pulses, cells, channels) with `channels`.

    `bearing_deg` may have a value for each pulse.
    """
    variables = {"array": in_memory(np.asarray(samples))}
    if np.ndim(options.get("bearing_deg", 0)):
        variables["bearing_deg"] = in_memory(np.asarray(options.pop("bearing_deg")))
    source = source_for("the array", {"prf_hz": prf_hz} | options)
    contents = contents_of("array", variables, source, by_convention=True)
    return recording_of(source, contents)


def features(
    recording: Recording, settings: Settings | None = None, **options: Any
) -> FeatureTable:
    cells = recording.stream.cells
    with settings_in_use(settings, options) as settings:
        windows = [each[:2] for each in describe(recording.one_channel(), settings)]
        names = settings.for_stream(recording.stream).features.names
    return FeatureTable(
        stacked([window.pulse for window, _ in windows], (), np.int64),
        stacked([found.values for _, found in windows], (cells, len(names)), np.float32),
        stacked([found.live for _, found in windows], (cells,), bool),
        names,
    )


def train(
    recordings: Recording | Sequence[Recording],
    settings: Settings | None = None,
    target_cells: Sequence[int] | None = None,
    **options: Any,
) -> Model:
    settings = settings_for(settings, options)
    recordings = [recordings] if isinstance(recordings, Recording) else recordings
    cleaned = [recording.cleaned(settings.front_end) for recording in recordings]
    return train_model(cleaned, settings, target_cells, say)


def detect(
    recording: Recording,
    settings: Settings | None = None,
    advance: Advance = lambda pulses: None,
    **options: Any,
) -> Detections:
    """The whole detector in this process, with the same results as `replay`."""
    with settings_in_use(settings, options) as settings:
        return Detections.of(run_detector(recording, settings, advance))


def replay(
    path: str | Path,
    out: str | Path,
    settings: Settings | None = None,
    overwrite: bool = False,
    **options: Any,
) -> Fields:
    """Run the stages as processes and write the result files. Returns the summary."""
    reading = taken_for_source(options)
    with (
        settings_in_use(settings, options) as settings,
        Pipeline(settings, source_for(path, reading), out, overwrite) as pipeline,
    ):
        pipeline.wait()
    return pipeline.summary_fields


def _opened(
    given: Evaluated, reading: Keywords, truth: Path | None
) -> Iterator[tuple[Recording, bool]]:
    """Each recording, and whether it was found in a folder."""
    if not isinstance(given, Recording):
        for location in expanded([str(given)], truth):
            yield open_recording(location, **reading), location != str(given)
    elif reading:
        raise InputError(f"give `{min(reading)}` when the recording is opened")
    else:
        yield given, False


def evaluate(
    recordings: Evaluated | Sequence[Evaluated], settings: Settings | None = None, **options: Any
) -> Comparison:
    """Pd and Pfa against the truth, as `seastare evaluate` measures them, in this process."""
    reading = taken(options, add_file_options)
    arguments = parsed(taken(options, add_evaluation_options), add_evaluation_options)
    arguments.decimal = reading.get("decimal")
    results = []
    with settings_in_use(settings, options) as settings:
        planner = Planner(arguments, settings)
        for given in [recordings] if isinstance(recordings, Evaluated) else recordings:
            for recording, in_folder in _opened(given, reading, arguments.truth):
                for trial in planner.trials(recording, in_folder):
                    is_open = trial.source == recording.source
                    results.append(
                        assess(trial, recording if is_open else open_source(trial.source))
                    )
    return Comparison(results)
