"""When to retrain, and which model is in use."""

from collections import deque
from enum import Enum, auto
from typing import NamedTuple

from ...model.model import Model
from ...model.retraining import Retrainer, RetrainJob, RetrainOutcome
from ...records.events import ModelRejected, ModelSwapped, RetrainTriggered
from ...records.stream import Stream
from ..settings import DetectorSettings
from .clutter_sample import ClutterSample

ROLLBACK_DEPTH = 8
# A first sample holds few of the rare bursts that set the threshold, so the model is fitted again
# each time that the sample has grown this many times.
GROWTH = 3


class RetrainState(Enum):
    # The run does not retrain.
    OFF = auto()
    # The model is young, and the sea has not changed.
    CONTENT = auto()
    # Retraining is wanted, and starts once there is enough fresh clutter.
    GATHERING = auto()
    # A job is with the retrainer.
    TRAINING = auto()


class InUse(NamedTuple):
    """`fitted` are the steps whose clutter the model's trees have seen."""

    model: Model
    fitted: range


class _Submitted(NamedTuple):
    """A job's pulse, and the step of each of its patches."""

    pulse: int
    steps: list[int]


class RetrainPolicy:
    """One retraining at a time. `since` is the pulse from which the model has been in use."""

    def __init__(
        self, settings: DetectorSettings, stream: Stream, model: Model, retrainer: Retrainer | None
    ) -> None:
        self._settings = settings.retrain
        self._retrainer = retrainer
        self._stream = stream
        self._step_s = settings.hop_pulses / stream.prf_hz
        self.sample = ClutterSample(self._step_s)
        self.current = InUse(model, range(0))
        self._earlier: deque[InUse] = deque(maxlen=ROLLBACK_DEPTH)
        self._wanted: RetrainTriggered | None = None
        self._job: _Submitted | None = None
        self._last_tried: int | None = None
        self._windows_tried = 0
        self._age_before_s = 0.0
        self.since: int | None = None
        self.difficulty: float | None = None
        if model.origin == "simulator":
            self.want("age", "the model has seen only simulated seas")

    @property
    def state(self) -> RetrainState:
        if self._retrainer is None:
            return RetrainState.OFF
        if self._job:
            return RetrainState.TRAINING
        return RetrainState.GATHERING if self._wanted else RetrainState.CONTENT

    def model_age_s(self, pulse: int) -> float:
        pulses = 0 if self.since is None else max(pulse - self.since, 0)
        return self._age_before_s + self._stream.time_s(pulses)

    def restore(self, model_age_s: float) -> None:
        self._age_before_s = model_age_s

    def want(self, trigger: str, reason: str) -> None:
        self._wanted = RetrainTriggered(trigger=trigger, reason=reason)

    def move_to(self, stream: Stream) -> None:
        """Another place's clutter is learnt afresh, and its steps count from zero."""
        self._stream = stream
        self.sample = ClutterSample(self._step_s)
        self.want("geometry", "the radar looks at other water")

    def fit_length(self, pulses: int) -> None:
        """Patches of another length than those so far are to come."""
        self.sample = ClutterSample(self._step_s)
        self._windows_tried = 0
        self.want("geometry", f"windows are now {pulses} pulses long")

    def trigger(self, pulse: int, pfa: float) -> RetrainTriggered | None:
        """Start retraining if it is wanted and can be done."""
        if self._last_tried is None:
            self._last_tried = self.since = pulse
        limit_s = self._settings.max_age_s
        is_old = pulse - self._last_tried >= limit_s * self._stream.prf_hz
        if self.state is RetrainState.CONTENT and is_old:
            self.want("age", f"model age: last trained or checked over {limit_s:g} s ago")
        # A recorded run of version 1 features has no such jobs in its journal.
        learns_bursts = self.current.model.features.has_bank
        has_grown = 0 < GROWTH * self._windows_tried <= self.sample.windows
        if self.state is RetrainState.CONTENT and learns_bursts and has_grown:
            self.want("age", f"there is {GROWTH} times the clutter that was last trained on")
        if self.state is not RetrainState.GATHERING or not self.sample.enough:
            return None
        assert self._retrainer is not None
        event, self._wanted = self._wanted, None
        self._last_tried = pulse
        self._windows_tried = self.sample.windows
        self._job = _Submitted(pulse, list(self.sample.steps))
        patches = list(self.sample.patches)
        self._retrainer.submit(RetrainJob(pulse, self._stream, pfa, self.current.model, patches))
        return event

    def outcome(self, pulse: int) -> RetrainOutcome | None:
        """The outcome to apply before the window at `pulse`, if it is in."""
        if self._retrainer is None or self._job is None:
            return None
        due = pulse - self._job.pulse >= self._settings.delay_s * self._stream.prf_hz
        outcome = self._retrainer.outcome(due)
        return outcome if outcome and outcome.pulse == self._job.pulse else None

    def apply(self, outcome: RetrainOutcome, pulse: int) -> ModelSwapped | ModelRejected:
        assert self._job is not None
        steps, self._job = self._job.steps, None
        self.difficulty = outcome.measures.get("difficulty", self.difficulty)
        if outcome.model is None:
            return ModelRejected(reason=outcome.reason, **outcome.measures)
        previous = self.current
        self._earlier.append(previous)
        self._use(InUse(outcome.model, range(steps[0] - 1, steps[outcome.fitted])), pulse)
        return ModelSwapped(
            reason=outcome.reason,
            model=outcome.model.id,
            previous=previous.model.id,
            **outcome.measures,
        )

    def roll_back(self, pulse: int) -> ModelSwapped | None:
        if not self._earlier:
            return None
        previous = self.current.model
        self._last_tried = pulse
        self._windows_tried = 0
        self._use(self._earlier.pop(), pulse)
        reason = "rolled back by the operator"
        return ModelSwapped(reason=reason, model=self.current.model.id, previous=previous.id)

    def start_again(self, model: Model, pulse: int, reason: str) -> ModelSwapped:
        """Take a model for another radar. The earlier ones can no longer be rolled back to."""
        previous = self.current.model
        self._earlier.clear()
        self._use(InUse(model, range(0)), pulse)
        return ModelSwapped(reason=reason, model=model.id, previous=previous.id)

    def abandon(self, reason: str) -> ModelRejected | None:
        """Give up the job in flight, if there is one."""
        if self._retrainer is None or self._job is None or not self._retrainer.abandon():
            return None
        self._job = None
        return ModelRejected(reason=reason)

    def _use(self, other: InUse, pulse: int) -> None:
        self.current = other
        self.since = pulse
        self._age_before_s = 0.0
