"""One window's way through the GPU: its memory, its stream, and its kernels as one CUDA graph."""

from functools import partial
from typing import Any

import numpy as np

from ...numerics.cuda import cuda
from ...numerics.jit import first_compile
from ...numerics.lanes import LANES
from ..extractor import Extractor, Features
from ..kernels.bank import bank_scratch
from ..kernels.plan import Plan
from ..kernels.scratch import make_scratch
from ..kernels.time_frequency import ridge_scratch
from . import kernels
from .memory import DeviceArray, cupy, empty_pinned, for_kernel

THREADS_PER_BLOCK = 64
_TEAMS_PER_BLOCK = THREADS_PER_BLOCK // LANES


def image_rows(plan: Plan) -> int:
    """Of one cell's image."""
    return -(-len(plan.centres) // LANES) * plan.frequencies


def bytes_per_cell(plan: Plan) -> int:
    """About what a `Workspace` takes."""
    scratch = sum(each.nbytes for each in make_scratch(plan)) // LANES
    return scratch + 8 * plan.window + 4 * LANES * image_rows(plan) + 24 * plan.columns


def _team_rows(blocks: int, *shape: int) -> DeviceArray:
    return cupy.zeros((blocks * _TEAMS_PER_BLOCK, *shape, LANES), np.float32)


class Workspace:
    """For windows of `cells` columns, of which it describes those in `tested`."""

    def __init__(self, extractor: Extractor, cells: int, tested: range) -> None:
        plan, settings = extractor.plan, extractor.settings
        self._extractor = extractor
        self._stream = cupy.cuda.Stream(non_blocking=True)
        self._cell_blocks = -(-cells // THREADS_PER_BLOCK)
        self._team_blocks = -(-len(tested) // _TEAMS_PER_BLOCK)
        self.window = cupy.zeros((plan.window, cells), np.complex64)
        self._plan = Plan._make(cupy.asarray(x) if isinstance(x, np.ndarray) else x for x in plan)
        self._scratch = make_scratch(plan, partial(_team_rows, self._cell_blocks))
        self._ridge_scratch = ridge_scratch(plan, partial(_team_rows, self._team_blocks))
        self._bank_scratch = bank_scratch(extractor.scales, partial(_team_rows, self._team_blocks))
        padded = -(-cells // LANES) * LANES
        columns = cupy.zeros((padded, plan.columns), np.float32)
        self._profiles = kernels.Profiles(
            columns=columns,
            cell_rows=columns.reshape(padded, -1, LANES),
            rows=columns.reshape(-1, LANES),
            images=cupy.zeros((padded * image_rows(plan), LANES), np.float32),
            grade=cupy.zeros(cells, np.int8),
            amplitude=cupy.zeros(cells, np.float64),
        )
        self._tested = out = kernels.Tested(
            cells=cupy.asarray(np.array(tested, np.int64)),
            references=cupy.zeros((len(tested), settings.references), np.int64),
            gains=cupy.zeros((len(tested), settings.references), np.float32),
            values=cupy.zeros((len(tested), len(settings.built_in_names)), np.float32),
            echo=cupy.zeros((len(tested), 3), np.float32),
        )
        self._found = Features(*(empty_pinned(x.shape, x.dtype) for x in (out.values, out.echo)))
        cupy.cuda.get_current_stream().synchronize()
        self._graph = self._recorded()

    def start(self, filled: Any) -> None:
        """Describe `window` after the CUDA event `filled`. Returns at once."""
        self._stream.wait_event(filled)
        self._graph.launch(self._stream)

    @property
    def is_done(self) -> bool:
        return self._stream.done

    def features(self) -> Features:
        self._stream.synchronize()
        return Features(self._found.values.copy(), self._found.echo.copy())

    def references(self) -> np.ndarray:
        """Those of the last `features`."""
        return cupy.asnumpy(self._tested.references)

    def _launches(self) -> list[tuple[Any, int, tuple[Any, ...]]]:
        """Each kernel, with its number of blocks and its arguments."""
        extractor, profiles, out = self._extractor, self._profiles, self._tested
        settings, radar = extractor.settings, (extractor.scales, extractor.prf_hz)
        choice = extractor.layout, settings.censor, settings.version > 1
        cells, teams = self._cell_blocks, self._team_blocks
        bank = kernels.add_bank_features, teams, (profiles, *radar, self._bank_scratch, out)
        return [
            (kernels.profile_cells, cells, (self.window, self._plan, self._scratch, profiles)),
            (kernels.grade_cells, cells, (profiles,)),
            (kernels.relate, cells, (profiles, *choice, *radar, out)),
            *([bank] if settings.has_bank else []),
            (kernels.add_ridges, teams, (profiles, settings.frequencies, self._ridge_scratch, out)),
        ]

    def _recorded(self) -> Any:
        """Launching the kernels one by one from Python would take longer than they do."""
        stream = self._stream
        results: list[DeviceArray] = [self._tested.values, self._tested.echo]
        shape, launches = (THREADS_PER_BLOCK, cuda.external_stream(stream.ptr)), []
        for kernel, blocks, arguments in self._launches():
            launches.append(partial(kernel[blocks, *shape], *map(for_kernel, arguments)))
            # A kernel cannot be compiled or loaded while a graph is recorded.
            if not kernel.overloads:
                first_compile.warn()
                launches[-1]()
        stream.synchronize()
        stream.begin_capture()
        for array in results:
            array.data.memset_async(0, array.nbytes, stream)
        for launch in launches:
            launch()
        for array, host in zip(results, self._found, strict=True):
            array.data.copy_to_host_async(host.ctypes.data, host.nbytes, stream)
        return stream.end_capture()
