"""One job shared among threads, for work that releases the interpreter's lock."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import TypeVar

from .machine import cores

T = TypeVar("T")
# Beyond this many, handing the work out takes as long as doing it.
MOST_THREADS = 8


class Threads:
    """All work stays in the caller's thread until `use` says otherwise."""

    def __init__(self) -> None:
        self.count = 1
        self._pool: ThreadPoolExecutor | None = None

    def use(self, count: int) -> None:
        """`count` includes the caller's thread. The others start when they are first needed."""
        self.count = count
        self._pool = ThreadPoolExecutor(count - 1) if count > 1 else None

    def together(self, first: Callable[[], T], *others: Callable[[], T]) -> list[T]:
        """The results of them all. None may depend on another, or itself share work out."""
        if self._pool is None:
            return [task() for task in (first, *others)]
        started = [self._pool.submit(task) for task in others]
        return [first(), *(each.result() for each in started)]

    def over(self, items: int, least: int, work: Callable[[slice], T]) -> list[T]:
        """The results of `work` on runs that cover the items in order, each `least` or longer."""
        parts = min(self.count, items // least)
        if parts <= 1:
            return [work(slice(0, items))]
        edges = (items * part // parts for part in range(parts + 1))
        return self.together(*(partial(work, slice(*ends)) for ends in pairwise(edges)))


def spare_threads() -> int:
    """How many one stage may use: half of the cores, since the other stages need theirs."""
    return min(max(cores() // 2, 1), MOST_THREADS)


threads = Threads()
