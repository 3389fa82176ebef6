"""A run's hold on its output folder: starting or carrying on there, and saving its place."""

import uuid
from collections.abc import Callable
from contextlib import suppress

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.wire import Fields
from ...records.events import AnyEvent
from ...records.messages import Saved
from ...records.stream import Stream
from ..settings import PublishTask
from . import folder as layout
from .contents import MODELS, SCORE_ROWS, STATE
from .folder import State
from .inventory import Inventory
from .results import ResultFiles, pack_scores, score_row

# Of the events file, this much is read back for the monitors.
RECALLED_BYTES = 1 << 16


class Store:
    """Nothing on the disk changes before `open`, so a run that cannot start leaves no trace."""

    def __init__(self, task: PublishTask, restarted: bool, say: Callable[[str], object]) -> None:
        self._task, self._folder, self._restarted = task, task.out, restarted
        self.files: ResultFiles | None = None
        self.model: bytes | None = None
        self._held: int | None = None
        self._has_room = False
        self._damaged, found = False, None
        try:
            found = layout.load_state(self._folder) if task.live else None
        except ValueError as error:
            say(f"{self._folder / STATE} is damaged ({error}), so the run starts afresh.")
            self._damaged = True
        # Stages that run alone share no name for their run: it lasts until its stream ends.
        self.carries_on = found is not None and (
            found.run == task.run
            if task.run
            else not found.ended and (restarted or not task.overwrite)
        )
        self._before = found
        new = State(run=task.run or uuid.uuid4().hex, scores_have_bearings=True)
        self.state = found if found and self.carries_on else new
        if found and (self.carries_on or not task.overwrite):
            self.state.memory, self.state.memory_run = found.memory, found.memory_run
            self.state.model = found.model
            with suppress(OSError):  # detect reports a model that is missing
                self.model = (self._folder / MODELS / f"{found.model}.json").read_bytes()

    @property
    def keeps_earlier(self) -> bool:
        """Whether what is in the folder stays."""
        return self.carries_on or self._restarted or not self._task.overwrite

    def saved(self, sender: str) -> Saved:
        """What a detector that is starting can pick up."""
        state = self.state
        memory = bytes(state.memory) if state.memory_run else None
        return Saved(sender, memory, self.model, same_run=state.memory_run == state.run)

    def remember(self, memory: bytes) -> None:
        self.state.memory, self.state.memory_run = msgspec.Raw(memory), self.state.run

    def add_model(self, name: str, data: bytes) -> None:
        self.state.model, self.model = name, data
        if self.files:
            self.files.add_model(name, data)

    def recent_events(self) -> list[AnyEvent]:
        path = self._folder / "events.jsonl"
        with suppress(OSError, ValueError), path.open("rb") as file:
            start = file.seek(max(path.stat().st_size - RECALLED_BYTES, 0))
            lines = file.read().split(b"\n")[start > 0 : -1]
            return msgspec.json.Decoder(AnyEvent).decode_lines(b"\n".join(lines))
        return []

    def open(self, header: Stream | None) -> Inventory:
        task, folder, state = self._task, self._folder, self.state
        state.header = header or state.header
        if self._held is None:
            folder.mkdir(parents=True, exist_ok=True)
            self._held = layout.hold(folder)
        inventory = Inventory(folder)
        if not self._has_room:
            layout.check_files(inventory, task, not (self.carries_on or self._restarted))
            inventory.remove_partial_files()
            if not self.carries_on:
                self._make_room(inventory)
            self._has_room = True
        inventory.add(layout.names_written(task))
        row = score_row(state) if task.scores else None
        self.files = ResultFiles(
            inventory, task.output, row, state.sizes, task.inputs, task.has_ais
        )
        return inventory

    def commit(self) -> None:
        """Save the place that the files have reached, and then rotate those that are full."""
        assert self.files is not None
        self.files.flush()
        self.state.sizes = self.files.sizes
        self.state.save(self._folder)
        if self.files.rotate():
            self.commit()

    def finish(self, summary: Fields) -> None:
        assert self.files is not None
        self.files.finish(summary)
        if self._task.live:
            self.state.ended = True
            self.state.save(self._folder)

    def _make_room(self, inventory: Inventory) -> None:
        before = self._before
        if self._damaged:
            layout.set_aside(inventory, [self._folder / STATE])
        if not self.keeps_earlier:
            layout.remove_results(inventory)
        else:
            if before and before.header and inventory.owns(SCORE_ROWS):
                with suppress(OSError, InputError):
                    pack_scores(inventory, score_row(before))
            layout.set_aside(inventory, inventory.results())
        self.state.since = inventory.next_number()
