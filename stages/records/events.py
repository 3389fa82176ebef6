"""What can happen in a run. Each kind is a type, and its tag is the `event` of its line."""

from typing import Self

import msgspec

from .commands import Command
from .stream import Stream


class Event(msgspec.Struct, tag_field="event", kw_only=True):
    """Whoever raises an event gives its `reason`. Whoever logs it gives the time, with `at`."""

    pulse: int = 0
    time_s: float = 0.0
    utc: str | None = None
    reason: str

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    def at(self, pulse: int, stream: Stream) -> Self:
        return msgspec.structs.replace(
            self, pulse=pulse, time_s=stream.time_s(pulse), utc=stream.utc(pulse)
        )


# The feed.


class Gap(Event, tag="gap", kw_only=True):
    pulses: int


class LateJoin(Event, tag="late_join"):
    pass


class RadioOverflow(Event, tag="radio_overflow"):
    pass


class FeedLost(Event, tag="feed_lost"):
    pass


class FeedResumed(Event, tag="feed_resumed"):
    pass


class SourceRestarted(Event, tag="source_restarted"):
    pass


class PulsesRejected(Event, tag="pulses_rejected"):
    pass


class GeometryChanged(Event, tag="geometry_changed", kw_only=True):
    """The bearing, range axis, carrier or site is that of `header` from this pulse on."""

    header: Stream


class ClockChanged(Event, tag="clock_changed"):
    pass


class SignalFault(Event, tag="signal_fault", kw_only=True):
    fault: str


class SignalRestored(Event, tag="signal_restored", kw_only=True):
    fault: str


# AIS.


class AisFault(Event, tag="ais_fault", kw_only=True):
    fault: str


class AisRestored(Event, tag="ais_restored", kw_only=True):
    fault: str


# The model.


class SeaChanged(Event, tag="sea_changed", kw_only=True):
    trigger: str


class RetrainTriggered(Event, tag="retrain_triggered", kw_only=True):
    trigger: str


class Checked(Event, kw_only=True):
    """How a candidate model did on clutter that it had not seen, where it got that far."""

    difficulty: float | msgspec.UnsetType = msgspec.UNSET
    ranking: list[str] | msgspec.UnsetType = msgspec.UNSET
    check_windows: int | msgspec.UnsetType = msgspec.UNSET
    check_rate: float | msgspec.UnsetType = msgspec.UNSET
    check_pfa: float | msgspec.UnsetType = msgspec.UNSET
    pd_candidate: float | msgspec.UnsetType = msgspec.UNSET
    pd_current: float | msgspec.UnsetType = msgspec.UNSET


class ModelSwapped(Checked, tag="model_swapped", kw_only=True):
    model: str
    previous: str


class ModelRejected(Checked, tag="model_rejected"):
    pass


# The operator.


class CommandDone(Event, tag="command", kw_only=True):
    command: Command


class AlarmRaised(Event, tag="alarm", kw_only=True):
    alarm: int
    track: int
    range_m: float | None


class OrdersSuspended(Event, tag="orders_suspended"):
    """Masks or guard zones have no effect where the radar now looks."""


# The run itself.


class Resumed(Event, tag="resumed"):
    pass


class StageRestarted(Event, tag="stage_restarted", kw_only=True):
    stage: str
    restarts: int


class OutputFailed(Event, tag="output_failed"):
    pass


class OutputRestored(Event, tag="output_restored"):
    pass


FeedEvent = (
    Gap | LateJoin | RadioOverflow | FeedLost | FeedResumed | SourceRestarted | PulsesRejected
)
ModelEvent = SeaChanged | RetrainTriggered | ModelSwapped | ModelRejected
AnyEvent = (
    FeedEvent
    | GeometryChanged
    | ClockChanged
    | SignalFault
    | SignalRestored
    | AisFault
    | AisRestored
    | ModelEvent
    | CommandDone
    | AlarmRaised
    | OrdersSuspended
    | Resumed
    | StageRestarted
    | OutputFailed
    | OutputRestored
)
