"""How many feature workers a swath is worth."""

from ...pipeline.machine import cores
from .layout import FEW_CELLS

# A shard narrower than this spends too much on the cells that it shares with its neighbours.
CELLS_PER_WORKER = 256
MAX_DEFAULT_WORKERS = 16


def useful_workers(wanted: int, cells: int | None) -> int:
    """`wanted` is 0 to suit the machine. `cells` is None for a live feed that has yet to say."""
    if cells is not None and cells < FEW_CELLS:
        return 1
    if wanted:
        return min(wanted, cells or wanted)
    worth = -(-cells // CELLS_PER_WORKER) if cells else MAX_DEFAULT_WORKERS
    # Beyond two cores, one is left to the other stages.
    return min(worth, max(cores() - 1, min(cores(), 2)), MAX_DEFAULT_WORKERS)
