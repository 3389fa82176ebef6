"""The retrain stage as the detector sees it. A job that it loses is sent again."""

from collections.abc import Callable

import zmq

from ....pipeline.errors import RunError
from ....pipeline.stage import HEALTH_S, Stage
from ....pipeline.wire import Message
from ...model.model import Model
from ...model.retraining import OutcomeBody, RetrainJob, RetrainOutcome, job_message
from ...records.messages import Idle

# A job is given up when this many retrainers have died on it.
MAX_DEATHS = 3
# An idle retrainer says so twice a second. After this many times, the job never reached it.
MAX_IDLE = 20


class RemoteRetrainer:
    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self._live = stage.live
        self._jobs = stage.outbox("retrain")
        self._jobs.socket.linger = 0
        self._answers = stage.links.bind(zmq.PULL, stage.endpoints["verdicts"])
        stage.watch(self._answers.socket, self._read)
        self._job: Message | None = None
        self._outcome: RetrainOutcome | None = None
        self._is_prepared = False
        self._started: float | None = None
        self._deaths = self._idle = 0

    def submit(self, job: RetrainJob) -> None:
        self._job, self._deaths, self._idle = job_message(job), 0, 0
        self._is_prepared = False
        self._jobs.offer(self._job)

    def abandon(self) -> bool:
        self._job = None
        self._outcome = None
        return True

    def outcome(self, due: bool) -> RetrainOutcome | None:
        while due and self._job and not self._live:
            self._stage.report_health()
            self._read(HEALTH_S)
        outcome = self._outcome if (self._is_prepared if self._live else due) else None
        if outcome:
            self._outcome = None
        return outcome

    def in_spare_time(self, prepare_for: Callable[[Model], object]) -> None:
        """A live run takes an outcome only after this, so that the swap holds no window up."""
        if self._live and self._outcome and not self._is_prepared:
            self._is_prepared = True
            if self._outcome.model:
                prepare_for(self._outcome.model)

    def _read(self, timeout_s: float = 0) -> None:
        if (message := self._answers.receive(timeout_s)) is None:
            return
        if message.topic == Idle.topic:
            self._heard_idle(message.read(Idle).started)
        elif self._job and message.pulse == self._job.pulse:
            self._job, self._outcome = None, message.read(OutcomeBody).outcome()

    def _heard_idle(self, started: float) -> None:
        died, self._started = self._started not in (None, started), started
        if self._job is None:
            return
        self._deaths, self._idle = self._deaths + died, self._idle + 1
        if self._deaths >= MAX_DEATHS:
            reason = f"retraining failed: the retrain stage died {MAX_DEATHS} times on one job"
            if not self._live:
                raise RunError(reason)
            self._job, self._outcome = None, RetrainOutcome(self._job.pulse, None, 0, reason, {})
        elif died or self._idle >= MAX_IDLE:
            self._idle = 0
            self._jobs.offer(self._job)
