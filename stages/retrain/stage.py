"""Retraining as a stage. It holds no state, so nothing is lost if it is."""

import os
import time
from typing import Any

from ...pipeline.errors import describe
from ...pipeline.stage import HEALTH_S
from ...pipeline.wire import Message
from ..assembly.task import RadarStage, Task
from ..detect.clutter_sample import Verdict
from ..detect.exchange import job_of, verdict_message
from .job import retrain

NICENESS = 10


class RetrainStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self.announce_compiling()
        self._verdicts, self._told = self.outbox("verdicts", owner="detect"), 0.0
        self._verdicts.socket.linger = 0
        self._last: Verdict | None = None
        if task.source.live:
            os.nice(NICENESS)  # the stream comes first

    def tick(self) -> float:
        """From this, detect can tell that a job was lost."""
        if time.monotonic() - self._told > HEALTH_S:
            self._told = time.monotonic()
            self._verdicts.offer(Message("idle", body={"started": self.started}))
        return HEALTH_S

    def on_job(self, message: Message) -> None:
        self.expect_long_work()
        if self._last is None or self._last.pulse != message.pulse:
            try:
                self._last = retrain(job_of(message), self.task.settings)
            except Exception as error:  # detection goes on with the model it has
                reason = f"retraining failed: {describe(error)}"
                self._last = Verdict(message.pulse, None, 0, reason, {})
        self._verdicts.send(verdict_message(self._last))
