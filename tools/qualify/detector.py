"""The detector under test, run as a user runs it: from a cold start, with default settings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...stages.records.results import Detection, TrackReport
from ...stages.simulator.radar import Waveform
from .. import api
from ..in_process import run_detector


class Run(NamedTuple):
    """`pulse` is the first of each window, and `detected` is (windows, cells)."""

    pulse: NDArray[np.int64]
    detected: NDArray[np.bool_]
    detections: list[Detection]
    tracks: list[TrackReport]


def cold_start(recording: api.Recording) -> Run:
    found = run_detector(recording, api.Settings())
    detected = np.zeros(found.score.shape, bool)
    for each in found.detections:
        detected[np.searchsorted(found.pulse, each.pulse), each.cell] = True
    return Run(found.pulse, detected, found.detections, found.tracks)


def is_flagged_as_bird(report: TrackReport) -> bool:
    return getattr(report, "bird", False)


def compression_options(waveform: Waveform) -> dict[str, object]:
    """`--chirp` or `--fmcw`, and `--sample-rate`, as `api.open_recording` takes them."""
    return {
        waveform.kind: (waveform.bandwidth_hz, waveform.duration_s),
        "sample_rate_hz": waveform.sample_rate_hz,
    }
