"""Outputs that fail, and the other events that publish itself raises."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...pipeline.errors import InputError, describe
from ..records.events import AnyEvent, OutputFailed, OutputRestored

MAX_EVENTS = 100
FILES, RECORDING, HISTORY = "the result files", "the recording", "the history"
Faults = type[Exception] | tuple[()]


class Failures:
    """`failing` holds each output's fault. `events` wait for a commit that knows the time."""

    def __init__(self, live: bool, warn: Callable[[str], object]) -> None:
        self._live, self._warn = live, warn
        self.failing: dict[str, str] = {}
        self.events: deque[AnyEvent] = deque(maxlen=MAX_EVENTS)

    @contextmanager
    def guarding(
        self, what: str, faults: Faults = OSError, recovers: bool = False
    ) -> Iterator[None]:
        """An output that fails ends a replay. A live run reports it and goes on."""
        try:
            yield
        except faults as error:
            if not self._live or isinstance(error, InputError):
                raise
            if what not in self.failing:
                self.failing[what] = describe(error)
                self.events.append(OutputFailed(reason=f"{what}: {describe(error)}"))
                self._warn(f"Detection goes on, but {what} failed: {describe(error)}.")
        else:
            if recovers and self.failing.pop(what, None):
                self.events.append(OutputRestored(reason=f"{what} can be written again"))
