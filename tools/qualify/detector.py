"""The detector under test, run as a user runs it: from a cold start, with default settings."""

from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...stages.simulator.scenario import Waveform
from .. import api


class Detection(msgspec.Struct, frozen=True):
    pulse: int
    cell: int
    doppler_hz: float


class TrackReport(msgspec.Struct, frozen=True):
    track: int
    state: str
    time_s: float
    cell: int
    range_m: float | None
    speed_mps: float | None
    bird: bool = False


class Run(NamedTuple):
    """`pulse` is the first of each window, and `detected` is (windows, cells)."""

    pulse: NDArray[np.int64]
    detected: NDArray[np.bool_]
    detections: list[Detection]
    tracks: list[TrackReport]


def cold_start(recording: api.Recording) -> Run:
    found = api.detect(recording)
    detections = msgspec.convert(found.detections, list[Detection])
    detected = np.zeros(found.score.shape, bool)
    for each in detections:
        detected[np.searchsorted(found.pulse, each.pulse), each.cell] = True
    return Run(found.pulse, detected, detections, msgspec.convert(found.tracks, list[TrackReport]))


def compression_options(waveform: Waveform) -> dict[str, object]:
    """`--chirp` or `--fmcw`, and `--sample-rate`, as `api.open_recording` takes them."""
    return {
        waveform.kind: (waveform.bandwidth_hz, waveform.duration_s),
        "sample_rate_hz": waveform.sample_rate_hz,
    }
