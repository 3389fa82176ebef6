"""What a live detector needs to carry on, after its own restart or in the next run."""

import msgspec

from ...records.stream import Stream
from ...track.track import Track
from ...track.zones import Guard
from ..pulse_accounting import PulseAccount
from ..sectors.compass import SavedSector
from ..threshold.calibration import SavedCalibration
from .placed_orders import Orders, PlacedOrders


class Progress(msgspec.Struct, frozen=True):
    """The part that means nothing to another run."""

    pulse: int
    windows_tested: int
    detections: int
    confirmed: int
    tracks: list[Track]


class Checkpoint(msgspec.Struct, frozen=True):
    """The `memory` of state.json. `heard` is the Unix time of the last pulse.

    `basis` names the model that the settings start from, and `configured` the orders that they
    give, so that a change of settings can be told from an operator's.
    """

    heard: float
    stream: Stream
    basis: str
    model: str
    model_age_s: float
    calibration: SavedCalibration | None
    configured: Orders
    orders: Orders
    guard: Guard
    next_track: int
    progress: Progress
    account: PulseAccount = msgspec.field(name="ledger")
    elsewhere: list[PlacedOrders] = []
    # A scan has the levels of its `sectors` in place of one `calibration`. `window` is the
    # usual length of its windows.
    window: int = 0
    scanning: bool = False
    sectors: list[SavedSector] = []


class CarriedOver(msgspec.Struct, frozen=True):
    """The parts of a checkpoint that a new detector takes. A recorded run's journal keeps them.

    `fresh` says whether the calibration is recent enough not to be provisional.
    """

    orders: Orders
    elsewhere: list[PlacedOrders]
    guard: Guard
    next_track: int
    model_age_s: float
    calibration: SavedCalibration | None
    fresh: bool
    progress: Progress | None
    window: int = 0
    scanning: bool = False
    sectors: list[SavedSector] = []
