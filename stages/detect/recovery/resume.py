"""Saving a live detector, and starting one from what was saved."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import msgspec

from ....pipeline.errors import InputError
from ...assembly.settings import Settings
from ...model.model import Model, decode_model
from ...records.stream import Stream
from ..clutter_sample import Retrainer
from ..detector import Detector, configured_orders
from ..pulse_accounting import PulseAccount
from .checkpoint import Memory, Progress

# More tracks than can have started since the last save.
ID_MARGIN = 100
# A threshold whose last pulses came longer ago than this is provisional until it is set again.
FRESH_S = 600.0


class Earlier(NamedTuple):
    """`model` is None if its file is damaged or gone."""

    memory: Memory
    model: Model | None
    same_run: bool


def remember(detector: Detector, basis: str, ledger: PulseAccount) -> bytes:
    tracker = detector.tracker
    memory = Memory(
        heard=ledger.tally["heard"] if ledger.tally else 0.0,
        stream=detector.stream,
        basis=basis,
        model=detector.model.id,
        model_age_s=detector.model_age_s,
        calibration=detector.control.calibration(),
        configured=configured_orders(detector.settings),
        orders=detector.orders,
        guard=detector.guard,
        next_track=tracker.next_id,
        progress=Progress(
            detector.pulse,
            detector.windows_tested,
            detector.detections,
            tracker.confirmed,
            tracker.tracks,
        ),
        ledger=msgspec.structs.asdict(ledger),
    )
    return msgspec.json.encode(memory)


def earlier_of(saved: dict[str, Any], say: Callable[[str], object]) -> Earlier | None:
    """From publish's answer. What is damaged is reported and left out."""
    memory = model = None
    try:
        if saved["memory"]:
            memory = msgspec.json.decode(saved["memory"], type=Memory)
            model = decode_model(saved["model"] or b"", f"the saved model {memory.model}")
    except (msgspec.DecodeError, InputError) as error:
        say(f"Starting without {'the saved model' if memory else 'the saved state'}: {error}.")
    return memory and Earlier(memory, model, saved["same_run"])


def resumed(
    earlier: Earlier | None,
    settings: Settings,
    stream: Stream,
    first_model: Callable[[], Model],
    retrainer: Retrainer | None,
) -> tuple[Detector, str]:
    """The detector, and its basis. A saved model gives way to a change of settings."""
    if earlier and earlier.same_run and earlier.model:
        model, basis = earlier.model, earlier.memory.basis
    else:
        model = first_model()
        basis = model.id + "-frozen" * settings.frozen
        if earlier and earlier.model and earlier.memory.basis == basis:
            model = earlier.model
    detector = Detector(settings, stream, model, retrainer)
    if earlier:
        _restore(detector, earlier)
    return detector, basis


def _restore(detector: Detector, earlier: Earlier) -> None:
    memory, tracker, taken = earlier.memory, detector.tracker, []
    tracker.next_id = (memory.next_track // ID_MARGIN + 2) * ID_MARGIN
    detector.guard = memory.guard
    if earlier.same_run:
        progress = memory.progress
        detector.pulse = tracker.pulse = progress.pulse
        detector.windows_tested, detector.detections = progress.windows_tested, progress.detections
        tracker.confirmed, tracker.tracks = progress.confirmed, progress.tracks
    if detector.model.id == memory.model:
        detector.earlier_age_s = memory.model_age_s
        taken.append(f"model {memory.model}")
        if memory.calibration and memory.stream.cells == detector.stream.cells:
            detector.control.restore(memory.calibration, time.time() - memory.heard < FRESH_S)
            taken.append("its calibration")
    try:
        detector.set_orders(memory.orders.carried_over(memory.configured, detector.orders))
        taken.append("the Pfa, masks and zones")
    except InputError as error:
        detector.set_orders(detector.orders)
        taken.append(f"none of the operator's settings ({error})")
    detector.note("resumed", f"picked up {', '.join(taken)}")
