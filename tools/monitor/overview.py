"""What an operator must know of a run, worked out once for the terminal and the browser."""

import math
import time
from typing import Any, Literal, NamedTuple

from ...pipeline.wire import Message
from ...stages.publish.picture import Picture

Record = dict[str, Any]
# Health comes twice a second, and status ten times.
STALE_S = 2.0
_STAGE_ORDER = ("ingest", "features", "detect", "retrain", "classify", "publish")


class Banner(NamedTuple):
    level: Literal["ok", "notice", "fault"]
    text: str


class Overview(Picture):
    """A picture that knows how old each of its parts is. `commands` is where orders go."""

    def __init__(self) -> None:
        super().__init__()
        self.commands: str | None = None
        self.ended = False
        self._heard: dict[str, float] = {}

    def take(self, message: Message) -> None:
        topic, body, now = message.topic, message.body, time.monotonic()
        processed = self.status.get("pulses_processed")
        self.update(topic, body)
        if topic == "state":
            self.commands = body["commands"]
            self._heard = dict.fromkeys(self.health, now)
        if self.status.get("pulses_processed") != processed or topic == "state":
            self._heard["pulses"] = now
        self._heard["anything"] = self._heard[body.get("stage", "anything")] = now
        self.ended |= topic == "end"

    def banner(self) -> Banner:
        """Whether the picture can be trusted, and if it is empty, why."""
        status, ingest = self.status, self.health.get("ingest", {})
        if self.ended:
            return Banner("fault", "ENDED: the run is over")
        if "anything" not in self._heard:
            return Banner("fault", "NO CONTACT: waiting for a run")
        if self._age_s("anything") > STALE_S:
            return Banner("fault", f"NO CONTACT with the run for {self._age_s('anything'):.0f} s")
        if "time_s" not in status:
            if self.health.get("detect", {}).get("busy"):
                return Banner("notice", "Warming up: preparing a model for this feed")
            return Banner("fault", "NO FEED: no pulses have come yet")
        silent_s = ingest.get("silent_s", 0) if self._age_s("ingest") < STALE_S else 0
        if silent_s > STALE_S or (silent_s > 1 and self._age_s("pulses") > STALE_S):
            return Banner("fault", f"NO FEED for {silent_s:.0f} s")
        if ingest.get("rejecting"):
            return Banner("fault", f"FEED REJECTED: {ingest['rejecting']}")
        if self._age_s("pulses") > STALE_S:
            return Banner("fault", f"STALLED: no pulse processed for {self._age_s('pulses'):.0f} s")
        if self.header and status["masked_cells"] == self.header["cells"]:
            return Banner("fault", "ALL MASKED: no cell is being tested")
        if not status["windows_tested"]:
            return Banner("notice", "Warming up: no window has been tested yet")
        if status["provisional"]:
            return Banner("notice", "Live, warming up: the threshold is provisional")
        return Banner("ok", "Live")

    def troubles(self) -> list[str]:
        """Faults of the signal and the outputs, which do not stop detection."""
        failing = self.health.get("publish", {}).get("failing", {})
        outputs = (f"{what} failed: {cause}" for what, cause in failing.items())
        return [*self.status.get("faults", {}).values(), *outputs]

    def track_rows(self) -> list[Record]:
        """Those with an alarm first, then the confirmed, each newest first."""
        alarmed = {alarm["track"] for alarm in self.status.get("alarms", ())}
        rows = [
            track | {"alarm": number in alarmed, "answers": self.answers(number)}
            for number, track in self.tracks.items()
        ]
        return sorted(rows, key=lambda row: (not row["alarm"], row["state"], -row["track"]))

    def stage_rows(self) -> list[Record]:
        """A stage's `delay_s` runs from a block's arrival at ingest until it has done with it."""
        rows = []
        for name in sorted(self.health, key=lambda n: (_STAGE_ORDER.index(n.split("-")[0]), n)):
            health, late = self.health[name], self._age_s(name) > STALE_S and not self.ended
            drops = sum(health.get(key, 0) for key in ("looks_dropped", "outputs_lost"))
            rows.append(
                {
                    "stage": name,
                    "state": "busy" if health["busy"] else "silent" if late else "ok",
                    "pulses_per_s": health["pulses_per_s"],
                    "load": health["load"],
                    "delay_s": health.get("delay_s"),
                    "drops": self.status.get("pulses_dropped", 0) if name == "ingest" else drops,
                    "restarts": health["restarts"],
                }
            )
        return rows

    def _age_s(self, name: str) -> float:
        return time.monotonic() - self._heard.get(name, -math.inf)
