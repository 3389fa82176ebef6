"""A received feed put in order, whatever its source does."""

import time
from dataclasses import asdict, dataclass
from typing import Any

import msgspec
import numpy as np

from ....pipeline.errors import InputError
from ....pipeline.wire import MAX_PULSE, MalformedError, Message
from ...records.stream import Block, Stream
from ..source import Source

# A jump of more than this, beyond the feed's silence, needs the next message to bear it out.
JUMP_S = 60.0
# A feed that stays this far behind for this long is not repeating itself: it has begun again.
BEHIND_S = 2.0
MAX_EVENTS = 16


@dataclass
class Tally:
    """What ingest alone can count, and all that it needs to carry on after a restart.

    Pulses lost in any other way show as gaps. `offset` is added to the indices of the feed with the
    stream id `sender`, which was last heard at the Unix time `heard`.
    """

    first: int | None = None
    stop: int = 0
    rejected: int = 0
    duplicates: int = 0
    sender: str = ""
    offset: int = 0
    heard: float = 0.0

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


class Sequencer:
    """Passes on only pulses that move forward and fit the stream's first header.

    `refusal` says why no message has yet given a header that will do.
    """

    def __init__(self, source: Source, tally: Any = None, header: Any = None) -> None:
        self._source = source
        self.stream = header and msgspec.convert(header, Stream)
        self.tally = Tally(**tally or {})
        self.events: list[dict[str, Any]] = []
        self.strays, self.refusal = 0, ""
        self._facts: Any = None
        self.complaint: str | None = None
        self._held: tuple[Message, str | None] | None = None
        self._behind_since: float | None = None

    def accept(self, message: Message) -> list[tuple[Block, dict[str, Any]]]:
        """The blocks that `message` sets free, each with the tally as it stood."""
        samples, facts = message.arrays.get("samples"), message.body.get("header", {})
        if samples is None or samples.ndim != 2 or samples.dtype != np.complex64:
            raise MalformedError("`samples` must be complex64, pulses by cells")
        if not samples.size or not isinstance(facts, dict):
            raise MalformedError("it has no samples, or its header is not a map")
        if message.pulse > MAX_PULSE // 2:
            raise MalformedError("its pulse index is past 2^52")
        fault = self._check(facts | {"cells": samples.shape[1]})
        blocks = self._release(message)
        if not blocks and self._is_surprise(message):
            self._held = message, fault
            return []
        return [each for each in (*blocks, self._place(message, fault)) if each]

    def finish(self, message: Message) -> list[tuple[Block, dict[str, Any]]]:
        """An end marker says where the stream stopped, which shows any last pulses lost."""
        blocks, tally = self._release(message), self.tally
        if tally.first is not None:
            if message.stream != tally.sender:
                raise MalformedError("it is the end marker of another stream")
            if not self._is_surprise(message):
                tally.stop = max(tally.stop, message.pulse + tally.offset)
        return [each for each in blocks if each]

    def note(self, event: str, reason: str, pulse: int | None = None) -> None:
        pulse = self.tally.stop if pulse is None else pulse
        self.events.append({"event": event, "pulse": pulse, "reason": reason})
        del self.events[:-MAX_EVENTS]

    @property
    def _prf_hz(self) -> float:
        assert self.stream is not None
        return self.stream.prf_hz

    @property
    def _silence(self) -> int:
        return max(round((time.time() - self.tally.heard) * self._prf_hz), 1)

    def _is_surprise(self, message: Message) -> bool:
        """One damaged index or id must not move the whole stream."""
        tally = self.tally
        return tally.first is not None and (
            message.stream != tally.sender
            or message.pulse + tally.offset - tally.stop > JUMP_S * self._prf_hz + self._silence
        )

    def _release(self, message: Message) -> list[Any]:
        """Place the message that was held back, if this one follows on from it."""
        held, self._held = self._held, None
        if held is None:
            return []
        ahead = message.pulse - held[0].pulse
        if message.stream == held[0].stream and 0 < ahead <= JUMP_S * self._prf_hz + len(
            held[0].arrays["samples"]
        ):
            return [self._place(*held)]
        self.strays += 1
        return []

    def _check(self, facts: dict[str, Any]) -> str | None:
        if facts == self._facts:
            return None
        try:
            now = self._source.stream(facts)
        except InputError as error:
            self.refusal = "" if self.stream else str(error)
            raise MalformedError(str(error)) from None
        self.stream, self.refusal = self.stream or now, ""
        if (now.cells, now.prf_hz) == (self.stream.cells, self.stream.prf_hz):
            self._facts = facts
            return None
        return (
            f"the feed changed from {self.stream.cells} cells at {self.stream.prf_hz:g} Hz to"
            f" {now.cells} at {now.prf_hz:g} Hz; restart the run to follow it"
        )

    def _place(self, message: Message, fault: str | None) -> tuple[Block, dict[str, Any]] | None:
        tally, samples = self.tally, message.arrays["samples"]
        if tally.first is None:
            tally.first = tally.stop = message.pulse
        elif message.stream != tally.sender:
            self._rejoin(message, "the feed has a new stream id")
        elif self._stays_behind(message):
            self._rejoin(message, "the feed's pulse index went back")
        pulse = message.pulse + tally.offset
        seen = min(max(tally.stop - pulse, 0), len(samples))
        tally.duplicates += seen
        if seen == len(samples):
            return None
        tally.stop, tally.sender, tally.heard = pulse + len(samples), message.stream, time.time()
        if fault:
            tally.rejected += len(samples) - seen
            if fault != self.complaint:
                self.note("pulses_rejected", fault, pulse + seen)
        self.complaint = fault
        return None if fault else (Block(pulse + seen, samples[seen:]), tally.as_dict())

    def _stays_behind(self, message: Message) -> bool:
        stop = message.pulse + self.tally.offset + len(message.arrays["samples"])
        if self.tally.stop - stop < BEHIND_S * self._prf_hz:
            self._behind_since = None
            return False
        self._behind_since = self._behind_since or time.monotonic()
        return time.monotonic() - self._behind_since > BEHIND_S

    def _rejoin(self, message: Message, reason: str) -> None:
        """A restarted source counts afresh, so its pulses go after a gap as long as its silence."""
        pulse, self._behind_since = self.tally.stop + self._silence, None
        self.tally.offset = pulse - message.pulse
        self.note("source_restarted", reason, pulse)
