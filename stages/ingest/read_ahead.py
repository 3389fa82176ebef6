"""Reading a recording in other threads, where there are cores to spare."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from ...pipeline.machine import cores
from ..records.stream import Block

# Ingest may have one more thread for every so many cores. A few fill the memory's bus.
CORES_A_THREAD, MAX_THREADS = 4, 3


def copying_threads() -> int:
    return min(cores() // CORES_A_THREAD, MAX_THREADS)


def read_ahead(
    blocks: Iterator[Block], copy: Callable[[Block], Block], threads: int
) -> Iterator[tuple[Block, Block]]:
    """Each block with its copy, in order. One thread reads, and `threads` copy a block each.

    A mapped file is really read only as it is copied. An error is raised in its block's turn.
    """
    if not threads:
        yield from ((block, copy(block)) for block in blocks)
        return

    def copied(reading: Future[Block | None]) -> tuple[Block, Block] | None:
        block = reading.result()
        return block and (block, copy(block))

    with ThreadPoolExecutor(1) as reader, ThreadPoolExecutor(threads) as copiers:

        def begin() -> Future[tuple[Block, Block] | None]:
            return copiers.submit(copied, reader.submit(next, blocks, None))

        coming = deque(begin() for _ in range(threads))
        while pair := coming.popleft().result():
            coming.append(begin())
            yield pair
