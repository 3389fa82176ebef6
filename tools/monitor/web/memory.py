"""Which history a console shows: the run's own where it can be read, and else one kept here."""

import time
from contextlib import suppress
from pathlib import Path

from ....pipeline.errors import InputError
from ....pipeline.wire import Message
from ....stages.publish.files.contents import HISTORY
from ....stages.publish.history.entries import LoggedAlarm, Run
from ....stages.publish.history.reader import reading
from ....stages.publish.history.writer import HistoryWriter
from ....stages.records.events import AnyEvent
from ....stages.records.published import Records, RunState, Strip
from ....stages.records.results import Classification, TrackReport
from ....stages.records.status import Status, Summary
from ....stages.records.vessels import Vessel

# For a run on another machine, or one that keeps no history.
OWN_HISTORY_BYTES = 200e6
COMMIT_S = 0.5


def _signature(path: Path | None) -> list[object]:
    signature: list[object] = [path]
    for each in (path, Path(f"{path}-wal")) if path else ():
        with suppress(OSError):
            if (found := each.stat()).st_size:  # a reader alone makes an empty log
                signature += [found.st_ino, found.st_size, found.st_mtime_ns]
    return signature


class Memory:
    """`revision` rises whenever what is at `path` changes. `scratch` is a folder of its own."""

    def __init__(self, scratch: Path, folder: Path | None = None, path: Path | None = None) -> None:
        self._own_path = scratch / HISTORY
        self.folder, self.path = folder, path
        self.revision = 0
        self.last_run: Run | None = None
        self.watched_run: Run | None = None
        self._own: HistoryWriter | None = None
        self._name: str | None = None
        self._signature: list[object] = []
        self._folder_signature: list[object] = []
        self._committed_s = 0.0

    @property
    def wants_strips(self) -> bool:
        return self._own is not None

    @property
    def run_number(self) -> int | None:
        """In the history, that of the run to which the console is connected."""
        return self.last_run.number if self.last_run and self.last_run.name == self._name else None

    def take(self, message: Message) -> None:
        if message.topic == RunState.topic and message.body.get("run") != self._name:
            self._begin(message.read(RunState))
        if not (own := self._own):
            return
        header = own.run.status.header
        match message.topic:
            case Status.topic | Summary.topic:
                status = message.read(Status)
                if status.header and header is None:
                    own.clock.observe(status.time_s, time.time())
                own.set_status(status)
                if message.topic == Summary.topic:
                    own.run.ending = "interrupted" if message.body["interrupted"] else "finished"
            case Strip.topic if header:
                arrays = message.arrays
                own.clock.observe(header.time_s(message.pulse), time.time())
                margins = arrays.get("margin", arrays["score"] - message.read(Strip).threshold)
                own.add_windows(
                    arrays["pulse"].tolist(),
                    margins,
                    arrays.get("amplitude"),
                    (),
                    arrays.get("bearing_deg"),
                )
            case "tracks" if header:
                own.stories.add_reports(message.read(Records[TrackReport]).records, header)
            case "vessels":
                own.add_vessels(message.read(Records[Vessel]).records)
            case "classifications":
                own.stories.add_classifications(message.read(Records[Classification]).records)
            case "events":
                own.add_events(message.read(Records[AnyEvent]).records)

    def refresh(self) -> None:
        self._check_folder()
        if (own := self._own) and time.monotonic() - self._committed_s > COMMIT_S:
            self._committed_s = time.monotonic()
            with suppress(OSError):
                own.commit()
                if own.run.start is not None or self.path is None:
                    self.path = own.path
            if own.run.ending:
                self.close()
        if self.path and _signature(self.path) != self._signature:
            with suppress(InputError), reading(self.path) as history:
                self.last_run = next(iter(history.runs(1)), None)
                self.watched_run = history.latest_run()
            self._signature = _signature(self.path)
            self.revision += 1

    def alarms(self, numbers: list[int]) -> dict[int, LoggedAlarm]:
        if self.path and numbers:
            with suppress(InputError), reading(self.path) as history:
                return {each.alarm: each for each in map(history.alarm, numbers) if each}
        return {}

    def close(self) -> None:
        own, self._own = self._own, None
        if own:
            with suppress(OSError):
                own.finish(own.run.ending)

    def _begin(self, state: RunState) -> None:
        self.close()
        self._name, self._folder_signature = state.run, []
        self.folder = Path(state.folder) if state.folder else self.folder
        own = self._own = HistoryWriter(
            self._own_path, Run(state.run, "", state.live), OWN_HISTORY_BYTES
        )
        if state.header:
            own.clock.observe(state.status.time_s, time.time())
            own.set_status(state.status)
            own.add_events(state.events)
            own.add_vessels(state.vessels)
            own.stories.add_reports(state.tracks, state.header)
            own.stories.add_classifications(state.classifications)

    def _check_folder(self) -> None:
        """A folder of that name on this machine is the run's only if its history has the run."""
        if self.folder is None or not (self._own or self._name is None):
            return
        path = self.folder / HISTORY
        if path == self.path and not self._own:
            return
        if _signature(path) != self._folder_signature:
            with suppress(InputError), reading(path) as history:
                if self._name in (None, *(run.name for run in history.runs(1))):
                    self.close()
                    self.path = path
            self._folder_signature = _signature(path)
