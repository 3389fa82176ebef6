"""What becomes of each window's tracks: their identities from AIS, and the guard zones' alarms."""

from ..ais.feed import AisFeed
from ..ais.opening import identifier_for
from ..records.events import AnyEvent, OrdersSuspended
from ..records.results import TrackReport
from ..records.status import Status
from ..records.stream import Stream
from ..track.track import Track
from ..track.zones import Guard
from .findings import Findings
from .orders import StandingOrders
from .settings import DetectorSettings


class Lookout:
    """With `keeps_lines`, the AIS that it hears goes among the findings, for a recording."""

    def __init__(self, settings: DetectorSettings, feed: AisFeed | None, keeps_lines: bool) -> None:
        self._birds_too = settings.track.alarm_on_birds
        self._ais = identifier_for(settings.ais, feed)
        self._keeps_lines = keeps_lines
        self._warned: dict[str, str] = {}
        self.guard = Guard()

    def step(
        self,
        pulse: int,
        stream: Stream,
        reports: list[TrackReport],
        tracks: list[Track],
        orders: StandingOrders,
        findings: Findings,
    ) -> None:
        """Add a window's `reports` to the findings, with the events of all the `tracks`."""
        reports = self._identify(pulse, stream, reports, orders, findings)
        findings.tracks += reports
        events = self._check_zones(pulse, stream, reports, orders, tracks)
        findings.events += [event.at(pulse, stream) for event in events]

    def _identify(
        self,
        pulse: int,
        stream: Stream,
        reports: list[TrackReport],
        orders: StandingOrders,
        findings: Findings,
    ) -> list[TrackReport]:
        """The window's reports, with what AIS says of each."""
        if not self._ais:
            return reports
        news = self._ais.step(pulse, stream, reports)
        orders.has_ais = self._ais.is_hearing
        findings.vessels += news.vessels
        if self._keeps_lines:
            findings.ais_lines += [heard.as_line() for heard in news.heard]
        findings.events += [event.at(pulse, stream) for event in news.events]
        return self.label(reports)

    def label(self, reports: list[TrackReport]) -> list[TrackReport]:
        return self._ais.label(reports) if self._ais else reports

    def _check_zones(
        self,
        pulse: int,
        stream: Stream,
        reports: list[TrackReport],
        orders: StandingOrders,
        tracks: list[Track],
    ) -> list[AnyEvent]:
        events: list[AnyEvent] = []
        if orders.zones or self.guard.inside:
            watched = [track for track in tracks if self._birds_too or not track.bird]
            events += self.guard.check(watched, orders.zones, stream, pulse)
        for report in (each for each in reports if self._birds_too or not each.bird):
            events += self.guard.check_areas(report, orders.areas.chart, orders.has_ais, stream)
        for name, warning in orders.warnings.items():
            if self._warned.get(name) != warning:
                events.append(OrdersSuspended(reason=warning))
        self._warned = orders.warnings
        return events

    def add_to(self, status: Status) -> None:
        status.alarms = self.guard.alarms
        if self._ais:
            status.ais = self._ais.status()
            guards_unmatched = any(area.unmatched_only for area in status.zone_areas)
            status.faults |= self._ais.faults_for(guards_unmatched)

    def finish(self) -> None:
        if self._ais:
            self._ais.finish()
