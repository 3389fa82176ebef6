"""Every pulse accounted for: processed, rejected, or else dropped."""

from typing import Any

import msgspec


class PulseAccount(msgspec.Struct):
    """`tally` is ingest's latest, and `serial` the number that its next block should have."""

    first: int | None = None
    stop: int = 0
    unbroken_since: int = 0
    processed: int = 0
    rejected: int = 0
    malformed: int = 0
    serial: int = 0
    tally: dict[str, Any] | None = None

    def is_past(self, pulse: int) -> bool:
        return self.first is not None and pulse < self.stop

    def enter(self, pulse: int, length: int, news: dict[str, Any]) -> list[dict[str, Any]]:
        """Count a block that was processed, given ingest's `news`. Returns the events it brings."""
        tally, events = news["tally"], list(news.get("events", ()))
        self.malformed = news.get("malformed", 0)
        if tally["first"] is None or self.is_past(pulse):
            return events
        if self.first is None:
            self.first = self.stop = tally["first"]
        rejected = tally["rejected"] - (self.tally["rejected"] if self.tally else 0)
        rejected = min(max(rejected, 0), pulse - self.stop)
        if lost := pulse - self.stop - rejected:
            causes = {
                "dropped under overload": news.get("overloaded"),
                "lost when a stage or link failed": news["serial"] != self.serial,
            }
            cause = " or ".join(filter(causes.get, causes)) or "missing from the feed"
            reason = f"{lost} pulses {cause}"
            events.append({"event": "gap", "reason": reason, "pulse": self.stop, "pulses": lost})
        if pulse > self.stop:
            self.unbroken_since = pulse
        self.stop, self.processed = pulse + length, self.processed + length
        self.rejected, self.tally = self.rejected + rejected, tally
        self.serial = news["serial"] + bool(length)
        return events

    def totals(self) -> dict[str, int]:
        span = self.stop - (self.first or 0)
        return {
            "pulses_in": span,
            "pulses_processed": self.processed,
            "pulses_dropped": span - self.processed - self.rejected,
            "pulses_rejected": self.rejected,
            "pulses_duplicated": self.tally["duplicates"] if self.tally else 0,
            "messages_malformed": self.malformed,
        }
