"""A received feed put in order, whatever its source does."""

import time
from typing import NamedTuple, NoReturn

import msgspec
import numpy as np
from msgspec.structs import replace

from ....pipeline.errors import InputError
from ....pipeline.wire import MAX_PULSE, MalformedError, Message
from ...records.events import FeedEvent, PulsesRejected, SourceRestarted
from ...records.messages import Tally
from ...records.stream import Block, Facts, Pol, Stream, degrees_apart
from ..antenna.held import HeldBearing
from ..formats import compression_for
from ..source import Source
from .channels import FeedChannels
from .clock import ArrivalClock

# A jump of more than this, beyond the feed's silence, needs the next message to bear it out.
JUMP_S = 60.0
# A feed that stays this far behind for this long is not repeating itself: it has begun again.
BEHIND_S = 2.0
MAX_EVENTS = 16


class FeedBody(msgspec.Struct):
    """Of a source's `pulses` message."""

    header: Facts = {}


class Accepted(NamedTuple):
    """A block with its own header, and the tally as it stood when the block came.

    Raw rows are not yet compressed, but the header is already that of their cells.
    """

    block: Block
    header: Stream
    tally: Tally


class _Received(NamedTuple):
    """`said` is the message's header, with the user's overrides."""

    message: Message
    said: Stream


class Sequencer:
    """Passes on only pulses that move forward, and have the cells, channels and PRF of the first.

    `refusal` says why no message has yet given a header that will do, and `complaint` why the
    latest pulses were rejected.
    """

    def __init__(
        self, source: Source, tally: Tally | None = None, header: Stream | None = None
    ) -> None:
        self._source = source
        self.compression = compression_for(source)
        self.stream = header
        self.tally = tally or Tally()
        self.events: list[FeedEvent] = []
        self.strays = 0
        self.used_channels: tuple[Pol, ...] = ()
        self._channels = FeedChannels(source, header)
        self.refusal = ""
        self.complaint: str | None = None
        self._clock = ArrivalClock() if source.overrides.get("start_time") == "now" else None
        self._last_said: tuple[Facts, Stream] | None = None
        self._overridden_deg: float | None = None
        self._bearing: HeldBearing | None = None
        self._held: _Received | None = None
        self._behind_since: float | None = None

    def accept(self, message: Message) -> list[Accepted]:
        """The blocks that `message` sets free."""
        samples = message.arrays.get("samples")
        if samples is None or samples.ndim not in (2, 3) or samples.dtype != np.complex64:
            raise MalformedError("`samples` must be complex64, pulses by cells (by channels)")
        if not samples.size:
            raise MalformedError("it has no samples")
        if message.pulse > MAX_PULSE // 2:
            raise MalformedError("its pulse index is past 2^52")
        facts = message.read(FeedBody).header | {"cells": samples.shape[1]}
        try:
            used, message.arrays["samples"] = self._channels.pick(samples, facts.get("channels"))
        except InputError as error:
            self._refuse(error)
        facts["channels"] = used if used[1:] else None
        self.used_channels = used
        received = _Received(message, self._header_of(facts))
        blocks = self._release(message)
        if not blocks and self._is_surprise(message):
            self._held = received
            return []
        return blocks + self._place(received)

    def finish(self, message: Message) -> list[Accepted]:
        """An end marker says where the stream stopped, which shows any last pulses lost."""
        blocks, tally = self._release(message), self.tally
        if tally.first is not None:
            if message.stream != tally.sender:
                raise MalformedError("it is the end marker of another stream")
            if not self._is_surprise(message):
                tally.stop = max(tally.stop, message.pulse + tally.offset)
        return blocks

    def note(self, event: FeedEvent) -> None:
        self.events.append(event)
        del self.events[:-MAX_EVENTS]

    @property
    def _prf_hz(self) -> float:
        assert self.stream is not None
        return self.stream.prf_hz

    @property
    def _silence(self) -> int:
        return max(round((time.time() - self.tally.heard) * self._prf_hz), 1)

    def _header_of(self, facts: Facts) -> Stream:
        if self._last_said is None or facts != self._last_said[0]:
            try:
                said = self.compression.header(self._source.stream(facts))
            except InputError as error:
                self._refuse(error)
            self.refusal = ""
            if self._source.needs_clock and said.start_time is None and not self._clock:
                self._clock = ArrivalClock()
            self._last_said = facts, replace(said, start_time=None) if self._clock else said
        return self._last_said[1]

    def _refuse(self, error: InputError) -> NoReturn:
        self.refusal = "" if self.stream else str(error)
        raise MalformedError(str(error)) from None

    def _is_surprise(self, message: Message) -> bool:
        """One damaged index or id must not move the whole stream."""
        tally = self.tally
        return tally.first is not None and (
            message.stream != tally.sender
            or message.pulse + tally.offset - tally.stop > JUMP_S * self._prf_hz + self._silence
        )

    def _release(self, message: Message) -> list[Accepted]:
        """Place the message that was held back, if this one follows on from it."""
        held, self._held = self._held, None
        if held is None:
            return []
        ahead = message.pulse - held.message.pulse
        reach = JUMP_S * self._prf_hz + len(held.message.arrays["samples"])
        if message.stream == held.message.stream and 0 < ahead <= reach:
            return self._place(held)
        self.strays += 1
        return []

    def _place(self, received: _Received) -> list[Accepted]:
        message, said = received
        tally, samples = self.tally, message.arrays["samples"]
        self.stream = self.stream or said
        restarted = tally.first is not None and message.stream != tally.sender
        if tally.first is None:
            tally.first = tally.stop = message.pulse
        elif restarted:
            self._rejoin(message, "the feed has a new stream id")
        elif self._stays_behind(message):
            self._rejoin(message, "the feed's pulse index went back")
        pulse = message.pulse + tally.offset
        seen = min(max(tally.stop - pulse, 0), len(samples))
        tally.duplicates += seen
        if seen == len(samples):
            return []
        block = Block(pulse + seen, samples[seen:])
        tally.stop = block.stop
        tally.sender = message.stream
        tally.heard = time.time()
        complaint = _misfit(self.stream, said) or self._hidden_turn(message, said)
        if complaint and complaint != self.complaint:
            self.note(PulsesRejected(pulse=block.pulse, reason=complaint))
        self.complaint = complaint
        if complaint:
            tally.rejected += len(block.samples)
            return []
        self.stream = self._pointed(
            self._following(self.stream, said, restarted), said, block.pulse
        )
        if self._clock:
            self.stream = self._clock.timed(self.stream, block.pulse)
        return [Accepted(block, self.stream, replace(tally))]

    def _following(self, stream: Stream, said: Stream, restarted: bool) -> Stream:
        """The header from here on. A source need not repeat what it has said before."""
        if said is stream:
            return stream
        if self.tally.offset and "start_time" not in self._source.overrides:
            said = said.timed(self.tally.offset, said.start_time)
        if not restarted:
            unsaid = (name for name in said.__struct_fields__ if getattr(said, name) is None)
            said = replace(said, **{name: getattr(stream, name) for name in unsaid})
        return stream.followed_by(said)

    def _pointed(self, stream: Stream, said: Stream, pulse: int) -> Stream:
        """With the bearing that is held through its readings' jitter."""
        if said.bearing_deg is None:
            return stream
        if self._bearing is None:
            self._bearing = HeldBearing(said.bearing_deg)
        elif self._bearing.is_news(pulse, said.bearing_deg):
            self._bearing.take(pulse, said.bearing_deg)
        return stream.turned(self._bearing.bearing_deg)

    def _hidden_turn(self, message: Message, said: Stream) -> str | None:
        """One bearing in place of a turning antenna's would mix all that it looked at."""
        if "bearing_deg" not in self._source.overrides:
            return None
        reading_deg = message.read(FeedBody).header.get("bearing_deg")
        if not isinstance(reading_deg, int | float):
            return None
        if self._overridden_deg is None:
            self._overridden_deg = reading_deg
        if degrees_apart(reading_deg, self._overridden_deg) > said.beam_deg / 2:
            return "the feed's antenna has turned, so --bearing-deg is wrong; run without it"
        return None

    def _stays_behind(self, message: Message) -> bool:
        stop = message.pulse + self.tally.offset + len(message.arrays["samples"])
        if self.tally.stop - stop < BEHIND_S * self._prf_hz:
            self._behind_since = None
            return False
        self._behind_since = self._behind_since or time.monotonic()
        return time.monotonic() - self._behind_since > BEHIND_S

    def _rejoin(self, message: Message, reason: str) -> None:
        """A restarted source counts afresh, so its pulses go after a gap as long as its silence."""
        pulse = self.tally.stop + self._silence
        self._behind_since = None
        self.tally.offset = pulse - message.pulse
        self.note(SourceRestarted(pulse=pulse, reason=reason))


def _misfit(stream: Stream, said: Stream) -> str | None:
    if said.channels != stream.channels:
        before, now = (", ".join(each.channels or ["one"]) for each in (stream, said))
        return f"the feed's channels changed from {before} to {now}; restart the run to follow it"
    if (said.cells, said.prf_hz) == (stream.cells, stream.prf_hz):
        return None
    return (
        f"the feed changed from {stream.cells} cells at {stream.prf_hz:g} Hz to"
        f" {said.cells} at {said.prf_hz:g} Hz; restart the run to follow it"
    )
