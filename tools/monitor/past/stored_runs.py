"""The runs in a folder, as far as their result files tell of them."""

import math
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec

from ....pipeline.errors import InputError
from ....stages.detect.orders import StandingOrders
from ....stages.detect.recovery.checkpoint import Checkpoint
from ....stages.publish.files.contents import LINE_FILES, RESULTS, SUMMARY, VESSELS
from ....stages.publish.files.folder import load_state
from ....stages.publish.files.inventory import Inventory, number_of
from ....stages.records.results import Detection
from ....stages.records.status import Status, Summary
from ....stages.records.stream import Stream

# A killed run's geometry and pace are worked out from this many of its detections.
SAMPLED_LINES = 10_000


@dataclass
class StoredRun:
    """`files` are by name, oldest first. It is not `whole` if some have been deleted."""

    files: dict[str, list[Path]] = field(default_factory=dict)
    summary: Summary | None = None
    checkpoint: Checkpoint | None = None
    whole: bool = True

    def lines(self, name: str, kind: Any) -> Iterator[Any]:
        """A last line that a kill cut short is left out."""
        decode = msgspec.json.Decoder(kind).decode
        for path in self.files.get(f"{name}.jsonl", ()):
            with path.open("rb") as file:
                try:
                    yield from (decode(line) for line in file if line.endswith(b"\n"))
                except msgspec.DecodeError as error:
                    raise InputError(f"{path} is damaged: {error}") from None

    def last_status(self, fallback: Stream | None) -> Status:
        """`fallback` is the header of a neighbouring run."""
        if summary := self.summary:
            status = Status(**{name: getattr(summary, name) for name in Status.__struct_fields__})
            status.pulse = round(status.time_s * status.header.prf_hz) if status.header else 0
            return status
        sample = list(islice(self.lines("detections", Detection), SAMPLED_LINES))
        last = max(self.lines("detections", _Placed), key=lambda each: each.pulse, default=None)
        status = Status(pulse=last.pulse if last else 0)
        if saved := self.checkpoint:
            orders = StandingOrders(saved.orders, saved.stream)
            status.header, status.pulse = saved.stream, max(saved.progress.pulse, status.pulse)
            status.pfa, status.masks, status.zones = saved.orders.pfa, orders.masks, orders.zones
            status.mask_areas, status.zone_areas = saved.orders.mask_areas, saved.orders.zone_areas
            status.alarms, status.model = saved.guard.alarms, saved.model
            status = saved.account.add_to(status)
        elif last and last.time_s:
            cells = 1 + max(each.cell for each in self.lines("detections", _Placed))
            status.header = _header_of(sample, cells, round(last.pulse / last.time_s, 3), fallback)
        status.scanning = len({each.bearing_deg for each in sample}) > 1
        if header := status.header:
            step = math.gcd(*(status.pulse - each.pulse for each in sample))
            status.hop = step if 0 < step <= 2 * header.prf_hz else math.ceil(header.prf_hz / 4)
            status.window, status.time_s = 2 * status.hop, header.time_s(status.pulse)
        return status


class _Placed(msgspec.Struct):
    pulse: int
    time_s: float
    cell: int


def _header_of(
    sample: list[Detection], cells: int, prf_hz: float, fallback: Stream | None
) -> Stream:
    near, far = min(sample, key=lambda d: d.cell), max(sample, key=lambda d: d.cell)
    if fallback and fallback.cells >= cells and fallback.range_m(far.cell) == far.range_m:
        return msgspec.structs.replace(fallback, prf_hz=prf_hz, start_time=None)
    if near.range_m is None or far.range_m is None or near.cell == far.cell:
        return Stream(cells, prf_hz)
    spacing_m = (far.range_m - near.range_m) / (far.cell - near.cell)
    return Stream(cells, prf_hz, None, near.range_m - near.cell * spacing_m, spacing_m)


def _summary_in(path: Path) -> Summary:
    try:
        return msgspec.json.decode(path.read_bytes(), type=Summary)
    except msgspec.DecodeError as error:
        raise InputError(f"{path} is damaged: {error}") from None


def stored_runs(folder: Path) -> list[StoredRun]:
    """Oldest first. A run's last files are set aside under one number when the next run starts."""
    inventory = Inventory(folder)
    aside = [(number_of(path), name, path) for name in RESULTS for path in inventory.rotated(name)]
    shared = Counter(number for number, _, _ in aside)
    ends = {number for number, name, _ in aside if name == SUMMARY or shared[number] > 1}
    state = None
    with suppress(ValueError):
        state = load_state(folder)
    if state:
        ends.add(state.since - 1)
    runs, first = [], 1
    for last in [*sorted(ends), math.inf]:
        run, own = StoredRun(), sorted(each for each in aside if first <= each[0] <= last)
        for _, name, path in own:
            run.files.setdefault(name, []).append(path)
        if last == math.inf and inventory.results():
            for name in (SUMMARY, VESSELS, *(f"{each}.jsonl" for each in LINE_FILES)):
                if (folder / name).is_file() and (name != SUMMARY or inventory.owns(name)):
                    run.files.setdefault(name, []).append(folder / name)
            if state and state.memory_run == state.run:
                with suppress(msgspec.DecodeError):
                    run.checkpoint = msgspec.json.decode(state.memory, type=Checkpoint)
        if SUMMARY in run.files:
            run.summary = _summary_in(run.files[SUMMARY][-1])
        numbers = {number for number, _, _ in own}
        run.whole = not numbers or len(numbers) == max(numbers) - first + 1
        if run.files:
            runs.append(run)
        first = last + 1
    return runs
