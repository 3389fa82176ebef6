"""Loading or compiling the detector's kernels before the stream, and not in the middle of it."""

import numpy as np

from ..features.extractor import Features
from ..features.polarimetry.extractor import ECHO_COLUMNS
from ..features.polarimetry.matrices import POLARIMETRIC_NAMES
from ..features.signal_checks import PROBE_COLUMNS, SignalChecks
from ..model.pretrained import general_model
from ..records.stream import Stream
from ..records.window import Window
from ..track.echoes import Echoes
from ..track.tracker import Tracker
from .detector import Detector
from .settings import DetectorSettings

CELLS, STEPS, TRACKER_STEPS = 64, 48, 4
_STREAM = Stream(CELLS, 1000.0)


def _features(settings: DetectorSettings) -> Features:
    values = np.zeros((CELLS, len(settings.features.names)), np.float32)
    return Features(values, np.ones((CELLS, 3), np.float32))


def warm_up_detector(channels_too: bool) -> None:
    settings = DetectorSettings().for_stream(_STREAM)
    detector = Detector(settings, _STREAM, general_model(settings, _STREAM.prf_hz))
    features = _features(settings)
    checks = SignalChecks(np.zeros(CELLS, np.uint8), np.zeros((8, PROBE_COLUMNS), np.float32))
    for step in range(STEPS):
        window = Window(step * settings.hop_pulses, settings.features.window)
        detector.step(window, features, None, checks)
    detector.step(Window(STEPS * settings.hop_pulses, 256), features, None, checks)  # it borrows
    if channels_too:
        columns = features.values.shape[1] + ECHO_COLUMNS + len(POLARIMETRIC_NAMES)
        values = np.zeros((CELLS, 2, columns), np.float32)
        detector.model.leading(features._replace(values=values), 1.0)


def warm_up_tracker() -> None:
    """Some of the tracker's kernels run only once there is a track."""
    settings = DetectorSettings().for_stream(_STREAM)
    tracker = Tracker(settings.track, _STREAM, settings.features.window, settings.hop_pulses, 2)
    ship = Echoes.of(np.ones(CELLS, np.float32), _features(settings), settings.features.names)
    for step in range(TRACKER_STEPS):
        tracker.step(step * settings.hop_pulses, ship, level=1.0)


def warm_up(channels_too: bool = False) -> None:
    warm_up_detector(channels_too)
    warm_up_tracker()
