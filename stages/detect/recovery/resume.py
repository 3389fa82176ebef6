"""Deciding what a starting detector takes from the one before it."""

import time
from collections.abc import Callable, Collection
from typing import NamedTuple

import msgspec

from ....pipeline.errors import InputError
from ...model.model import Model, decode_model
from ...records.commands import OrderName
from ...records.messages import Saved
from ...records.stream import Stream
from ..orders import Orders, StandingOrders
from .checkpoint import CarriedOver, Checkpoint

# More tracks than can have started since the last save.
ID_MARGIN = 100
# A threshold whose last pulses came longer ago than this is provisional until it is set again.
FRESH_S = 600.0


class Earlier(NamedTuple):
    """`model` is None if its file is damaged or gone."""

    checkpoint: Checkpoint
    model: Model | None
    same_run: bool

    def _place(self, stream: Stream) -> Stream:
        """Where it was. What a scan has learnt, and its orders, hold on any bearing."""
        saved = self.checkpoint
        return saved.stream.turned(stream.bearing_deg) if saved.scanning else saved.stream

    def model_for(self, stream: Stream, basis: str) -> Model | None:
        """The saved model gives way to a change of settings, and belongs to its own water."""
        saved = self.checkpoint
        is_same = saved.basis == basis and self._place(stream).same_beam(stream)
        return self.model if is_same else None

    def carried_over(
        self, stream: Stream, model: Model, configured: Orders, typed: Collection[OrderName]
    ) -> CarriedOver:
        """In a new run, an order `typed`, or changed in the settings, beats a saved one."""
        saved = self.checkpoint
        orders = StandingOrders(saved.orders, self._place(stream), saved.elsewhere)
        orders.move_to(stream)
        winners = () if self.same_run else (*typed, *saved.configured.differences(configured))
        # One bundled model serves every PRF, but its scores are not the same at each.
        same_model = model.id == saved.model and saved.stream.prf_hz == stream.prf_hz
        same_cells = saved.stream.cells == stream.cells and not saved.stream.moves_to(stream)
        same_beam = saved.stream.same_beam(stream)
        return CarriedOver(
            orders=orders.here.taking(configured, winners),
            elsewhere=orders.elsewhere,
            guard=saved.guard,
            next_track=(saved.next_track // ID_MARGIN + 2) * ID_MARGIN,
            model_age_s=saved.model_age_s if same_model else 0.0,
            calibration=saved.calibration if same_model and same_cells and same_beam else None,
            fresh=time.time() - saved.heard < FRESH_S,
            progress=saved.progress if self.same_run else None,
            window=saved.window if same_model and saved.scanning else 0,
            scanning=saved.scanning,
            sectors=saved.sectors if same_model and same_cells else [],
        )


def earlier_of(saved: Saved, say: Callable[[str], object]) -> Earlier | None:
    """From publish's answer. What is damaged is reported and left out."""
    if not saved.memory:
        return None
    try:
        checkpoint = msgspec.json.decode(saved.memory, type=Checkpoint)
    except msgspec.DecodeError as error:
        say(f"Starting without the saved state: {error}.")
        return None
    guard = checkpoint.guard
    guard.alarms = [each for each in guard.alarms if each.alarm not in saved.acknowledged]
    try:
        model = decode_model(saved.model or b"", f"the saved model {checkpoint.model}")
    except InputError as error:
        say(f"Starting without the saved model: {error}.")
        model = None
    return Earlier(checkpoint, model, saved.same_run)
