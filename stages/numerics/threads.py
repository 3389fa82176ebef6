"""One job shared among threads, for work that releases the interpreter's lock."""

import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TypeVar

from ...pipeline.machine import cores

T = TypeVar("T")
# Beyond this many, handing the work out takes as long as doing it.
MOST_THREADS = 8


class Threads:
    """All work stays in the caller's thread until `use` says otherwise."""

    def __init__(self) -> None:
        self.count = 1
        self._pool: ThreadPoolExecutor | None = None
        self._owner = 0

    def use(self, count: int) -> None:
        """`count` includes the caller's thread, which alone shares work out from then on."""
        self.count = count
        self._owner = threading.get_ident()
        self._pool = ThreadPoolExecutor(count - 1) if count > 1 else None

    def start(self, task: Callable[[], T]) -> Callable[[], T]:
        """Begin it beside the caller's own work. Call what is returned, once, for its result."""
        if self._pool is None or threading.get_ident() != self._owner:
            return task
        return self._pool.submit(task).result

    def over(self, items: int, least: int, work: Callable[[slice], T]) -> list[T]:
        """The results of `work` on runs that cover the items in order, each `least` or longer."""
        parts = min(self.count, items // least)
        if parts <= 1:
            return [work(slice(0, items))]
        edges = (items * part // parts for part in range(parts + 1))
        first, *others = (slice(*ends) for ends in pairwise(edges))
        started = [self.start(partial(work, part)) for part in others]
        return [work(first), *(result() for result in started)]


def spare_threads() -> int:
    """How many one stage may use: half of the cores, since the other stages need theirs."""
    return min(max(cores() // 2, 1), MOST_THREADS)


threads = Threads()
