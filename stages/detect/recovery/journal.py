"""What made a live run differ from a plain replay: its first model, its commands and its verdicts.

An entry's `step` is the number of windows that came before it. A model is kept as its file's text.
"""

from collections import deque
from typing import Any

import msgspec

from ...model.model import Model, decode_model, encode_model
from ..clutter_sample import Job, Verdict
from ..commands import Command

Entry = dict[str, Any]


def _text(model: Model | None) -> str | None:
    return model and encode_model(model).decode()


def model_entry(model: Model) -> Entry:
    return {"step": 0, "model": _text(model)}


def command_entry(step: int, command: Command) -> Entry:
    return {"step": step, "command": msgspec.to_builtins(command)}


def verdict_entry(step: int, verdict: Verdict) -> Entry:
    return {"step": step, "verdict": verdict._asdict() | {"model": _text(verdict.model)}}


class Playback:
    """Stands in for the retrainer and the operator. Nothing is trained."""

    def __init__(self, journal: list[Entry]) -> None:
        self.model = decode_model(journal[0]["model"].encode(), "the recording's model")
        self._entries, self._step = deque(journal[1:]), 0

    def commands(self, step: int) -> list[Command]:
        """Call before each window: those that were given just before it."""
        self._step, commands = step, []
        while entry := self._next("command"):
            commands.append(msgspec.convert(entry, Command))
        return commands

    def submit(self, job: Job) -> None:
        pass

    def verdict(self, due: bool) -> Verdict | None:
        if not (entry := self._next("verdict")):
            return None
        model = entry["model"] and decode_model(entry["model"].encode(), "the recording's model")
        return Verdict(**entry | {"model": model})

    def _next(self, kind: str) -> Any:
        if self._entries and self._entries[0]["step"] <= self._step and kind in self._entries[0]:
            return self._entries.popleft()[kind]
        return None
