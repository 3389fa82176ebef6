"""A live run before its first pulses: what the last run left standing still shows."""

from ....pipeline.errors import InputError
from ...records.commands import Acknowledge, Command
from ...records.events import CommandDone
from ...records.messages import WaitingStatus
from ...records.status import Status
from ..orders import StandingOrders
from ..pulse_accounting import PulseAccount
from .checkpoint import Checkpoint


class Waiting:
    """`events` are logged once the detector has started."""

    def __init__(self, checkpoint: Checkpoint | None = None) -> None:
        self._checkpoint = checkpoint
        self.events: list[CommandDone] = []
        self._acknowledged: list[int] = []

    def status(self) -> Status:
        if not (saved := self._checkpoint):
            return Status()
        orders = StandingOrders(saved.orders, saved.stream, saved.elsewhere)
        orders.has_ais = True  # that is not known before the first window
        return Status(
            earlier_header=saved.stream,
            masks=orders.masks,
            zones=orders.zones,
            mask_areas=saved.orders.mask_areas,
            zone_areas=saved.orders.zone_areas,
            alarms=saved.guard.alarms,
            faults=orders.warnings,
        )

    def message(self, account: PulseAccount) -> WaitingStatus:
        return WaitingStatus(account.add_to(self.status()), self._acknowledged)

    def obey(self, command: Command) -> str:
        if not (self._checkpoint and isinstance(command, Acknowledge)):
            raise InputError("no pulses have come yet. Give the order again once the feed is on")
        guard = self._checkpoint.guard
        standing = guard.alarms
        done = guard.acknowledge(command.alarms)
        self._acknowledged += [each.alarm for each in standing if each not in guard.alarms]
        self.events.append(CommandDone(reason=done, command=command))
        return done
