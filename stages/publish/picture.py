"""The state of a run as a subscriber needs it, kept so that one who joins late can be told."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

Record = dict[str, Any]
RECENT = 50
STRIP_BINS = 1024


def strip_of(scores: NDArray[np.float32], bins: int = STRIP_BINS) -> NDArray[np.float32]:
    """The highest score in each of at most `bins` along the last axis: one cell stays visible."""
    cells = scores.shape[-1]
    return np.maximum.reduceat(scores, np.arange(min(bins, cells)) * cells // min(bins, cells), -1)


class Picture:
    """Built from published messages, by the publisher and by each monitor alike."""

    def __init__(self) -> None:
        self.header: Record | None = None
        self.status: Record = {}
        self.health: dict[str, Record] = {}
        self.tracks: dict[int, Record] = {}
        self.classifications: dict[int, Record] = {}
        self.detections: deque[Record] = deque(maxlen=RECENT)
        self.events: deque[Record] = deque(maxlen=RECENT)

    def update(self, topic: str, body: Record) -> None:
        match topic:
            case "state":
                self.__init__()
                self.header, self.status, self.health = (
                    body["header"],
                    body["status"],
                    body["health"],
                )
                for name in ("tracks", "classifications", "detections", "events"):
                    self.update(name, {"records": body[name]})
            case "status" | "end":
                self.status, self.header = body, body["header"]
            case "health":
                self.health[body["stage"]] = body
            case "detections":
                self.detections.extend(body["records"])
            case "events":
                self.events.extend(body["records"])
            case "classifications":
                live = (record for record in body["records"] if record["track"] in self.tracks)
                self.classifications |= {record["track"]: record for record in live}
            case "tracks":
                self.tracks |= {record["track"]: record for record in body["records"]}
                self.tracks = {k: v for k, v in self.tracks.items() if v["state"] != "ended"}
                self.classifications = {
                    k: v for k, v in self.classifications.items() if k in self.tracks
                }

    def state(self) -> Record:
        return {
            "header": self.header,
            "status": self.status,
            "health": self.health,
            "tracks": list(self.tracks.values()),
            "classifications": list(self.classifications.values()),
            "detections": list(self.detections),
            "events": list(self.events),
        }
