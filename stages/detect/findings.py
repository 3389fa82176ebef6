"""What a detector has found since it was last asked."""

from dataclasses import dataclass, field

import numpy as np

from ..model.model import Model
from ..records.events import AnyEvent
from ..records.results import Detection, TrackReport
from ..records.stream import Stream
from ..records.vessels import Vessel
from .threshold.control import Decision


@dataclass
class Findings:
    """The lines of the result files, the models that came into use, and the run's journal."""

    detections: list[Detection] = field(default_factory=list)
    tracks: list[TrackReport] = field(default_factory=list)
    events: list[AnyEvent] = field(default_factory=list)
    models: list[Model] = field(default_factory=list)
    journal: list[bytes] = field(default_factory=list)
    vessels: list[Vessel] = field(default_factory=list)
    ais_lines: list[str] = field(default_factory=list)


def detections_of(
    decision: Decision, pulse: int, stream: Stream, model: Model, provisional: bool
) -> list[Detection]:
    """One for each cell that passed its threshold in the window at `pulse`."""
    if not (cells := np.flatnonzero(decision.alarms).tolist()):
        return []
    time_s, utc = stream.time_s(pulse), stream.utc(pulse)
    return [
        Detection(
            pulse=pulse,
            time_s=time_s,
            cell=cell,
            range_m=stream.range_m(cell),
            doppler_hz=round(float(decision.features.doppler_hz[cell]), 1),
            score=float(decision.scores[cell]),
            threshold=float(decision.thresholds[cell]),
            model=model.id,
            provisional=provisional,
            utc=utc,
            bearing_deg=stream.bearing_deg,
        )
        for cell in cells
    ]
