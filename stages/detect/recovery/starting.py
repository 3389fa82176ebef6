"""Which model a detector starts with, and what it takes from the run before."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from msgspec.structs import replace

from ...model.model import Model
from ...model.pretrained import starting_model
from ...records.commands import OrderName
from ...records.stream import Stream
from ..detector import Detector
from ..orders import Orders
from ..settings import DetectorSettings
from .resume import Earlier


class FirstModel(NamedTuple):
    """`basis` names the model that the settings start from."""

    model: Model
    basis: str


def first_model(
    settings: DetectorSettings,
    stream: Stream,
    earlier: Earlier | None,
    say: Callable[[str], object],
) -> FirstModel:
    if earlier and earlier.same_run and earlier.model:
        return FirstModel(earlier.model, earlier.checkpoint.basis)
    model = starting_model(settings, stream, say)
    basis = f"{model.id}-frozen" if settings.frozen else model.id
    if earlier and (saved := earlier.model_for(stream, basis)):
        features = settings.features
        if earlier.checkpoint.scanning:
            features = replace(features, window=min(earlier.checkpoint.window, features.window))
        if not saved.mismatches(features, stream):
            return FirstModel(saved, basis)
    return FirstModel(model, basis)


def resume(detector: Detector, earlier: Earlier, typed: Collection[OrderName]) -> str:
    """Returns what was picked up, in words."""
    configured = Orders.configured(detector.settings)
    carried = earlier.carried_over(detector.stream, detector.model, configured, typed)
    detector.restore(carried)
    taken = []
    if detector.model.id == earlier.checkpoint.model:
        taken.append(f"model {detector.model.id}")
    if carried.calibration or carried.sectors:
        taken.append("its calibration")
    return f"picked up {', '.join([*taken, detector.orders.describe()])}"
