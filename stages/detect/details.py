"""Why one cell was or was not detected, for a console that is looking at it."""

import numpy as np
from numpy.typing import NDArray

from ...pipeline.wire import Message
from ..records.published import CellFeatures, detail_message
from .detector import Detector

PROFILE_CELLS = 64
# The clutter that a cell is shown against: up to this many clutter cells, half on each side.
CLUTTER_CELLS = 128
QUANTILES = (0.05, 0.5, 0.95)


def cell_detail(detector: Detector, cell: int, scores: NDArray[np.float32]) -> Message:
    """Call just after the detector's step that gave these scores."""
    features = detector.features
    assert features is not None
    clutter = np.flatnonzero(detector.clutter_cells & features.live)
    place, half = int(np.searchsorted(clutter, cell)), CLUTTER_CELLS // 2
    nearest = clutter[max(place - half, 0) : place + half]
    nearest = nearest[nearest != cell]
    first = max(cell - PROFILE_CELLS, 0)
    arrays = {
        "values": features.values[cell],
        "profile": features.amplitude[first : cell + PROFILE_CELLS + 1],
    }
    if len(nearest):
        ranks = [round(share * (len(nearest) - 1)) for share in QUANTILES]
        arrays["clutter"] = np.sort(features.values[nearest], 0)[ranks]
    body = CellFeatures(
        cell=cell,
        names=detector.model.names,
        first=first,
        score=float(scores[cell]) if np.isfinite(scores[cell]) else None,
        threshold=float(detector.cell_thresholds[cell]),
        masked=bool(detector.orders.masked[cell]),
        bearing_deg=detector.stream.bearing_deg,
    )
    return detail_message(body, detector.pulse, arrays)
