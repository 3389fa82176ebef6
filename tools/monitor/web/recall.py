"""A selected moment or track, from the history and the clips."""

import math
import shlex
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np

from ....pipeline.errors import InputError
from ....stages.ingest.formats import open_source
from ....stages.ingest.source import Source
from ....stages.publish.files.contents import CLIPS
from ....stages.publish.history.entries import Clip, Period
from ....stages.publish.history.reader import History
from ....stages.publish.history.rows import (
    DETECTED,
    FINE,
    MEDIUM,
    PER_SCORE,
    POWER,
    POWER_DB,
    SCORE,
    THRESHOLD,
    Axis,
    Row,
)
from ....stages.publish.history.stories import place_of
from ..past.coverage import blind_spells
from ..past.plan import arcs_of, last_watched
from ..past.words import arc_words, duration_words, evidence_words, story_lines
from .inspection import Column, Spectrogram, column_pulses
from .scene import Time

PROFILE_BINS = 64
# A click takes a detection from no further off in time than this, however long the span shown.
MAX_REACH_S = 600.0
Number = Annotated[int, msgspec.Meta(ge=0, lt=10**12)]
Reach = Annotated[float, msgspec.Meta(ge=0, le=1e9)]


class Point(msgspec.Struct, frozen=True):
    """A detection within `reach_s` and `reach` of it is taken to be what was meant."""

    at: Time
    place: Time
    reach_s: Reach = 0.0
    reach: Reach = 0.0


class ClipView(msgspec.Struct):
    """One cell's spectrogram, from a clip that runs until `stop`."""

    stop: float
    prf_hz: float
    column_s: float
    columns: list[Column]


class Moment(msgspec.Struct):
    """`profile` holds places and decibels. `replay` is the command that plays its clip."""

    at: float
    place: float
    verdict: str
    cell: int | None = None
    notes: list[str] = []
    profile: list[tuple[float, float | None]] = []
    clip: ClipView | None = None
    replay: str | None = None


def moment(history: History, point: Point, folder: Path) -> Moment:
    if not (found := _nearest(history, point)):
        return Moment(point.at, point.place, _why_nothing(history, point.at))
    row, index = found
    at, bins = (row.start + row.stop) / 2, row.planes.shape[1]
    cells_per_bin = row.axis.cells / bins
    places = [row.axis.place((each + 0.5) * cells_per_bin - 0.5) for each in range(bins)]
    cell = round(row.axis.cell(places[index]))
    periods = history.periods(row.start, row.stop)
    result = Moment(at, places[index], _verdict(row, index, cell, periods), cell)
    if cells_per_bin > 1:
        result.notes.append(f"This far back, {math.ceil(cells_per_bin)} cells are kept as one.")
    if periods:
        held = periods[-1].conditions
        result.notes.append(f"Pfa {held.pfa or 0:g} was set, with model {held.model}.")
        if held.scanning:
            result.notes.append(_bearing_words(history, row))
        result.notes += [f"Warning: {fault}." for fault in held.faults.values()]
    near = slice(max(index - PROFILE_BINS, 0), index + PROFILE_BINS + 1)
    shades = row.planes[POWER, near]
    decibels = np.where(shades > 0, np.interp(shades, (1, 255), POWER_DB).round(1), np.nan)
    result.profile = list(zip(places[near], decibels.tolist(), strict=True))
    clips = [each for each in history.clips(at, at) if 0 <= cell - each.first_cell < each.cells]
    if clips:
        result.clip = _clip_view(folder, clips[-1], cell)
        result.replay = result.clip and _replay_command(folder, clips[-1])
    return result


def _bearing_words(history: History, row: Row) -> str:
    unwatched = np.isinf(last_watched(history, row.start, row.stop)).astype(np.intp)
    arcs = " and ".join(arc_words(*arc[:2]) for arc in arcs_of(unwatched, 1))
    return f"The antenna was scanning. Within a second of then, it watched {arcs or 'nothing'}."


def _nearest(history: History, point: Point) -> tuple[Row, int] | None:
    """The row and bin of the nearest detection within reach, or else those at the point."""
    reach_s = min(point.reach_s, MAX_REACH_S)
    span = point.at - reach_s, point.at + reach_s + 1e-6
    fine = list(history.rows(FINE, *span))
    covered = any(row.start <= point.at <= row.stop for row in fine)
    best, least = None, math.inf
    for row in fine if covered else [*fine, *history.rows(MEDIUM, *span)]:
        late = max(row.start - point.at, point.at - row.stop, 0) / max(reach_s, 1e-6)
        bins = row.planes.shape[1]
        near, aimed, far = (
            math.floor((row.axis.cell(point.place + offset) + 0.5) * bins / row.axis.cells)
            for offset in (-point.reach, 0, point.reach)
        )
        first = max(near, 0)
        detected = first + np.flatnonzero(row.planes[DETECTED, first : max(far + 1, 0)])
        distances = {
            each: late + abs(each - aimed) / (far - near + 1) for each in detected.tolist()
        }
        if 0 <= aimed < bins and not late:
            distances.setdefault(aimed, 10.0)  # further than any detection in reach
        for index, distance in distances.items():
            if distance < least:
                best, least = (row, index), distance
    return best


def _why_nothing(history: History, at: float) -> str:
    blind = blind_spells(history, history.periods(at - 1, at + 1), at - 1, at + 1)
    reasons = [spell.what for spell in blind if spell.start <= at <= spell.stop]
    return f"Not watched: {reasons[0]}" if reasons else "Outside the swath of that time"


def _verdict(row: Row, index: int, cell: int, periods: list[Period]) -> str:
    score, share = int(row.planes[SCORE, index]), row.planes[DETECTED, index] / 255
    if not score:
        masks = [mask for period in periods for mask in period.conditions.masks]
        if any(near - 0.5 < cell < far + 0.5 for near, far in masks):
            return "Masked, so not tested"
        if any(period.conditions.areas for period in periods):
            return (
                "Not tested: the cell was masked on this bearing or dead, or the window was spoilt"
            )
        return "Not tested: the cell was dead, or the window was spoilt"
    margin = (score - THRESHOLD) / PER_SCORE
    if row.windows > 1:
        over = f"the {row.windows} windows of these {duration_words(row.stop - row.start)}"
        if share:
            return f"Detected in {max(round(share * row.windows), 1)} of {over}"
        return f"Not detected in any of {over}"
    more = " or more" if score in (1, 255) else ""
    if share:
        return f"Detected: {margin:.1f}{more} over the threshold"
    return f"Not detected: {abs(margin):.1f}{more} under the threshold"


def _path_of(folder: Path, clip: Clip) -> Path:
    return folder / CLIPS / Path(clip.name).name


def _replay_command(folder: Path, clip: Clip) -> str:
    path = _path_of(folder, clip)
    with suppress(ValueError, OSError):
        path = path.relative_to(Path.cwd())
    return shlex.join(["seastare", "replay", str(path), "--out", "again"])


def _clip_view(folder: Path, clip: Clip, cell: int) -> ClipView | None:
    """None if its files have gone."""
    with suppress(InputError, OSError):
        recording = open_source(Source(str(_path_of(folder, clip)))).one_channel()
        prf_hz, spectrogram = recording.stream.prf_hz, Spectrogram()
        own = min(max(cell - clip.first_cell, 0), recording.stream.cells - 1)
        columns = [
            column
            for block in recording.blocks()
            for column in spectrogram.add(block.pulse, block.samples[:, own], prf_hz)
        ]
        if columns:
            return ClipView(clip.stop, prf_hz, column_pulses(prf_hz) / prf_hz, columns)
    return None


class TrackName(msgspec.Struct, frozen=True):
    """A track that is `going` belongs to a run that has not stopped."""

    run: Number
    track: Number
    going: bool = False


class Telling(msgspec.Struct):
    """A track's story. `last` is its last moment, and is given once it is over."""

    start: float
    stop: float
    place: float
    verdict: str
    lines: list[tuple[float, str]]
    replays: list[str]
    last: Moment | None


def telling(history: History, name: TrackName, folder: Path) -> Telling | None:
    """None for a track that is not confirmed, or is no longer kept."""
    if not (story := history.story(name.run, name.track)):
        return None
    going, own = name.going and story.ended_at is None, (story.run, story.track)
    span = story.start - 1, max(story.ended_at or 0, story.stop) + 10
    alarms = [each for each in history.alarms(*span) if (each.run, each.track) == own]
    clips = [each for each in history.clips(*span) if (each.run, each.track) == own]
    lines = story_lines(story, going)
    lines += [(each.at, f"Alarm {each.alarm}: {each.reason}") for each in alarms]
    last = None
    if not going:
        last = moment(history, Point(story.stop + 1e-3, place_of(story.observed)), folder)
        if clips and last.clip is None:
            middle = (clips[-1].start + clips[-1].stop) / 2
            _, place = min(
                history.trail(story, middle, middle, 1), key=lambda p: abs(p[0] - middle)
            )
            periods = history.periods(clips[-1].start, clips[-1].stop)
            cell = Axis.of(periods[-1].conditions.header).cell(place) if periods else 0
            last.clip = _clip_view(folder, clips[-1], round(cell))
    return Telling(
        start=story.start,
        stop=story.stop,
        place=place_of(story.observed),
        verdict=evidence_words(story, going),
        lines=sorted(lines, key=lambda line: line[0]),
        replays=[
            _replay_command(folder, each) for each in clips if _path_of(folder, each).exists()
        ],
        last=last,
    )
