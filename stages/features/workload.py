"""How many feature workers a job is worth, and whether it is worth a GPU."""

from ...pipeline.machine import cores
from .layout import FEW_CELLS

# A shard narrower than this spends too much on the cells that it shares with its neighbours.
CELLS_PER_WORKER = 256
MAX_DEFAULT_WORKERS = 16
# So many cores compute features at least as fast as ingest can supply the samples.
FED_CORES = 4
# One core takes about as long over this many samples as a worker takes to open a GPU.
GPU_START_SAMPLES = 150_000_000
# So many workers keep up with ingest when a GPU does their arithmetic.
GPU_WORKERS = 1
# Below this width, a GPU spends its time on the cost of each call.
LEAST_GPU_CELLS = 1024


def useful_workers(wanted: int, cells: int | None) -> int:
    """`wanted` is 0 to suit the machine. `cells` is None for a live feed that has yet to say."""
    if cells is not None and cells < FEW_CELLS:
        return 1
    if wanted:
        return min(wanted, cells or wanted)
    worth = -(-cells // CELLS_PER_WORKER) if cells else MAX_DEFAULT_WORKERS
    # Beyond two cores, one is left to the other stages.
    return min(worth, max(cores() - 1, min(cores(), 2)), MAX_DEFAULT_WORKERS)


def device_worth_trying(
    wanted: str, feature_cores: int, cells: int | None, pulses: int | None
) -> str:
    """`wanted`, but "cpu" for "auto" where a GPU would not finish the job any sooner.

    A live feed has no number of `pulses`.
    """
    is_narrow = cells is not None and cells < LEAST_GPU_CELLS
    is_short = bool(cells and pulses and cells * pulses < GPU_START_SAMPLES * feature_cores)
    if wanted == "auto" and (is_narrow or is_short or feature_cores >= FED_CORES):
        return "cpu"
    return wanted
