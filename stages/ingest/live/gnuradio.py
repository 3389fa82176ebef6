"""Bare samples from GNU Radio's ZMQ sinks, cut back into whole pulses."""

from collections.abc import Iterator
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ....pipeline.errors import InputError
from ...records.stream import Block
from ..datatypes import decoded, looks_like_floats
from .radio_clock import VOUCH, ClockState, RadioClock, RawFormat
from .tags import RadioTime, Tagged, split_tags

# Offsets count items, and an item may be a vector. Its length is taken as known once this many
# pairs of messages agree on it; a lost message can only make it look shorter.
AGREEING_PAIRS, MAX_HELD = 3, 64
# After a late join, the first `rx_time` is a routine stamp if another bears it out this soon.
# Otherwise it marked an overflow, whose size nothing shows.
ROUTINE_STAMP_S = 2.0


class FeedEvent(NamedTuple):
    event: str
    pulse: int
    reason: str


class Aligner:
    """Places each message in the stream, or refuses a feed whose cells could shift unseen.

    A `lossy` socket may drop messages. `restarts` counts the times that the source began again from
    pulse 0. `earlier` is what a process before this one knew of the same flowgraph's clock.
    """

    def __init__(self, form: RawFormat, lossy: bool, earlier: ClockState | None = None) -> None:
        self._earlier = earlier
        self._form = form
        self._lossy = lossy
        self._type_checked = form.component.kind != "f"
        self._item_bytes = 0
        self._held: list[Tagged] = []
        self._clock: RadioClock | None = None
        self._counted = 0  # bytes: what the flowgraph will say of the next message
        self._doubted: list[tuple[int, memoryview]] | None = None
        self._position = 0  # bytes: where the next sample belongs
        self._partial = b""
        self._ragged = False
        self._broken = False
        self.tagged: bool | None = None
        self.restarts = 0
        self.malformed = 0
        self.events: list[FeedEvent] = []

    @property
    def start_time(self) -> datetime | None:
        """Of the source's pulse 0, if the radio's clock is in UTC."""
        return self._clock.start_time if self._clock else None

    @property
    def clock_state(self) -> ClockState | None:
        """None while there is no tag that can be trusted."""
        return self._clock.state if self._clock and self._doubted is None else None

    def disconnected(self) -> None:
        self._broken = True

    def push(self, data: memoryview) -> Iterator[Block]:
        message = split_tags(data)
        if self.tagged is None:
            self.tagged = message is not None
        if not self.tagged:
            self._check_type(data)
            yield from self._untagged(data)
        elif message is None or len(message.samples) % self._form.component.itemsize:
            self.malformed += 1  # the next offset shows it as a gap
        elif len(message.samples):
            self._check_type(message.samples)
            self._held.append(message)
            yield from self.flush(AGREEING_PAIRS)

    def flush(self, pairs: int = 1) -> Iterator[Block]:
        """Release the held messages, if that many pairs agree on the length of an item."""
        self._item_bytes = self._item_bytes or self._measured_item(pairs)
        while self._item_bytes and self._held:
            yield from self._tagged(self._held.pop(0))

    def _check_type(self, data: memoryview) -> None:
        if self._type_checked:
            return
        component = self._form.component
        verdict = looks_like_floats(np.frombuffer(data, component, len(data) // component.itemsize))
        if verdict is False:
            raise InputError(
                f"the raw feed's samples are not complex{16 * component.itemsize}: read so, their"
                " sizes are absurd. Give their type, such as --dtype ci16_le for int16"
            )
        self._type_checked = verdict is True

    def _measured_item(self, pairs: int) -> int:
        sizes = [
            len(first.samples) / (second.offset - first.offset)
            for first, second in pairwise(self._held)
            if second.offset > first.offset
        ]
        longest = max(sizes, default=0)
        if sizes.count(longest) >= pairs and longest % self._form.component.itemsize == 0:
            return int(longest)
        if len(self._held) > MAX_HELD:
            raise InputError("the raw feed's tag offsets do not fit its lengths; is --dtype right?")
        return 0

    def _untagged(self, data: memoryview) -> Iterator[Block]:
        self._ragged |= len(data) % self._form.pulse_bytes != 0
        if self._ragged:
            self._require_unbroken_count()
        if self._broken and self._position:
            self.restarts += 1
            self._position = 0
        self._broken = False
        yield from self._place(self._position, data)

    def _require_unbroken_count(self) -> None:
        """Only a count from a known cell 0 can place untagged messages that cut through pulses."""
        if self._lossy:
            cause, other_way = "is untagged PUB", "use a PUSH sink and give --aligned"
        elif self._broken:
            cause, other_way = "is untagged and has reconnected", "start both afresh"
        elif not self._form.aligned:
            cause = "is untagged PUSH"
            other_way = "give --aligned if its first sample is cell 0 and nothing else reads it"
        else:
            return
        raise InputError(
            f"the raw feed {cause}, and its messages are not whole pulses of {self._form.cells}"
            f" cells, so the cells could shift unseen. Turn on Pass Tags in the sink, or"
            f" {other_way}"
        )

    def _tagged(self, message: Tagged) -> Iterator[Block]:
        form = self._form
        start = message.offset * self._item_bytes
        joining = self._clock is None or start < self._counted
        if self._clock is None or joining:
            self._clock = self._join(start)
        clock = self._clock
        clock.rx_rate_hz = message.rate_hz or clock.rx_rate_hz
        self._counted = start + len(message.samples)
        done = 0
        for item, time in sorted(message.times.items()):
            cut = item * self._item_bytes - start
            if 0 <= cut < len(message.samples):
                if cut:
                    yield from self._pass_on(clock, start + done, message.samples[done:cut])
                opening = joining and not (cut and start)
                yield from self._stamp(clock, (start + cut) // form.sample_bytes, time, opening)
                done = cut
        yield from self._pass_on(clock, start + done, message.samples[done:])

    def _join(self, start: int) -> RadioClock:
        """Begin to follow a flowgraph, at the byte `start` of its stream."""
        if self._clock is not None:
            self.restarts += 1
        elif start:
            pulse = -(-start // self._form.pulse_bytes)
            reason = f"joined the feed late, at pulse {pulse}"
            self.events.append(FeedEvent("late_join", pulse, reason))
        self._partial = b""
        self._doubted = None
        sample_bytes = self._form.sample_bytes
        clock = RadioClock(self._form, max(self._item_bytes // sample_bytes, 1))
        if self._clock is None and self._earlier and start > self._earlier.counted * sample_bytes:
            clock.restore(self._earlier)
        return clock

    def _stamp(
        self, clock: RadioClock, sample: int, time: RadioTime, opening: bool
    ) -> Iterator[Block]:
        """An `opening` tag comes with the first samples, so it cannot be taken for an overflow."""
        if not (clock.is_set or opening or self._form.aligned):
            clock.stamp(sample, time)
            self._doubted = []
            return
        lost = clock.stamp(sample, time)
        if self._doubted is not None:
            if lost:
                raise self._unmeasured_overflow()
            for position, data in self._doubted:
                yield from self._place(position, data)
            self._doubted = None
        if lost:
            pulse = (sample + clock.lost - lost) // self._form.cells
            reason = f"the radio lost {lost} samples, by its rx_time tags"
            self.events.append(FeedEvent("radio_overflow", pulse, reason))

    def _pass_on(self, clock: RadioClock, counted: int, data: memoryview) -> Iterator[Block]:
        form = self._form
        position = counted + clock.lost * form.sample_bytes
        if self._doubted is None:
            yield from self._place(position, data)
            return
        self._doubted.append((position, data))
        if position - self._doubted[0][0] > ROUTINE_STAMP_S * form.prf_hz * form.pulse_bytes:
            raise self._unmeasured_overflow()

    def _unmeasured_overflow(self) -> InputError:
        return InputError(
            "the raw feed has a new rx_time tag, which is how a radio marks an overflow. This run"
            " missed the tag before it, so the cells cannot be realigned. Start the flowgraph"
            f" afresh with a PUSH sink, which keeps its first tag for the run. {VOUCH}"
        )

    def _place(self, position: int, data: memoryview) -> Iterator[Block]:
        form = self._form
        if position != self._position:
            self._partial = b""
        self._position = position + len(data)
        if self._partial:
            position -= len(self._partial)
            data = memoryview(self._partial + data)
        skip = min(-position % form.pulse_bytes, len(data))  # the rest of a pulse that was cut
        pulses = (len(data) - skip) // form.pulse_bytes
        self._partial = bytes(data[skip + pulses * form.pulse_bytes :])
        if pulses:
            parts = np.frombuffer(data, form.component, 2 * pulses * form.cells, skip)
            yield Block((position + skip) // form.pulse_bytes, decoded(parts.copy(), form.cells))
