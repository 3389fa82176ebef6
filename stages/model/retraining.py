"""A job of retraining and its outcome, as values and as messages."""

from typing import ClassVar, NamedTuple, Protocol, TypedDict

from ...pipeline.wire import Body, Message
from ..records.stream import Stream
from .examples import Patch
from .model import Model, decode_model, encode_model


class RetrainJob(NamedTuple):
    """Everything that retraining depends on, but for the settings. `pulse` names and seeds it."""

    pulse: int
    stream: Stream
    pfa: float
    model: Model
    patches: list[Patch]


class Measures(TypedDict, total=False):
    """These go into the event that tells of the swap or the rejection."""

    difficulty: float
    ranking: list[str]
    check_windows: int
    check_rate: float
    check_pfa: float
    pd_candidate: float
    pd_current: float


class RetrainOutcome(NamedTuple):
    """`model` is None for a rejection. The candidate was fitted to the first `fitted` patches."""

    pulse: int
    model: Model | None
    fitted: int
    reason: str
    measures: Measures


class Retrainer(Protocol):
    def submit(self, job: RetrainJob) -> None: ...

    def outcome(self, due: bool) -> RetrainOutcome | None:
        """A replay answers only when `due`, and waits then. A live run answers when it can."""
        ...

    def abandon(self) -> bool:
        """Give up the job. Returns whether that was done."""
        ...


class JobBody(Body):
    """With the arrays `samplesN` and `clutterN` for each patch."""

    topic: ClassVar[str] = "job"

    header: Stream
    pfa: float
    model: bytes


class OutcomeBody(Body):
    """`model` is the text of its file. A recorded run's journal keeps these too."""

    topic: ClassVar[str] = "verdict"

    pulse: int
    model: str | None
    fitted: int
    reason: str
    measures: Measures

    @classmethod
    def of(cls, outcome: RetrainOutcome) -> "OutcomeBody":
        model = outcome.model and encode_model(outcome.model).decode()
        return cls(outcome.pulse, model, outcome.fitted, outcome.reason, outcome.measures)

    def outcome(self) -> RetrainOutcome:
        model = decode_model(self.model.encode(), "a retrained model") if self.model else None
        return RetrainOutcome(self.pulse, model, self.fitted, self.reason, self.measures)


def job_message(job: RetrainJob) -> Message:
    samples = {f"samples{index}": patch.samples for index, patch in enumerate(job.patches)}
    clutter = {f"clutter{index}": patch.clutter for index, patch in enumerate(job.patches)}
    body = JobBody(job.stream, job.pfa, encode_model(job.model))
    return Message.of(body, job.pulse, samples | clutter)


def job_of(body: JobBody, message: Message) -> RetrainJob:
    arrays = message.arrays
    patches = [Patch(arrays[f"samples{i}"], arrays[f"clutter{i}"]) for i in range(len(arrays) // 2)]
    return RetrainJob(message.pulse, body.header, body.pfa, decode_model(body.model), patches)
