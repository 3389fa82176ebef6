"""What made a live run differ from a plain replay: its start, its commands and its retraining."""

from collections import deque

import msgspec

from ...model.model import decode_model
from ...model.retraining import OutcomeBody, RetrainJob, RetrainOutcome
from ...records.commands import Command
from .checkpoint import CarriedOver


class Entry(msgspec.Struct, omit_defaults=True):
    """One thing that happened after `step` windows, and after `moves` changes of geometry.

    The first entry holds the text of the first model's file.
    """

    step: int
    moves: int = 0
    model: str | None = None
    carried_over: CarriedOver | None = None
    command: Command | None = None
    outcome: OutcomeBody | None = msgspec.field(default=None, name="verdict")


class Playback:
    """Stands in for the earlier run, the retrainer and the operator. Nothing is trained."""

    def __init__(self, journal: list[Entry]) -> None:
        self.model = decode_model((journal[0].model or "").encode(), "the recording's model")
        self.carried_over = next((each.carried_over for each in journal if each.carried_over), None)
        self._commands = deque(each for each in journal if each.command)
        self._outcomes = {each.outcome.pulse: each for each in journal if each.outcome}
        self._step = 0
        self._job_pulse = -1

    def commands(self, step: int, moves: int) -> list[Command]:
        """Call before each window and each change of geometry: those given just before it."""
        self._step = step
        commands = []
        while self._commands and (self._commands[0].step, self._commands[0].moves) <= (step, moves):
            commands.append(self._commands.popleft().command)
        return commands

    def submit(self, job: RetrainJob) -> None:
        self._job_pulse = job.pulse

    def outcome(self, due: bool) -> RetrainOutcome | None:
        entry = self._outcomes.get(self._job_pulse)
        if entry and entry.outcome and entry.step <= self._step:
            return entry.outcome.outcome()
        return None

    def abandon(self) -> bool:
        """A job that the recorded run saw through is seen through again."""
        return self._job_pulse not in self._outcomes
