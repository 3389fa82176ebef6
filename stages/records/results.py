"""The lines of the result files. Each field has the same name there, on the wire and in CSV."""

from typing import Literal

import msgspec

TrackState = Literal["tentative", "confirmed", "ended"]
# The sum of evidence that confirmed a track.
SumName = Literal["fast", "slow", "scan"]
# Whether a track has a vessel on AIS.
AisState = Literal["matched", "unmatched"]
ClassifierName = Literal["hrrp", "ship", "fused"]
# Why an answer is `unknown`.
Doubt = Literal["fixed echo", "bird", "unfamiliar", "ambiguous"]


class Detection(msgspec.Struct, frozen=True, gc=False):
    """One window of one cell that scored over the threshold. `pulse` is the window's first."""

    pulse: int
    time_s: float
    cell: int
    range_m: float | None
    doppler_hz: float
    score: float
    threshold: float
    model: str
    provisional: bool
    utc: str | None = None
    bearing_deg: float | None = None


class TrackReport(msgspec.Struct, frozen=True, gc=False):
    """A track at one moment. `speed_mps` is positive towards the radar.

    `observed_s` is the time of its latest plot, since which it has coasted. It was confirmed when
    the sum `confirmed_by` stood at `evidence`, against `confirmation_level`.

    `east_m` and `north_m` are from the radar. Each `_sd_` field is a standard deviation. What the
    radar cannot measure is None, as the course is while a track has been seen on one bearing only.

    `ais` is None while it is undecided, or with no AIS to go by. `name` is the vessel's own text.
    """

    track: int
    state: TrackState
    pulse: int
    time_s: float
    utc: str | None
    cell: int
    range_m: float | None
    bearing_deg: float | None
    speed_mps: float | None
    doppler_hz: float
    extent_m: float | None
    age_s: float
    stationary: bool
    observed_s: float | None = None
    confirmed_by: SumName | None = None
    evidence: float | None = None
    confirmation_level: float | None = None
    bird: bool = False
    east_m: float | None = None
    north_m: float | None = None
    latitude_deg: float | None = None
    longitude_deg: float | None = None
    course_deg: float | None = None
    ground_speed_mps: float | None = None
    range_sd_m: float | None = None
    bearing_sd_deg: float | None = None
    course_sd_deg: float | None = None
    ground_speed_sd_mps: float | None = None
    mmsi: int | None = None
    name: str | None = None
    vessel_type: str | None = None
    ais: AisState | None = None


class Classification(msgspec.Struct, frozen=True, gc=False):
    """What one classifier makes of a track, from all its `looks` so far.

    A `fused` line is the track's one answer, and its `basis` names the evidence, a word each.
    """

    track: int
    time_s: float
    classifier: ClassifierName
    label: str
    confidence: float
    looks: int
    trained_on: str
    utc: str | None = None
    basis: str | None = None
    doubt: Doubt | None = None


def shown_answers(answers: list[Classification]) -> list[Classification]:
    """Those to show an operator. Results from before there were fused answers have none."""
    return [each for each in answers if each.classifier == "fused"] or answers


class Cue(msgspec.Struct, frozen=True):
    """Where a camera should point."""

    track: int
    time_s: float
    utc: str | None
    range_m: float | None
    bearing_deg: float | None
