"""What an operator must know of a run, worked out once for the terminal and the browser."""

import math
import time
from typing import Literal, NamedTuple

import msgspec

from ...pipeline.runs import is_in_run_folder
from ...pipeline.wire import Message
from ...stages.publish.history.entries import Run
from ...stages.publish.picture import Picture
from ...stages.records.events import AnyEvent
from ...stages.records.published import Records, RunState
from ...stages.records.results import Classification, Detection, TrackReport
from ...stages.records.status import Alarm, Health, Status, Summary

# Health comes twice a second, and status ten times.
STALE_S = 2.0
# A run on this machine that has just been found may take this long to answer.
STARTING_S = 60.0
_ENDINGS = {
    "finished": "its source ended the stream",
    "interrupted": "it was told to stop",
    None: "it was killed, or has crashed",
}
_STAGE_ORDER = ("ingest", "features", "detect", "retrain", "classify", "publish")


class Banner(NamedTuple):
    level: Literal["ok", "notice", "fault"]
    text: str


class TrackRow(TrackReport, frozen=True, kw_only=True):
    alarm: bool
    answers: list[Classification]


class StageRow(msgspec.Struct):
    """`delay_s` runs from a block's arrival at ingest until this stage has done with it."""

    stage: str
    state: Literal["ok", "busy", "silent", "ended"]
    pulses_per_s: float | None
    load: float | None
    delay_s: float | None
    drops: int
    restarts: int


class Overview:
    """A picture of the run, and how old each of its parts is. `commands` is where orders go."""

    def __init__(self) -> None:
        self.picture = Picture()
        self.run: str | None = None
        self.commands: str | None = None
        self._live = True
        # What to say in place of everything else, once the run is over.
        self._last_word: Banner | None = None
        self._heard: dict[str, float] = {}

    @property
    def status(self) -> Status:
        return self.picture.status

    @property
    def is_going(self) -> bool:
        return self.commands is not None and self._last_word is None

    def expect(self, endpoint: str) -> None:
        if is_in_run_folder(endpoint):
            self._heard["found"] = time.monotonic()

    def lose_run(self) -> None:
        """Its processes have gone."""
        self._heard.pop("found", None)
        if self.is_going:
            self._end(Banner("fault", "NO CONTACT: the run was killed, or has crashed"))

    def recall(self, run: Run) -> None:
        """Show a folder's last run, while none is going there."""
        self.picture.status = run.status
        self._last_word = Banner(
            "notice", f"NO RUN IS GOING. The last one is over, because {_ENDINGS[run.ending]}"
        )

    def keep_alarms(self, alarms: list[Alarm]) -> None:
        self.picture.status = msgspec.structs.replace(self.status, alarms=alarms)

    def _end(self, last_word: Banner) -> None:
        self._last_word = last_word
        self.picture.tracks.clear()

    def take(self, message: Message) -> None:
        picture, now = self.picture, time.monotonic()
        match message.topic:
            case RunState.topic:
                state = message.read(RunState)
                self.picture = Picture.of(state)
                self.run = state.run
                self.commands = state.commands
                self._live = state.live
                self._last_word = None
                self._heard = dict.fromkeys([*state.health, "pulses"], now)
            case Status.topic | Summary.topic:
                status = message.read(Status)
                if status.pulses_processed != picture.status.pulses_processed:
                    self._heard["pulses"] = now
                picture.status = status
                if message.topic == Summary.topic:
                    ending = _ENDINGS["interrupted" if message.body["interrupted"] else "finished"]
                    self._end(Banner("fault", f"ENDED: the run is over, because {ending}"))
            case Health.topic:
                health = message.read(Health)
                picture.health[health.stage] = health
                self._heard[health.stage] = now
            case "detections":
                picture.detections.extend(message.read(Records[Detection]).records)
            case "tracks":
                picture.add_tracks(message.read(Records[TrackReport]).records)
            case "classifications":
                picture.add_classifications(message.read(Records[Classification]).records)
            case "events":
                picture.add_events(message.read(Records[AnyEvent]).records)
        self._heard["anything"] = now

    def banner(self) -> Banner:
        """Whether the picture can be trusted, and if it is empty, why."""
        status, health = self.status, self.picture.health
        ingest, detect = health.get("ingest"), health.get("detect")
        if self._age_s("found") < STARTING_S:
            return Banner("notice", "Starting")
        if self._last_word:
            return self._last_word
        if "anything" not in self._heard:
            return Banner("fault", "NO CONTACT: waiting for a run")
        if self._age_s("anything") > STALE_S:
            return Banner("fault", f"NO CONTACT with the run for {self._age_s('anything'):.0f} s")
        if status.header is None:
            publish = health.get("publish")
            if publish is None or publish.starting or not self._live:
                return Banner("notice", "Starting: the first run on a machine takes a minute")
            if detect and detect.busy:
                return Banner("notice", "Warming up: preparing a model for this feed")
            return Banner("fault", "NO FEED: no pulses have come yet")
        silent_s = (ingest.silent_s or 0) if ingest and self._age_s("ingest") < STALE_S else 0
        if silent_s > STALE_S or (silent_s > 1 and self._age_s("pulses") > STALE_S):
            return Banner("fault", f"NO FEED for {silent_s:.0f} s")
        if ingest and ingest.rejecting:
            return Banner("fault", f"FEED REJECTED: {ingest.rejecting}")
        if self._age_s("pulses") > STALE_S:
            return Banner("fault", f"STALLED: no pulse processed for {self._age_s('pulses'):.0f} s")
        if status.masked_cells == status.header.cells and not (
            status.scanning and status.mask_areas
        ):
            return Banner("fault", "ALL MASKED: no cell is being tested")
        if "antenna_turning" in status.faults:
            return Banner("fault", "ANTENNA TURNING: no window fits on one bearing")
        if not status.windows_tested:
            return Banner("notice", "Warming up: no window has been tested yet")
        if status.any_provisional:
            return Banner("notice", "Live, warming up: the threshold is provisional")
        return Banner("ok", "Live")

    def troubles(self) -> list[str]:
        """Faults of the signal, the orders and the outputs, which do not stop detection."""
        publish = self.picture.health.get("publish")
        failing = (publish and publish.failing) or {}
        outputs = (f"{what} failed: {cause}" for what, cause in failing.items())
        return [*self.status.faults.values(), *outputs]

    def track_rows(self) -> list[TrackRow]:
        """Those with an alarm first, then the confirmed, each newest first."""
        alarmed = {alarm.track for alarm in self.status.alarms}
        rows = [
            TrackRow(
                **msgspec.structs.asdict(track),
                alarm=number in alarmed,
                answers=self.picture.answers(number),
            )
            for number, track in self.picture.tracks.items()
        ]
        return sorted(rows, key=lambda row: (not row.alarm, row.state, -row.track))

    def stage_rows(self) -> list[StageRow]:
        names = sorted(self.picture.health, key=lambda n: (_STAGE_ORDER.index(n.split("-")[0]), n))
        return [self._stage_row(self.picture.health[name]) for name in names]

    def _stage_row(self, health: Health) -> StageRow:
        state = "silent" if self._age_s(health.stage) > STALE_S else "ok"
        state = "ended" if self._last_word else "busy" if health.busy else state
        drops = (health.looks_dropped or 0) + (health.outputs_lost or 0)
        return StageRow(
            stage=health.stage,
            state=state,
            pulses_per_s=health.pulses_per_s if state == "ok" else None,
            load=health.load if state == "ok" else None,
            delay_s=health.delay_s if state == "ok" else None,
            drops=self.status.pulses_dropped if health.stage == "ingest" else drops,
            restarts=health.restarts or 0,
        )

    def _age_s(self, name: str) -> float:
        return time.monotonic() - self._heard.get(name, -math.inf)


def measured_words(status: Status) -> str:
    """The false-alarm rate of the last half minute, beside the rate that was set then."""
    text = f"{shown(status.pfa, 'g')} set"
    if status.recent_pfa is None or status.recent_pfa_interval is None:
        return f"{text}, with no recent measure"
    low, high = status.recent_pfa_interval
    text += f", {status.recent_pfa:.2g} measured in {status.recent_span_s:.0f} s"
    text += f" (95%: {low:.2g} to {high:.2g})"
    if status.pfa and not math.isclose(
        status.recent_set_pfa or status.pfa, status.pfa, rel_tol=0.05
    ):
        text += f", against {status.recent_set_pfa:.2g} set then"
    return text


def ais_status_words(status: Status, is_going: bool) -> str:
    """Of the present tracks, or of them all once the run is over."""
    if not (ais := status.ais):
        return ""
    matched = ais.matched if is_going else ais.tracks_matched
    unmatched = ais.unmatched if is_going else ais.tracks_unmatched
    text = f"{ais.vessels:,} vessels; {matched:,} tracks matched, {unmatched:,} with no AIS"
    if ais.bad_sentences:
        text += f"; {ais.bad_sentences:,} of {ais.sentences:,} sentences bad"
    return text


def shown(value: float | None, form: str, scale: float = 1) -> str:
    """A figure for an operator, or a dash where it is unknown."""
    return "-" if value is None else format(value * scale, form)
