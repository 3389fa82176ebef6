"""The retrain stage as the detector sees it. A job that it loses is sent again."""

import zmq

from ...pipeline.errors import RunError
from ...pipeline.stage import HEALTH_S
from ...pipeline.wire import Message
from ..assembly.task import RadarStage
from .clutter_sample import Job, Verdict
from .exchange import job_message, verdict_of

# A job is given up when this many retrainers have died on it.
MAX_DEATHS = 3
# An idle retrainer says so twice a second. After this many times, the job never reached it.
MAX_IDLE = 20


class RemoteRetrainer:
    def __init__(self, stage: RadarStage) -> None:
        self._stage, self._live = stage, stage.task.source.live
        self._jobs = stage.outbox("retrain")
        self._jobs.socket.linger = 0
        self._verdicts = stage.links.bind(zmq.PULL, stage.endpoints["verdicts"])
        stage.watch(self._verdicts.socket, self._read)
        self._job: Message | None = None
        self._verdict: Verdict | None = None
        self._started: float | None = None
        self._deaths = self._idle = 0

    def submit(self, job: Job) -> None:
        self._job, self._deaths, self._idle = job_message(job), 0, 0
        self._jobs.offer(self._job)

    def verdict(self, due: bool) -> Verdict | None:
        while due and self._job and not self._live:
            self._stage.report_health()
            self._read(HEALTH_S)
        verdict = self._verdict if due or self._live else None
        if verdict:
            self._verdict = None
        return verdict

    def _read(self, timeout_s: float = 0) -> None:
        if (message := self._verdicts.receive(timeout_s)) is None:
            return
        if message.topic == "idle":
            self._heard_idle(message.body["started"])
        elif self._job and message.pulse == self._job.pulse:
            self._job, self._verdict = None, verdict_of(message)

    def _heard_idle(self, started: float) -> None:
        died, self._started = self._started not in (None, started), started
        if self._job is None:
            return
        self._deaths, self._idle = self._deaths + died, self._idle + 1
        if self._deaths >= MAX_DEATHS:
            reason = f"retraining failed: the retrain stage died {MAX_DEATHS} times on one job"
            if not self._live:
                raise RunError(reason)
            self._job, self._verdict = None, Verdict(self._job.pulse, None, 0, reason, {})
        elif died or self._idle >= MAX_IDLE:
            self._idle = 0
            self._jobs.offer(self._job)
