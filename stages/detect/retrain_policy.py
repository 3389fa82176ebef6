"""When to retrain, and which model is in use."""

from collections import deque
from typing import Any, NamedTuple

from ..assembly.settings import Settings
from ..model.model import Model
from ..records.stream import Stream
from .clutter_sample import ClutterSample, Job, Retrainer, Verdict

Record = dict[str, Any]
ROLLBACK_DEPTH = 8


class InUse(NamedTuple):
    """`fitted` are the steps whose clutter the model's trees have seen."""

    model: Model
    fitted: range


class RetrainPolicy:
    """One retraining at a time. A trigger waits until there is enough fresh clutter."""

    def __init__(
        self, settings: Settings, stream: Stream, model: Model, retrainer: Retrainer | None
    ) -> None:
        self._settings, self._stream, self._retrainer = settings.retrain, stream, retrainer
        self.sample = ClutterSample(settings.hop_pulses / stream.prf_hz)
        self.current = InUse(model, range(0))
        self._earlier: deque[InUse] = deque(maxlen=ROLLBACK_DEPTH)
        self._wanted: tuple[str, str] | None = None
        if model.origin == "simulator":
            self.want("age", "the model has seen only simulated seas")
        self._job: tuple[int, list[int]] | None = None  # its pulse, and its patches' steps
        self._tried: int | None = None
        self.since: int | None = None
        self.difficulty: float | None = None

    @property
    def enabled(self) -> bool:
        return self._retrainer is not None

    def want(self, trigger: str, reason: str) -> None:
        self._wanted = trigger, reason

    def trigger(self, pulse: int, pfa: float) -> Record | None:
        """Start retraining if it is wanted and can be done. Returns the event."""
        if self._tried is None:
            self._tried = self.since = pulse
        if self._retrainer is None or self._job is not None:
            return None
        limit_s = self._settings.max_age_s
        if self._wanted is None and pulse - self._tried >= limit_s * self._stream.prf_hz:
            self.want("age", f"model age: last trained or checked over {limit_s:g} s ago")
        if self._wanted is None or not self.sample.enough:
            return None
        (trigger, reason), self._wanted, self._tried = self._wanted, None, pulse
        self._job = pulse, list(self.sample.steps)
        patches = list(self.sample.patches)
        self._retrainer.submit(Job(pulse, self._stream, pfa, self.current.model, patches))
        return {"event": "retrain_triggered", "trigger": trigger, "reason": reason}

    def verdict(self, pulse: int) -> Verdict | None:
        """The verdict to apply before the window at `pulse`, if it is in."""
        if self._retrainer is None or self._job is None:
            return None
        started = self._job[0]
        due = pulse - started >= self._settings.delay_s * self._stream.prf_hz
        verdict = self._retrainer.verdict(due)
        return verdict if verdict and verdict.pulse == started else None

    def apply(self, verdict: Verdict, pulse: int) -> Record:
        """Swap or reject. Returns the event."""
        assert self._job is not None
        (_, steps), self._job = self._job, None
        self.difficulty = verdict.measures.get("difficulty", self.difficulty)
        event = {"event": "model_rejected", "reason": verdict.reason, **verdict.measures}
        if verdict.model is not None:
            self._earlier.append(self.current)
            fitted = range(steps[0] - 1, steps[verdict.fitted])
            event |= self._use(InUse(verdict.model, fitted), pulse)
        return event

    def roll_back(self, pulse: int) -> Record | None:
        if not self._earlier:
            return None
        self._tried = pulse
        return self._use(self._earlier.pop(), pulse) | {"reason": "rolled back by the operator"}

    def abandon(self, reason: str) -> Record | None:
        job, self._job = self._job, None
        return job and {"event": "model_rejected", "reason": reason}

    def _use(self, other: InUse, pulse: int) -> Record:
        previous, self.current, self.since = self.current.model, other, pulse
        return {"event": "model_swapped", "model": other.model.id, "previous": previous.id}
