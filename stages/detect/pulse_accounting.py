"""Every pulse accounted for: processed, rejected, or else dropped."""

import msgspec

from ..records.events import FeedEvent, Gap
from ..records.messages import News, Tally
from ..records.status import Status


class PulseAccount(msgspec.Struct):
    """`tally` is ingest's latest, and `serial` the number that its next block should have."""

    first: int | None = None
    stop: int = 0
    unbroken_since: int = 0
    processed: int = 0
    rejected: int = 0
    malformed: int = 0
    serial: int = 0
    tally: Tally | None = None

    def is_past(self, pulse: int) -> bool:
        return self.first is not None and pulse < self.stop

    def enter(self, pulse: int, length: int, news: News) -> list[FeedEvent]:
        """Count a block that was processed, given ingest's `news`. Returns the events it brings."""
        tally, events = news.tally, list(news.events)
        self.malformed = news.malformed
        if tally.first is None or self.is_past(pulse):
            return events
        if self.first is None:
            self.first = self.stop = tally.first
        rejected = tally.rejected - (self.tally.rejected if self.tally else 0)
        rejected = min(max(rejected, 0), pulse - self.stop)
        if lost := pulse - self.stop - rejected:
            reason = f"{lost} pulses {self._cause_of_loss(news)}"
            events.append(Gap(pulse=self.stop, reason=reason, pulses=lost))
        if pulse > self.stop:
            self.unbroken_since = pulse
        self.stop = pulse + length
        self.processed += length
        self.rejected += rejected
        self.tally = tally
        self.serial = news.serial + 1 if length else news.serial
        return events

    def add_to(self, status: Status) -> Status:
        span = self.stop - (self.first or 0)
        return msgspec.structs.replace(
            status,
            pulses_in=span,
            pulses_processed=self.processed,
            pulses_dropped=span - self.processed - self.rejected,
            pulses_rejected=self.rejected,
            pulses_duplicated=self.tally.duplicates if self.tally else 0,
            messages_malformed=self.malformed,
        )

    def _cause_of_loss(self, news: News) -> str:
        causes = []
        if news.overloaded:
            causes.append("dropped under overload")
        if news.serial != self.serial:
            causes.append("lost when a stage or link failed")
        return " or ".join(causes) or "missing from the feed"
