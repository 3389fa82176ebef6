"""What a radio's `rx_time` tags say: how many samples it lost, and the time of day.

A radio that overflows carries on counting items as if nothing were missing. It marks the spot only
with a new `rx_time`. Cell c of pulse p is sampled at p / PRF + c / rate, whether the receiver runs
all the time or is gated, so that time gives the tagged sample's true pulse and cell.
"""

import math
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

import numpy as np

from ....pipeline.errors import InputError
from .tags import RadioTime

# A radio counts from power-up unless its clock was set. These Unix times are 2001 and 2096.
UTC_SECONDS = range(1_000_000_000, 4_000_000_000)
# A longer step is a clock that was set, and no overflow.
MAX_LOSS_S = 86_400
# A radio stamps samples with the clock that takes them, so a true time is this close to a sample's.
TOLERANCE_SAMPLES = 0.25
# A typed PRF is rounded. The receiver runs all the time if its rate is this close to cells x PRF.
PRF_ROUNDING = 1e-3
# The time of pulse 0 is announced again only when it has moved by this much.
TIME_STEP = timedelta(milliseconds=1)
VOUCH = "If no sample is ever lost before the sink, give --aligned"


@dataclass(frozen=True)
class RawFormat:
    """What the user says of a raw feed. `aligned` vouches that counting samples gives the cell."""

    cells: int
    prf_hz: float
    component: np.dtype = np.dtype("<f4")  # noqa: RUF009
    sample_rate_hz: float | None = None
    aligned: bool = False

    @property
    def sample_bytes(self) -> int:
        return 2 * self.component.itemsize

    @property
    def pulse_bytes(self) -> int:
        return self.cells * self.sample_bytes


class _Stamp(NamedTuple):
    sample: int
    time: RadioTime


class ClockState(NamedTuple):
    """A tag on the flowgraph's sample `counted`, before which `lost` were lost in all."""

    counted: int
    lost: int
    time: RadioTime
    rx_rate_hz: float | None


class RadioClock:
    """`lost` samples, added to the flowgraph's count, give a sample's true index."""

    def __init__(self, form: RawFormat, item_samples: int) -> None:
        self._form = form
        self._item_samples = item_samples
        self._last: _Stamp | None = None
        self.rx_rate_hz: float | None = None
        self.lost = 0
        self.start_time: datetime | None = None

    @property
    def is_set(self) -> bool:
        return self._last is not None

    @property
    def state(self) -> ClockState | None:
        if self._last is None:
            return None
        sample, time = self._last
        return ClockState(sample - self.lost, self.lost, time, self.rx_rate_hz)

    def restore(self, state: ClockState) -> None:
        self.lost = state.lost
        self.rx_rate_hz = state.rx_rate_hz
        self.stamp(state.counted, state.time)

    def stamp(self, counted: int, time: RadioTime) -> int:
        """Take the tag on sample `counted`. Returns how many samples were lost just before it."""
        lost = 0
        if self._last:
            measure = self._whole_pulses_lost if self._form.aligned else self._samples_lost
            lost = measure(self._last, _Stamp(counted + self.lost, time))
        self.lost += lost
        self._last = _Stamp(counted + self.lost, time)
        self._set_start_time(self._last)
        return lost

    def _sampling(self) -> tuple[float, float]:
        """The sample rate, and the samples from one pulse to the next, kept or not."""
        form = self._form
        continuous_hz = form.cells * form.prf_hz
        rate_hz = form.sample_rate_hz or self.rx_rate_hz or continuous_hz
        for each_hz in (rate_hz, rate_hz * self._item_samples):  # a tag may give items a second
            if math.isclose(each_hz, continuous_hz, rel_tol=min(PRF_ROUNDING, 0.5 / form.cells)):
                return each_hz, form.cells
        return rate_hz, rate_hz / form.prf_hz

    def _whole_pulses_lost(self, last: _Stamp, now: _Stamp) -> int:
        form = self._form
        counted_s = (now.sample - last.sample) / form.cells / form.prf_hz
        lost_s = now.time.since_s(last.time) - counted_s
        return round(lost_s * form.prf_hz) * form.cells if 0 < lost_s < MAX_LOSS_S else 0

    def _samples_lost(self, last: _Stamp, now: _Stamp) -> int:
        cells = self._form.cells
        rate_hz, interval = self._sampling()
        elapsed_s = now.time.since_s(last.time)
        last_pulse, last_cell = divmod(last.sample, cells)
        since_pulse = last_cell + elapsed_s * rate_hz
        pulses = math.floor((since_pulse + 0.5) / interval)
        cell = since_pulse - pulses * interval
        lost = (last_pulse + pulses) * cells + round(cell) - now.sample
        if interval < cells:
            cause = f"{rate_hz:g} samples a second are too few for --cells and --prf"
        elif lost < 0 or lost > MAX_LOSS_S * self._form.prf_hz * cells:
            cause = "the radio's clock was set, or --cells or --prf is wrong"
        elif round(cell) >= cells or abs(cell - round(cell)) > TOLERANCE_SAMPLES:
            cause = (
                f"at {rate_hz:g} samples a second it falls on none of the {cells} cells. Either a"
                " range gate in the flowgraph has slipped, or the samples reach the sink at"
                " another rate: give that as --sample-rate"
            )
        elif lost % self._item_samples:
            cause = (
                "samples were lost somewhere within a vector. Connect the sink before Stream to"
                " Vector, with a vector length of 1"
            )
        else:
            return lost
        raise InputError(
            f"the raw feed cannot be realigned at its rx_time tag in pulse {now.sample // cells},"
            f" {elapsed_s:g} s after the one before: {cause}. {VOUCH}"
        )

    def _set_start_time(self, stamp: _Stamp) -> None:
        if stamp.time.whole_s not in UTC_SECONDS:
            return
        pulse, cell = divmod(stamp.sample, self._form.cells)
        since_start_s = pulse / self._form.prf_hz + cell / self._sampling()[0]
        start_s = stamp.time.whole_s + (stamp.time.fraction_s - since_start_s)
        if int(start_s) in UTC_SECONDS:
            start = datetime.fromtimestamp(start_s, UTC)
            if self.start_time is None or abs(start - self.start_time) > TIME_STEP:
                self.start_time = start
