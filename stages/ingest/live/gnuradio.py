"""Bare complex64 from GNU Radio's ZMQ sinks, cut back into whole pulses."""

import struct
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np

from ....pipeline.errors import InputError
from ...records.stream import Block

TAG_HEADER = struct.Struct("<HBQQ")
TAG_MAGIC = struct.pack("<HB", 0x5FF0, 1)
SAMPLE_BYTES = 8
# Offsets count items, and an item may be a vector. Its length is taken as known once this many
# pairs of messages agree on it; a lost message can only make it look shorter.
AGREEING_PAIRS, MAX_HELD = 3, 64

# GNU Radio's serialised PMTs, by type byte: those of a fixed size, and its uniform vectors' items.
_FIXED_BYTES = {0: 0, 1: 0, 3: 4, 4: 8, 5: 16, 6: 0, 11: 8, 13: 8}
_ITEM_BYTES = (1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16)
_SYMBOL, _PAIR, _VECTOR, _DICT, _UNIFORM, _TUPLE = 2, 7, 8, 9, 10, 12


def _after_pmts(data: memoryview, at: int, count: int) -> int:
    while count:
        kind, at, count = data[at], at + 1, count - 1
        if kind == _SYMBOL:
            at += 2 + struct.unpack_from(">H", data, at)[0]
        elif kind in (_PAIR, _DICT):
            count += 2
        elif kind in (_VECTOR, _TUPLE):
            at, count = at + 4, count + struct.unpack_from(">I", data, at)[0]
        elif kind == _UNIFORM:
            item, length, padding = struct.unpack_from(">BIB", data, at)
            at += 6 + padding + length * _ITEM_BYTES[item & 0x7F]
        else:
            at += _FIXED_BYTES[kind]
    return at


def split_tags(data: memoryview) -> tuple[int, memoryview] | None:
    """The item offset and the samples; None unless it is a whole tagged message."""
    try:
        _, _, offset, tags = TAG_HEADER.unpack_from(data)
        at = TAG_HEADER.size
        for _ in range(tags if data[:3] == TAG_MAGIC else 0):
            at = _after_pmts(data, at + 8, 3)  # an offset, then the key, value and source
    except (struct.error, LookupError):
        return None
    whole = data[:3] == TAG_MAGIC and at <= len(data) and (len(data) - at) % SAMPLE_BYTES == 0
    return (offset, data[at:]) if whole else None


class Aligner:
    """Places each message in the stream, or refuses a feed whose cells could shift unseen.

    `restarts` counts the times that the source began again from pulse 0.
    """

    def __init__(self, cells: int, lossy: bool) -> None:
        self._pulse_bytes, self._cells, self._lossy = cells * SAMPLE_BYTES, cells, lossy
        self._tagged: bool | None = None
        self._item_bytes = 0
        self._held: list[tuple[int, memoryview]] = []
        self._position, self._partial = 0, b""  # in bytes: the next expected, and a pulse's start
        self._ragged = self._broken = False
        self.restarts = self.malformed = 0
        self.events: list[dict[str, Any]] = []

    def disconnected(self) -> None:
        self._broken = True

    def push(self, data: memoryview) -> Iterator[Block]:
        tagged = split_tags(data)
        if self._tagged is None:
            self._tagged = tagged is not None
        if not self._tagged:
            yield from self._untagged(data)
        elif tagged is None:
            self.malformed += 1  # the next offset shows it as a gap
        elif len(tagged[1]):
            self._held.append(tagged)
            yield from self.flush(AGREEING_PAIRS)

    def flush(self, pairs: int = 1) -> Iterator[Block]:
        """Release the held messages, if that many pairs agree on the length of an item."""
        self._item_bytes = self._item_bytes or self._measured_item(pairs)
        while self._item_bytes and self._held:
            offset, data = self._held.pop(0)
            yield from self._place(offset * self._item_bytes, data)

    def _measured_item(self, pairs: int) -> int:
        sizes = [len(a[1]) / (b[0] - a[0]) for a, b in pairwise(self._held) if b[0] > a[0]]
        longest = max(sizes, default=0)
        if sizes.count(longest) >= pairs and longest % SAMPLE_BYTES == 0:
            return int(longest)
        if len(self._held) > MAX_HELD:
            raise InputError("the raw feed's tag offsets do not fit its lengths; is it complex64?")
        return 0

    def _untagged(self, data: memoryview) -> Iterator[Block]:
        self._ragged |= len(data) % self._pulse_bytes != 0
        if self._ragged and (self._lossy or self._broken):
            cause = "is untagged PUB" if self._lossy else "is untagged and has reconnected"
            raise InputError(
                f"the raw feed {cause}, and its messages are not whole pulses of"
                f" {self._cells} cells,"
                " so the cells could shift unseen. Turn on Pass Tags in the sink"
                + (", or use a PUSH sink" if self._lossy else "")
            )
        yield from self._place(0 if self._broken else self._position, data)
        self._broken = False

    def _place(self, position: int, data: memoryview) -> Iterator[Block]:
        if position < self._position:
            self.restarts += 1
        if position != self._position:
            if not self._position:
                pulse = -(-position // self._pulse_bytes)
                reason = f"joined the feed late, at pulse {pulse}"
                self.events.append({"event": "late_join", "pulse": pulse, "reason": reason})
            self._partial = b""
        self._position = position + len(data)
        if self._partial:
            position, data = position - len(self._partial), memoryview(self._partial + data)
        skip = min(-position % self._pulse_bytes, len(data))  # the rest of a pulse that was cut
        pulses = (len(data) - skip) // self._pulse_bytes
        self._partial = bytes(data[skip + pulses * self._pulse_bytes :])
        if pulses:
            samples = np.frombuffer(data, np.complex64, pulses * self._cells, skip)
            yield Block((position + skip) // self._pulse_bytes, samples.reshape(pulses, -1).copy())
