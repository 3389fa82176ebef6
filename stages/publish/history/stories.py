"""Each confirmed track's story, told from its reports, its classes and the windows along it."""

import math
from collections import deque
from collections.abc import Iterable

import msgspec
import numpy as np
from numpy.typing import NDArray

from ...records.results import Classification, TrackReport
from ...records.stream import Stream, degrees_apart
from .clock import Clock
from .entries import Answer, Story, TrailPoint

RECENT_WINDOWS = 40
MAX_ANSWERS, MAX_CONFIRMATIONS = 24, 1024
# A trail gains a point once its track has moved a cell or AIS has decided, and at least this often.
TRAIL_S = 20.0
# So many points may wait for room on the disk. Past that the oldest are lost.
MAX_WAITING_POINTS = 50_000
# Ended tracks are kept this many deep, since a classifier's answer comes after the report.
LATE_TRACKS = 64
# AIS may change these between one plot and the next.
_IDENTITY = "mmsi", "name", "vessel_type", "ais"


def place_of(report: TrackReport) -> float:
    return report.cell if report.range_m is None else report.range_m


def point_of(story: Story) -> TrailPoint:
    """Where it was last observed."""
    seen = story.observed
    motion = seen.course_deg, seen.ground_speed_mps
    return TrailPoint(story.stop, place_of(seen), seen.bearing_deg, *motion, seen.ais)


def is_in_beam(report: TrackReport, bearing_deg: float | None, header: Stream) -> bool:
    if bearing_deg is None or report.bearing_deg is None:
        return True
    return degrees_apart(report.bearing_deg, bearing_deg) <= header.beam_deg / 2


def _moved(last: TrailPoint, point: TrailPoint) -> float:
    turn_deg = degrees_apart(last.bearing_deg or 0.0, point.bearing_deg or 0.0)
    return math.hypot(point.place - last.place, point.place * math.radians(turn_deg))


class _Followed:
    def __init__(self, story: Story) -> None:
        self.story = story
        self.latest = story.observed
        self.recent: deque[bool] = deque(maxlen=RECENT_WINDOWS)
        # The windows since it was last observed: each one's time, and whether it had a detection.
        self.unsettled: deque[tuple[float, bool]] = deque()
        self.detected_s: float | None = None
        self.trail_end: TrailPoint | None = None


class Stories:
    """`changed`, `points` and `confirmations` gather until they are taken."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.scanning = False
        self._open: dict[int, _Followed] = {}
        self._ended: deque[Story] = deque(maxlen=LATE_TRACKS)
        self.changed: dict[int, Story] = {}
        self.points: deque[tuple[int, TrailPoint]] = deque(maxlen=MAX_WAITING_POINTS)
        self.confirmations: deque[TrackReport] = deque(maxlen=MAX_CONFIRMATIONS)

    def carry_on(self, stories: Iterable[Story]) -> None:
        self._open |= {each.track: _Followed(each) for each in stories if each.ended_at is None}

    def latest(self, track: int) -> TrackReport | None:
        return self._open[track].latest if track in self._open else None

    def add_reports(self, reports: Iterable[TrackReport], header: Stream) -> None:
        for report in reports:
            if report.track not in self._open:
                if report.state != "confirmed":
                    continue
                self._begin(report)
                self.confirmations.append(report)
            followed = self._open[report.track]
            self._observe(followed, report, header)
            followed.latest = report
            self.changed[report.track] = followed.story
            if report.state == "ended":
                followed.story.ended_at = self._clock.at(report.time_s)
                self._ended.append(self._open.pop(report.track).story)

    def add_classifications(self, classifications: Iterable[Classification]) -> None:
        for each in classifications:
            if not (story := self._story_of(each.track)):
                continue
            own = [
                answer for answer in story.answers if answer.latest.classifier == each.classifier
            ]
            if own and own[-1].latest.label == each.label:
                own[-1].latest = each
            else:
                if len(own) >= MAX_ANSWERS:
                    story.answers.remove(own[1])
                story.answers.append(Answer(self._clock.at(each.time_s), each))
            self.changed[story.track] = story

    def add_window(
        self, time_s: float, margins: NDArray[np.float32], header: Stream, bearing_deg: float | None
    ) -> None:
        """`margins` has a value for each cell, or for each of fewer bins.

        A window of a scan counts only for the tracks in its beam.
        """
        bins_per_cell = len(margins) / header.cells
        for followed in self._open.values():
            report, story = followed.latest, followed.story
            if self.scanning and not is_in_beam(report, bearing_deg, header):
                continue
            spacing_m = header.cell_spacing_m or 1.0
            cell = report.cell - (report.speed_mps or 0) * (time_s - report.time_s) / spacing_m
            reach = (report.extent_m or 0) / spacing_m / 2 + 1
            first = max(round((cell - reach) * bins_per_cell), 0)
            stop = max(round((cell + reach) * bins_per_cell) + 1, 0)
            best = float(margins[first:stop].max(initial=-np.inf))
            if best == -np.inf:
                continue
            followed.recent.append(best > 0)
            followed.unsettled.append((time_s, best > 0))
            story.recent_windows = len(followed.recent)
            story.recent_detected = sum(followed.recent)
            if best > 0:
                story.best_margin = round(max(best, story.best_margin or 0), 2)
                followed.detected_s = time_s

    def _story_of(self, track: int) -> Story | None:
        if track in self._open:
            return self._open[track].story
        return next((story for story in self._ended if story.track == track), None)

    def _begin(self, report: TrackReport) -> None:
        at = self._clock.at(report.time_s)
        story = Story(
            track=report.track,
            start=self._clock.at(report.time_s - report.age_s),
            stop=at,
            confirmed_at=at,
            confirmed=report,
            observed=report,
        )
        self._open[report.track] = _Followed(story)

    def _observe(self, followed: _Followed, report: TrackReport, header: Stream) -> None:
        """A track coasts for some seconds before it ends. Its story stops where it was seen."""
        story = followed.story
        story.scanned |= self.scanning
        # The files of version 0.1 do not say when, so there a detection stands for a plot.
        times = report.observed_s, followed.detected_s, report.time_s
        seen_s = min(next(each for each in times if each is not None), report.time_s)
        if seen_s > story.observed.time_s:
            range_m = report.range_m
            if range_m is not None:
                range_m = round(range_m + (report.speed_mps or 0) * (report.time_s - seen_s), 2)
            story.observed = msgspec.structs.replace(report, time_s=seen_s, range_m=range_m)
            story.stop = self._clock.at(seen_s)
        elif report.state != "ended":
            identity = {name: getattr(report, name) for name in _IDENTITY}
            story.observed = msgspec.structs.replace(story.observed, **identity)
        while followed.unsettled and followed.unsettled[0][0] <= seen_s:
            story.windows += 1
            story.detected += followed.unsettled.popleft()[1]
        point, last = point_of(story), followed.trail_end
        cell_size = 1.0 if report.range_m is None else header.cell_spacing_m or 1.0
        if (
            last is None
            or point.at - last.at >= TRAIL_S
            or point.ais != last.ais
            or _moved(last, point) >= cell_size
        ):
            followed.trail_end = point
            self.points.append((story.track, point))
