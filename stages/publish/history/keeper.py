"""The history and the clips of the run that publish serves."""

import time
from collections.abc import Callable
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ....pipeline.relay import Mark
from ....pipeline.wire import Message
from ...records.events import AlarmRaised
from ...records.messages import ClipPulses, ClipWanted, Results
from ...track.zones import MAX_ALARMS
from ..files.contents import HISTORY
from ..files.inventory import Inventory
from ..settings import PublishTask
from .clips import Clips
from .entries import Run
from .reader import reading
from .writer import HistoryWriter

# On a full disk each commit has more to try. The next waits this many times as long as one took.
REST, LONGEST_REST_S = 20, 20.0


class Keeper:
    """It writes nothing new before `begin`, so a run that cannot start leaves no history."""

    def __init__(
        self, task: PublishTask, name: str, monitor: str, warn: Callable[[str], object]
    ) -> None:
        self._task, self._warn = task, warn
        run = Run(name, task.source, task.live, task.settings, monitor)
        self.history = HistoryWriter(task.out / HISTORY, run, task.output.history_mb * 1e6)
        self.is_open = False
        self._clips: Clips | None = None
        self.acknowledged: list[int] = []
        self._fault: OSError | None = None
        self._retry_s = 0.0

    @property
    def wanted(self) -> list[ClipWanted]:
        return self._clips.wanted if self._clips else []

    def join_earlier(self) -> None:
        """A live run enters a history that is already there at once, to be found while it waits."""
        if self._task.output.history_mb and Inventory(self._task.out).owns(HISTORY):
            self.is_open = True
            with suppress(InputError, OSError):  # the first commit reports it
                with reading(self.history.path) as history:
                    self.acknowledged = history.acknowledged(10 * MAX_ALARMS)
                self.history.open()

    def begin(self, inventory: Inventory) -> None:
        output = self._task.output
        self.is_open = output.history_mb > 0
        if self.is_open and output.clips_mb:
            self._clips = Clips(inventory, self.history, output.clips_mb * 1e6, self._task.inputs)

    def take(
        self, results: Results, message: Message, margins: NDArray[np.float32] | None, mark: Mark
    ) -> bool:
        """Returns whether a clip is newly wanted. `mark` is the relay's, with this message."""
        history, header = self.history, results.header
        if header is None or not self._task.output.history_mb:
            return False
        history.clock.follow(header)
        if results.received_s:
            history.clock.observe(header.time_s(message.pulse), results.received_s)
        if "relay" in message.body:
            sender, count = history.run.mark
            if sender == mark[0] and mark[1] <= count:  # sent again, after a restart
                return False
            history.run.mark = mark
        history.add_events(results.events)
        if results.status:
            history.set_status(results.status)
        if margins is None:
            history.stories.add_reports(results.tracks, header)
        else:
            pulses, amplitude = message.arrays["pulse"].tolist(), message.arrays["amplitude"]
            bearings_deg = message.arrays.get("bearing_deg")
            history.add_windows(pulses, margins, amplitude, results.tracks, bearings_deg)
        history.add_vessels(results.vessels)
        history.stories.add_classifications(results.classifications)
        if self._clips is None:
            return False
        confirmed = list(history.stories.confirmations)
        history.stories.confirmations.clear()
        for report in confirmed:
            self._clips.want(report, report.time_s, header, None)
        alarms = [event for event in results.events if isinstance(event, AlarmRaised)]
        in_message = {report.track: report for report in results.tracks}
        for alarm in alarms:
            if report := history.stories.latest(alarm.track) or in_message.get(alarm.track):
                self._clips.want(report, alarm.time_s, header, alarm.alarm)
        return bool(confirmed or alarms)

    def acknowledge(self, alarms: list[int]) -> None:
        """Those of an earlier run, before this one has a detector to log it."""
        new = [alarm for alarm in alarms if alarm not in self.acknowledged]
        self.acknowledged += new
        self.history.acknowledge(new)

    def save_clip(self, body: ClipPulses, message: Message) -> None:
        if self._clips:
            parts = [(start, message.arrays[f"samples{n}"]) for n, start in enumerate(body.starts)]
            skipped = self._clips.skipped
            self._clips.save(body.clip, parts, self._task.settings)
            if self._clips.skipped and not skipped:
                self._warn(f"No clips are kept while the disk of {self._task.out} is nearly full.")

    def give_up_clips(self) -> None:
        if self._clips:
            self._clips.give_up(after_s=0)

    def commit(self) -> None:
        if self._clips and self._task.live:
            self._clips.give_up()
        if not self.is_open:
            return
        began_s = time.monotonic()
        if self._fault and began_s < self._retry_s:
            raise self._fault.with_traceback(None)
        try:
            self.history.commit()
            self._fault = None
        except OSError as fault:
            self._fault = fault
            self._retry_s = began_s + min(REST * (time.monotonic() - began_s), LONGEST_REST_S)
            raise

    def finish(self, interrupted: bool) -> None:
        if self.is_open:
            self.history.finish("interrupted" if interrupted else "finished")
