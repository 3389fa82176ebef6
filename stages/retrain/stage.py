"""Retraining as a stage. It holds no state, so nothing is lost if it is."""

import sys
import time
from importlib import import_module
from typing import Any, cast

from ...pipeline.errors import describe
from ...pipeline.machine import give_way, release_free_memory
from ...pipeline.stage import HEALTH_S, Stage, Wiring
from ...pipeline.wire import Message
from ..features.devices import warm_up
from ..model.choice import ModelSettings
from ..model.retraining import JobBody, OutcomeBody, RetrainOutcome, job_of
from ..numerics.jit import first_compile
from ..numerics.threads import spare_threads, threads
from ..records.messages import Idle
from .job import retrain


def load_libraries() -> None:
    """XGBoost would import scikit-learn, for an interface that training does not use.

    That takes longer than a retraining, and 80 MB. It is hidden only in a stage's own process.
    """
    if "sklearn" not in sys.modules:
        cast(Any, sys.modules)["sklearn"] = None
        try:
            import_module("xgboost")
        finally:
            del sys.modules["sklearn"]
    import_module("..assess.ranking", __package__)


class RetrainStage(Stage):
    def __init__(self, wiring: Wiring, settings: ModelSettings) -> None:
        super().__init__(wiring)
        first_compile.tell(self.say, self.expect_long_work)
        self._settings = settings
        self._detect = self.outbox("verdicts", owner="detect")
        self._detect.socket.linger = 0
        self._told_s = 0.0
        self._last: RetrainOutcome | None = None
        self.handle(JobBody, self._on_job)
        if self.live:
            give_way()  # the stream comes first
        else:
            threads.use(spare_threads())
        if threads.count > 1:  # on a spare core, before the replay has to wait for it
            load_libraries()
            warm_up()

    def tick(self) -> float:
        """From this, detect can tell that a job was lost."""
        if time.monotonic() - self._told_s > HEALTH_S:
            self._told_s = time.monotonic()
            self._detect.offer(Message.of(Idle(self.started)))
        return HEALTH_S

    def _on_job(self, body: JobBody, message: Message) -> None:
        self.expect_long_work()
        if self._last is None or self._last.pulse != message.pulse:
            try:
                load_libraries()
                self._last = retrain(job_of(body, message), self._settings.for_stream(body.header))
            except Exception as error:  # detection goes on with the model it has
                reason = f"retraining failed: {describe(error)}"
                self._last = RetrainOutcome(message.pulse, None, 0, reason, {})
        self._detect.send(Message.of(OutcomeBody.of(self._last), message.pulse))
        release_free_memory()
