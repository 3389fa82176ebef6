"""Every pulse accounted for: processed, rejected, or else dropped."""

from typing import Any


class Ledger:
    def __init__(self) -> None:
        self._first: int | None = None
        self._stop = self._processed = self._rejected = self._duplicates = self._malformed = 0

    def enter(self, pulse: int, length: int, news: dict[str, Any]) -> list[dict[str, Any]]:
        """Count a block that was processed, given ingest's `news`. Returns the events it brings."""
        tally, events = news["tally"], list(news.get("events", ()))
        if tally["first"] is None:
            return events
        if self._first is None:
            self._first = self._stop = tally["first"]
        rejected = tally["rejected"] - self._rejected
        if lost := pulse - self._stop - rejected:
            cause = "dropped under overload" if news.get("overloaded") else "missing from the feed"
            reason = f"{lost} pulses {cause}"
            events.append({"event": "gap", "reason": reason, "pulse": self._stop, "pulses": lost})
        self._stop, self._processed = pulse + length, self._processed + length
        self._rejected, self._duplicates = self._rejected + rejected, tally["duplicates"]
        self._malformed = news.get("malformed", 0)
        return events

    def totals(self) -> dict[str, int]:
        span = self._stop - (self._first or 0)
        return {
            "pulses_in": span,
            "pulses_processed": self._processed,
            "pulses_dropped": span - self._processed - self._rejected,
            "pulses_rejected": self._rejected,
            "pulses_duplicated": self._duplicates,
            "messages_malformed": self._malformed,
        }
