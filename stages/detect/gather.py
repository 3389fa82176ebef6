"""Every worker's part of one message, put together."""

from itertools import accumulate, count
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from ...pipeline.wire import Arrays, Message
from ..features.extractor import Features
from ..features.signal_checks import SignalChecks
from ..features.worker import Described
from ..numerics.threads import threads
from ..records.messages import FeatureBlock, Passed

B = TypeVar("B", bound=Passed)
_Key = tuple[str, int, float]
# A thread is worth waking to copy this much.
THREAD_BYTES = 1 << 20


class Part(NamedTuple, Generic[B]):
    body: B
    arrays: Arrays


class Gather:
    """Each worker sends in order, but one that is restarted misses some."""

    def __init__(self) -> None:
        self._waiting: dict[_Key, dict[str, tuple[int, Part[Any]]]] = {}
        self._arrivals = count()

    def add(self, body: B, message: Message, workers: int) -> list[Part[B]] | None:
        """The parts, once the last has come. Any that they have overtaken are given up."""
        parts = self._waiting.setdefault((message.topic, message.pulse, body.asked), {})
        parts[body.worker] = next(self._arrivals), Part(body, message.arrays)
        if len(parts) < workers:
            return None
        self._waiting = {
            other: theirs
            for other, theirs in self._waiting.items()
            if not any(name in parts and theirs[name][0] <= parts[name][0] for name in theirs)
        }
        return [part for _, part in parts.values()]


def side_by_side(shards: list[NDArray[Any]]) -> NDArray[Any]:
    """Arrays of (rows, cells, ...) as one new one."""
    first, edges = shards[0], [0, *accumulate(shard.shape[1] for shard in shards)]
    whole = np.empty((len(first), edges[-1], *first.shape[2:]), first.dtype)

    def copy(part: slice) -> None:
        np.concatenate(shards[part], 1, whole[:, edges[part.start] : edges[part.stop]])

    threads.over(len(shards), THREAD_BYTES // max(first.nbytes, 1) + 1, copy)
    return whole


class Joined:
    """The windows from pulse `since` on that all the `parts` of a block have, across the swath."""

    def __init__(self, parts: list[Part[FeatureBlock]], since: int) -> None:
        self.parts = sorted(parts, key=lambda part: part.body.shard)
        lists = [part.body.windows for part in self.parts]
        self.windows = [window for window in min(lists, key=len) if window.pulse >= since]
        if self.windows:
            self._values, self.echo = self._last("values"), self._last("echo")
            self._flags, self._probes = self._last("flags"), self._last("probes")
            self.range_profiles = self._last("range_profile")

    def window(self, index: int) -> Described:
        """The arguments of `Detector.step`."""
        window = self.windows[index]
        patch = self._across(f"patch{window.pulse}", slice(None))
        features = Features(self._values[index], self.echo[index])
        checks = SignalChecks(self._flags[index], self._probes[index])
        return Described(window, features, patch, checks)

    def _last(self, name: str) -> NDArray[Any]:
        """A worker that has fewer windows than the others lacks the first ones."""
        return self._across(name, slice(-len(self.windows), None))

    def _across(self, name: str, rows: slice) -> Any:
        found = [part.arrays[name][rows] for part in self.parts if name in part.arrays]
        if name == "values" and len(found) == 1:  # by far the largest, and nothing keeps it
            return found[0]
        return side_by_side(found) if found else None
