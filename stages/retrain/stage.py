"""Retraining as a stage. It holds no state, so nothing is lost if it is."""

import os
from typing import Any

from ...pipeline.errors import describe
from ...pipeline.wire import Message
from ..detect.exchange import job_of, verdict_message
from ..detect.sample import Verdict
from ..task import RadarStage, Task
from .job import retrain

NICENESS = 10


class RetrainStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self.announce_compiling()
        self._verdicts = self.outbox("verdicts", owner="detect")
        if task.source.live:
            os.nice(NICENESS)  # the stream comes first

    def on_job(self, message: Message) -> None:
        try:
            verdict = retrain(job_of(message), self.task.settings)
        except Exception as error:  # detection goes on with the model it has
            verdict = Verdict(message.pulse, None, 0, f"retraining failed: {describe(error)}", {})
        self._verdicts.send(verdict_message(verdict))
