"""The cues that a camera or SAR system has yet to answer, and what it sends back."""

import io
from collections import deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec
from numpy.typing import NDArray

from ...pipeline.config import NonNegative
from ...pipeline.wire import Arrays, Message
from ..records.results import TrackReport
from .ship.images import BadImageError, OversizedError, checked, read_image
from .ship.settings import Kind

# In the stream's own time.
WAIT_S = 5.0
# A cue's time may come back rounded.
SAME_CUE_S = 0.01
MAX_CHIP_BYTES = 16 << 20
MAX_CHIP_PIXELS = 4_000_000
# A quick camera can answer a cue before the classifier has heard of it.
MAX_EARLY = 16
FATES = ("received", "used", "late", "missing", "corrupt", "oversized")


class _Answer(msgspec.Struct):
    track: int
    time_s: NonNegative
    kind: Kind | None = None


class Chip(NamedTuple):
    """`image` is `checked`."""

    track: int
    time_s: float
    kind: Kind
    image: NDArray[Any]
    utc: str | None = None


def _image_of(arrays: Arrays) -> NDArray[Any]:
    if "chip" in arrays:
        if arrays["chip"].size > MAX_CHIP_PIXELS * (3 if arrays["chip"].shape[2:] == (3,) else 1):
            raise OversizedError
        return checked(arrays["chip"])
    if "file" not in arrays:
        raise BadImageError
    return read_image(io.BytesIO(arrays["file"].tobytes()), MAX_CHIP_PIXELS)[0]


def _answer_in(message: Message) -> _Answer | None:
    try:
        return msgspec.convert(message.body, _Answer) if message.topic == "chip" else None
    except msgspec.ValidationError:
        return None


class Camera:
    """Each cue takes one chip. `kind` is the model's, if there is one.

    Every message received ends as used, late, corrupt or oversized. Cues can be missing.
    """

    def __init__(self, kind: Kind | None) -> None:
        self._kind: Kind | None = kind
        self.counts = dict.fromkeys(FATES, 0)
        self._cues: list[TrackReport] = []
        self._early: deque[tuple[_Answer, Message]] = deque()
        self._now_s = -1.0

    def cue(self, time_s: float, tracks: list[TrackReport]) -> Iterator[Chip]:
        """Take one window's lines of tracks. Yields the chips that were waiting for them."""
        self._now_s = time_s
        ended = {track.track for track in tracks if track.state == "ended"}
        open_cues = [
            cue for cue in self._cues if cue.track not in ended and time_s - cue.time_s <= WAIT_S
        ]
        self.counts["missing"] += len(self._cues) - len(open_cues)
        self._cues = open_cues + [track for track in tracks if track.state == "confirmed"]
        for _ in range(len(self._early)):
            yield from self._match(*self._early.popleft())

    def receive(self, message: Message | None) -> Iterator[Chip]:
        """None stands for frames that were no message. Yields the chip, if it can be used now."""
        self.counts["received"] += 1
        answer = _answer_in(message) if message else None
        if not (message and answer) or (self._kind and answer.kind not in (None, self._kind)):
            self.counts["corrupt"] += 1
        elif sum(each.nbytes for each in message.arrays.values()) > MAX_CHIP_BYTES:
            self.counts["oversized"] += 1
        else:
            yield from self._match(answer, message)

    def finish(self) -> None:
        self.counts["missing"] += len(self._cues)
        self.counts["late"] += len(self._early)
        self._cues.clear()
        self._early.clear()

    def _match(self, answer: _Answer, message: Message) -> Iterator[Chip]:
        for cue in self._cues:
            if cue.track == answer.track and abs(cue.time_s - answer.time_s) <= SAME_CUE_S:
                try:
                    image = _image_of(message.arrays)
                except BadImageError as error:
                    fate = "oversized" if isinstance(error, OversizedError) else "corrupt"
                    self.counts[fate] += 1
                    return
                self._cues.remove(cue)
                self.counts["used"] += 1
                kind = answer.kind or self._kind or "camera"
                yield Chip(cue.track, cue.time_s, kind, image, cue.utc)
                return
        if answer.time_s <= self._now_s:
            self.counts["late"] += 1
            return
        self._early.append((answer, message))
        if len(self._early) > MAX_EARLY:
            self._early.popleft()
            self.counts["late"] += 1
