"""Where each capture of a SigMF recording lies, in its dataset and in time."""

import re
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .....pipeline.errors import InputError
from .metadata import Capture, Metadata

# A computer's clock may stray this far from a count of samples, and still mean the same instant.
CLOCK_SLACK_S = 1.0


class Stretch(NamedTuple):
    """A capture's `samples`, stored from the byte `offset`. A sample is one of every channel."""

    capture: Capture
    samples: int
    offset: int


class Timing(NamedTuple):
    """Sample c of pulse p is taken at p / `prf_hz` + c / `rate_hz`."""

    per_pulse: int
    prf_hz: float
    rate_hz: float

    def seconds(self, index: int) -> float:
        pulse, cell = divmod(index, self.per_pulse)
        return pulse / self.prf_hz + cell / self.rate_hz


def time_of(capture: Capture) -> datetime | None:
    if not capture.datetime:
        return None
    time = datetime.fromisoformat(capture.datetime)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def stretches_of(path: Path, metadata: Metadata, size: int, sample_bytes: int) -> list[Stretch]:
    """Samples before the first capture, which nothing describes, are not among them."""
    info, captures = metadata.info, metadata.captures or [Capture()]
    size -= info.trailing_bytes + sum(capture.header_bytes for capture in captures)
    # Indices should count from core:offset, but some writers count from the start of the file.
    base = min(info.offset, captures[0].sample_start)
    starts = [*(capture.sample_start - base for capture in captures), size // sample_bytes]
    if starts != sorted(starts):
        raise InputError(f"{path}: its captures are out of order, or its data is truncated")
    stretches, skipped = [], 0
    for capture, (start, stop) in zip(captures, pairwise(starts), strict=True):
        skipped += capture.header_bytes
        stretches.append(Stretch(capture, stop - start, skipped + start * sample_bytes))
    return stretches


def gated_pulses(stretches: list[Stretch], rate_hz: float) -> tuple[list[int], float] | None:
    """Each capture's pulse, and the PRF, if a gated receiver wrote a capture for each pulse."""
    length = stretches[0].samples
    if len(stretches) < 16 or any(each.samples != length for each in stretches[:-1]):
        return None
    indices = [index for each in stretches if (index := each.capture.global_index) is not None]
    times = [time for each in stretches if (time := time_of(each.capture))]
    if len(indices) == len(stretches):
        steps_s = np.diff(indices) / rate_hz
    elif len(times) == len(stretches):
        steps_s = np.array([(later - time).total_seconds() for time, later in pairwise(times)])
    else:
        return None
    interval_s = np.median(steps_s)
    if interval_s * rate_hz < 1.01 * length or steps_s.min() < interval_s / 2:
        return None
    pulses = np.r_[0, np.rint(steps_s / interval_s).cumsum()].astype(int)
    return pulses.tolist(), round(float(pulses[-1] / steps_s.sum()), 3)


def _resolution_s(stretches: list[Stretch]) -> float:
    """Of the timestamps, of which a writer may leave off trailing zeros."""
    fractions = [re.search(r"\.(\d+)", each.capture.datetime or "") for each in stretches]
    return 10.0 ** -min(max((len(each[1]) for each in fractions if each), default=0), 6)


def _index_at(
    path: Path, capture: Capture, counted: int, time_s: float, timing: Timing, resolution_s: float
) -> int:
    """Of a capture that follows a gap, by its time since the first sample."""
    per_pulse = timing.per_pulse
    if per_pulse > 1 and resolution_s * timing.rate_hz <= 0.5:
        pulse = int((time_s + 0.5 / timing.rate_hz) * timing.prf_hz)
        cell = round((time_s - pulse / timing.prf_hz) * timing.rate_hz)
        if cell < per_pulse:
            return pulse * per_pulse + cell
    if counted % per_pulse:
        raise InputError(
            f"{path}: the capture at sample {capture.sample_start} follows a gap in mid-pulse, and"
            " its core:datetime cannot show which cell comes next. It needs a core:global_index"
        )
    return round(time_s * timing.prf_hz) * per_pulse


def first_indices(path: Path, stretches: list[Stretch], timing: Timing | None) -> list[int]:
    """Where each capture starts in the radar's own stream, counted from the first capture.

    `core:global_index` says so exactly. `core:datetime` is used too, given the `timing`.
    """
    resolution_s = _resolution_s(stretches)
    times = [time_of(each.capture) for each in stretches]
    stamps = [time for time in times if time]
    # Whole seconds that never repeat are taken at their word.
    rounding_s = 0 if resolution_s == 1 and len(set(stamps)) == len(stamps) else resolution_s
    first = stretches[0].capture
    global_origin = first.sample_start if first.global_index is None else first.global_index
    stamped: tuple[datetime, float] | None = None  # the first timestamp, and its time in the stream
    indices, counted = [], 0
    for (capture, samples, _), time in zip(stretches, times, strict=True):
        index = counted if capture.global_index is None else capture.global_index - global_origin
        if index < counted:
            raise InputError(
                f"{path}: core:global_index goes backwards at sample {capture.sample_start}"
            )
        if timing and time:
            stamped = stamped or (time, timing.seconds(index))
            time_s = (time - stamped[0]).total_seconds() + stamped[1]
            late_s = time_s - timing.seconds(index)
            exact = capture.global_index is not None
            if late_s > (CLOCK_SLACK_S if exact else rounding_s + 0.5 / timing.rate_hz):
                stamp_index = _index_at(path, capture, index, time_s, timing, resolution_s)
                global_origin -= (stamp_index - index) if exact else 0
                index = stamp_index
            elif late_s < -CLOCK_SLACK_S and not exact:
                raise InputError(
                    f"{path}: core:datetime at sample {capture.sample_start} is {-late_s:g} s"
                    " earlier than the samples before it allow. Is the sample rate or --prf right?"
                )
        indices.append(index)
        counted = index + samples
    return indices
