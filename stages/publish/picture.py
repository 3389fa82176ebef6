"""The state of a run as a subscriber needs it, kept so that one who joins late can be told."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.wire import Message

Record = dict[str, Any]
RECENT = 50
STRIP_BINS, STRIP_WINDOWS = 4096, 16
# These are kept apart, so that a spate of others cannot push them out.
MODEL_EVENTS = ("retrain_triggered", "model_swapped", "model_rejected", "sea_changed")
_CUE_FIELDS = ("track", "time_s", "utc", "range_m", "bearing_deg")


def strip_of(scores: NDArray[np.float32], bins: int = STRIP_BINS) -> NDArray[np.float32]:
    """The highest score in each of at most `bins` along the last axis: one cell stays visible."""
    cells = scores.shape[-1]
    if cells <= bins:
        return scores
    return np.maximum.reduceat(scores, np.arange(bins) * cells // bins, -1)


def strip_message(results: Message) -> Message:
    arrays = {name: rows[-STRIP_WINDOWS:] for name, rows in results.arrays.items()}
    arrays |= {name: strip_of(rows) for name, rows in arrays.items() if name != "pulse"}
    return Message("strip", results.pulse, {"threshold": results.body["threshold"]}, arrays)


def cues_of(tracks: list[Record]) -> list[Record]:
    """Where a camera should look."""
    confirmed = (track for track in tracks if track["state"] == "confirmed")
    return [{field: track[field] for field in _CUE_FIELDS} for track in confirmed]


class Picture:
    """Built from published messages, by the publisher and by each monitor alike."""

    def __init__(self) -> None:
        self.header: Record | None = None
        self.status: Record = {}
        self.health: dict[str, Record] = {}
        self.tracks: dict[int, Record] = {}
        self.classifications: dict[tuple[int, str], Record] = {}
        self.detections: deque[Record] = deque(maxlen=RECENT)
        self._events: tuple[deque[Record], ...] = deque(maxlen=RECENT), deque(maxlen=RECENT)

    @property
    def events(self) -> list[Record]:
        return sorted((*self._events[1], *self._events[0]), key=lambda event: event["time_s"])

    def answers(self, track: int) -> list[Record]:
        """Each classifier's latest, the range profile's first."""
        keys = ((track, classifier) for classifier in ("hrrp", "ship"))
        return [self.classifications[key] for key in keys if key in self.classifications]

    def update(self, topic: str, body: Record) -> None:
        match topic:
            case "state":
                self.__init__()
                self.header, self.status = body["header"], body["status"]
                self.health = body["health"]
                for name in ("tracks", "classifications", "detections", "events"):
                    self.update(name, {"records": body[name]})
            case "status" | "end":
                self.status, self.header = body, body["header"]
            case "health":
                self.health[body["stage"]] = body
            case "detections":
                self.detections.extend(body["records"])
            case "events":
                for event in body["records"]:
                    self._events[event["event"] in MODEL_EVENTS].append(event)
            case "classifications":
                live = (record for record in body["records"] if record["track"] in self.tracks)
                self.classifications |= {(r["track"], r["classifier"]): r for r in live}
            case "tracks":
                self.tracks |= {record["track"]: record for record in body["records"]}
                self.tracks = {k: v for k, v in self.tracks.items() if v["state"] != "ended"}
                self.classifications = {
                    k: v for k, v in self.classifications.items() if k[0] in self.tracks
                }

    def state(self) -> Record:
        return {
            "header": self.header,
            "status": self.status,
            "health": self.health,
            "tracks": list(self.tracks.values()),
            "classifications": list(self.classifications.values()),
            "detections": list(self.detections),
            "events": self.events,
        }
