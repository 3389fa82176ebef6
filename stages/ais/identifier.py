"""A run's AIS: what has been heard, what that says of each track, and when it says nothing."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

from msgspec.structs import replace

from ..records.events import AisFault, AisRestored
from ..records.results import AisState, TrackReport
from ..records.stream import Stream
from ..records.vessels import AisStatus, Vessel
from .decoding import Decoder, Position
from .lines import Heard
from .listening import Listening
from .matching import Matcher
from .settings import AisSettings, lack_of
from .stamps import utc_text
from .traffic import Fix, Traffic

MATCH_EVERY_S = 1.0
# Vessels are kept to this far beyond the last cell.
BEYOND_SWATH_M = 30_000.0
# So many tracks that are unmatched, with no match for this long, put the geometry in doubt.
DISAGREEING_TRACKS, DISAGREEING_S = 3, 600.0
DISAGREES = (
    "several tracks are unmatched and none has matched for 10 minutes. If they do carry AIS, check"
    " the radar's site, bearing, range and clock"
)


class AisSource(Protocol):
    @property
    def trouble(self) -> str | None: ...

    def take(self, now_s: float) -> Iterator[Heard]: ...

    def why_silent(self) -> str: ...


@dataclass
class AisNews:
    """What one window brought: the sentences `heard`, the positions in them, and the events."""

    heard: list[Heard] = field(default_factory=list)
    vessels: list[Vessel] = field(default_factory=list)
    events: list[AisFault | AisRestored] = field(default_factory=list)


class Identifier:
    """`faults` are those that stand, by name. `is_hearing` while AIS can vouch for a track."""

    def __init__(self, settings: AisSettings, source: AisSource) -> None:
        self._settings = settings
        self._source = source
        self._decoder = Decoder()
        self._traffic = Traffic()
        self._matcher = Matcher()
        self._listening = Listening()
        self._ended: Counter[AisState | None] = Counter()
        self._matched_s = -math.inf
        self._agreed_s = -math.inf
        self.faults: dict[str, str] = {}
        self.is_hearing = True

    def step(self, pulse: int, stream: Stream, reports: list[TrackReport]) -> AisNews:
        """Take what had been heard by `pulse`, and then that window's reports."""
        news = AisNews()
        moment = stream.moment(pulse)
        if moment is None or stream.site is None or lack_of(stream):
            self.is_hearing = False
            self._matcher.contacts.clear()
            self._set_faults({"ais_unplaced": lack_of(stream) or "the clock is wrong"}, news)
            return news
        now_s = moment.timestamp()
        origin_s = now_s - stream.time_s(pulse)
        self._traffic.look_from(stream.site, (stream.range_m(stream.cells) or 0) + BEYOND_SWATH_M)
        for heard in self._source.take(now_s):
            self._hear(heard, origin_s, news)
        for report in reports:
            if report.state == "confirmed":
                self._matcher.sight(report, stream, origin_s + report.time_s)
        if not 0 <= now_s - self._matched_s < MATCH_EVERY_S:
            self._matched_s = now_s
            self._match(now_s, news)
        if news.vessels:
            self._add_tracks_to(news)
        return news

    def label(self, reports: list[TrackReport]) -> list[TrackReport]:
        """Each report with what is known of its track. A track that has ended is then forgotten."""
        return [self._labelled(report) for report in reports]

    def faults_for(self, guards_unmatched: bool) -> dict[str, str]:
        """The `faults`, and the wait too if that keeps a guard zone from raising alarms."""
        settings = self._settings
        is_waiting = self._listening.listened_s < max(settings.moving_wait_s, settings.still_wait_s)
        if not (guards_unmatched and self.is_hearing and is_waiting):
            return self.faults
        waiting = (
            f"zones for tracks with no AIS raise no alarm until AIS has been heard for"
            f" {settings.moving_wait_s:g} s, or {settings.still_wait_s:g} s if the track is slow"
        )
        return self.faults | {"ais_waiting": waiting}

    def finish(self) -> None:
        self._decoder.give_up_parts(math.inf)

    def status(self) -> AisStatus:
        states = [contact.state for contact in self._matcher.contacts.values()]
        bias = self._matcher.bias.estimate
        return AisStatus(
            sentences=self._decoder.sentences,
            bad_sentences=self._decoder.bad,
            vessels=len(self._traffic.stations),
            matched=states.count("matched"),
            unmatched=states.count("unmatched"),
            listened_s=round(self._listening.listened_s, 1) if self.is_hearing else 0.0,
            moving_wait_s=self._settings.moving_wait_s,
            still_wait_s=self._settings.still_wait_s,
            range_bias_m=round(bias.range_m, 1),
            bearing_bias_deg=round(bias.bearing_deg, 2),
            tracks_matched=self._ended["matched"] + states.count("matched"),
            tracks_unmatched=self._ended["unmatched"] + states.count("unmatched"),
        )

    def _hear(self, heard: Heard, origin_s: float, news: AisNews) -> None:
        """The receiver's own ship is heard with no antenna, so it is no sign of life."""
        news.heard.append(heard)
        if not (report := self._decoder.decode(heard)):
            return
        if not report.own:
            self._listening.hear(heard)
        if report.mmsi and report.particulars:
            self._traffic.describe(report.mmsi, report.particulars)
        position = report.position if report.mmsi else None
        if position and (fix := self._traffic.place(report.mmsi, position, heard.heard_s)):
            news.vessels.append(self._vessel(report.mmsi, position, fix, origin_s))

    def _vessel(self, mmsi: int, position: Position, fix: Fix, origin_s: float) -> Vessel:
        name, vessel_type, hull = self._traffic.particulars(mmsi)
        return Vessel(
            mmsi=mmsi,
            time_s=round(fix.unix_s - origin_s, 3),
            utc=utc_text(fix.unix_s),
            station=position.station,
            name=name,
            vessel_type=vessel_type,
            latitude_deg=position.latitude_deg,
            longitude_deg=position.longitude_deg,
            east_m=round(fix.east_m, 1),
            north_m=round(fix.north_m, 1),
            course_deg=position.course_deg,
            ground_speed_mps=position.speed_mps and round(position.speed_mps, 2),
            heading_deg=position.heading_deg,
            length_m=hull.length_m if hull else None,
            track=None,
        )

    def _add_tracks_to(self, news: AisNews) -> None:
        """Of what a log held from before the run, only each vessel's latest position is told."""
        tracks = {contact.mmsi: track for track, contact in self._matcher.contacts.items()}
        latest = {vessel.mmsi: vessel for vessel in news.vessels}
        news.vessels = [
            replace(vessel, track=tracks.get(mmsi))
            for mmsi, vessel in latest.items()
            if mmsi in self._traffic.stations
        ]

    def _match(self, now_s: float, news: AisNews) -> None:
        faults = {}
        silent_since = self._listening.silent_since(now_s)
        self.is_hearing = silent_since is None
        if silent_since is not None:
            faults["ais_silent"] = (
                f"no vessel's AIS has been heard since {utc_text(silent_since)}, so no track is"
                f" marked unmatched: {self._why_silent()}"
            )
        elif self._source.trouble:
            faults["ais_unreachable"] = self._source.trouble
        listened_s = self._listening.listened_s if self.is_hearing else -math.inf
        self._traffic.forget_before(now_s)
        self._matcher.match(
            self._traffic,
            now_s,
            moving_heard=listened_s >= self._settings.moving_wait_s,
            all_heard=listened_s >= self._settings.still_wait_s,
        )
        status = self.status()
        if status.matched:
            self._agreed_s = now_s
        elif status.unmatched >= DISAGREEING_TRACKS and now_s - self._agreed_s > DISAGREEING_S:
            faults["ais_disagrees"] = DISAGREES
        self._set_faults(faults, news)

    def _why_silent(self) -> str:
        if self._decoder.sentences and self._decoder.bad == self._decoder.sentences:
            return "all that has come is bad sentences"
        return self._source.why_silent()

    def _set_faults(self, faults: dict[str, str], news: AisNews) -> None:
        for name in self.faults:
            if name not in faults:
                news.events.append(AisRestored(reason=f"{name} no longer stands", fault=name))
        for name, reason in faults.items():
            if name not in self.faults:
                news.events.append(AisFault(reason=reason, fault=name))
        self.faults = faults

    def _labelled(self, report: TrackReport) -> TrackReport:
        contacts = self._matcher.contacts
        ended = report.state == "ended"
        contact = contacts.pop(report.track, None) if ended else contacts.get(report.track)
        if contact is None or contact.state is None:
            return report
        if ended:
            self._ended[contact.state] += 1
        if contact.mmsi is None:
            return replace(report, ais=contact.state)
        name, vessel_type, _ = self._traffic.particulars(contact.mmsi)
        return replace(report, mmsi=contact.mmsi, name=name, vessel_type=vessel_type, ais="matched")
