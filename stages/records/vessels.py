"""What AIS tells of the vessels about, and how the AIS source is doing."""

from typing import Literal

import msgspec

# `own` is the receiver's own ship. An aid to navigation that is `virtual` has no echo.
StationKind = Literal["class_a", "class_b", "aid", "virtual", "own"]
# A vessel that has sent no position for this long is forgotten. At anchor, that is three lost.
VESSEL_KEPT_S = 740.0


class Vessel(msgspec.Struct, frozen=True, gc=False):
    """One position report. `time_s` and `utc` are those of its fix, by the radar's clock.

    `east_m` and `north_m` are from the radar. `track` is the one that it was then matched with.
    """

    mmsi: int
    time_s: float
    utc: str
    station: StationKind
    name: str | None
    vessel_type: str | None
    latitude_deg: float
    longitude_deg: float
    east_m: float
    north_m: float
    course_deg: float | None
    ground_speed_mps: float | None
    heading_deg: float | None
    length_m: float | None
    track: int | None


class AisStatus(msgspec.Struct, frozen=True):
    """Of the `sentences` that were meant as AIS, `bad_sentences` could not be used.

    `listened_s` is how long the source has been heard without a break. A track is marked unmatched
    only once that reaches `moving_wait_s`, or `still_wait_s` if the track hardly moves.
    The biases are what the radar reads beyond AIS, as far as the matches show.
    `matched` and `unmatched` count the present tracks, and `tracks_` those that have ended too.
    """

    sentences: int
    bad_sentences: int
    vessels: int
    matched: int
    unmatched: int
    listened_s: float
    moving_wait_s: float
    still_wait_s: float
    range_bias_m: float
    bearing_bias_deg: float
    tracks_matched: int = 0
    tracks_unmatched: int = 0
