"""One tone that the receiver adds to every cell: an offset, a line of mains hum, or a spur."""

from collections import deque

import numpy as np

from .frames import TINY, Complexes, median, power, quantile

# Each cell's amplitude is the mean of up to SPANS spans of SPAN_FRAMES frames.
SPAN_FRAMES = 4
SPANS = 24
# A tone that has nothing to remove for this many frames is given up.
TRIAL_FRAMES = 32
# A cell this far outside the others' spread, in power, holds an echo at the tone's frequency.
OUTLIER = 12.0
# Cells may differ by this share of the tone's power, or this multiple of the sea's, and no more.
# Anything greater is land.
MAX_SPREAD_OF_TONE = 0.25
MAX_SPREAD_OF_SEA = 3.0
# A spread under this share of the sea and noise is faint.
FAINT_SPREAD = 0.03
# The gain has lost the tone once it is this far from one.
MAX_GAIN = 4.0
# The share of a frame's error that the gain takes up, for a faint tone and a strong one.
GAIN_STEPS = (0.1, 0.8)


class Tone:
    """Cell c holds `gain` x `pattern[c]` x exp(2 pi j `frequency_hz` t).

    The pattern is a slow mean, and is zero until the tone is proven. The gain is common to the
    cells, so it is known well enough to follow the mains' wander from frame to frame.
    """

    def __init__(self, frequency_hz: float, cells: int, prf_hz: float, frame: int) -> None:
        self.frequency_hz = frequency_hz
        self._prf_hz = prf_hz
        self._frame = frame
        self._cycles = 0.0
        self._gain = 1 + 0j
        self._pattern: Complexes = np.zeros(cells, complex)
        self._spans: deque[Complexes] = deque(maxlen=SPANS)
        self._span_sum = np.zeros(cells, complex)
        self._span_weight = 0.0
        self._frames = 0
        self._idle_frames = 0
        self.removed_frames = 0

    @property
    def proven(self) -> bool:
        return bool(self._pattern.any())

    @property
    def lost(self) -> bool:
        return self._idle_frames > TRIAL_FRAMES or not 1 / MAX_GAIN < abs(self._gain) < MAX_GAIN

    @property
    def amplitudes(self) -> Complexes:
        """What to remove from each cell in the coming frame."""
        return self._gain * self._pattern

    def phasors(self) -> Complexes:
        """For each pulse of the coming frame."""
        cycles = self._cycles + np.arange(self._frame) * self.frequency_hz / self._prf_hz
        return np.exp(2j * np.pi * cycles)

    def extend_trial(self) -> None:
        self._idle_frames = 0

    def learn(self, left: Complexes, sea_power: float) -> None:
        """`left` is each cell's amplitude at this tone in the last frame, after the removal."""
        self._span_sum += (left + self.amplitudes) * self._gain.conjugate()
        self._span_weight += abs(self._gain) ** 2
        self._cycles = (self._cycles + self._frame * self.frequency_hz / self._prf_hz) % 1
        if self.proven:
            self._follow(left)
        if self._frames % SPAN_FRAMES == 0:
            self._spans.append(np.divide(self._span_sum, self._span_weight))
            self._span_sum = np.zeros_like(self._span_sum)
            self._span_weight = 0.0
            sea_power /= abs(self._gain) ** 2 + TINY
            self._pattern = receiver_pattern(np.array(self._spans), sea_power, self.proven)
        self._frames += 1
        self._idle_frames = 0 if self.proven else self._idle_frames + 1
        self.removed_frames = self.removed_frames + 1 if self.proven else 0

    def _follow(self, left: Complexes) -> None:
        """An alpha-beta filter on the gain and the frequency, quicker for a stronger tone."""
        pattern = self._pattern
        # A cell with a target or a spike gets little weight.
        weights = 1 / (power(left) + median(power(left)) + TINY)
        error = complex((weights * left * pattern.conj()).sum() / (weights * power(pattern)).sum())
        noise = median(power(left - error * pattern)) + TINY
        snr = power(self.amplitudes).sum() / noise
        alpha = float(np.clip(0.12 * snr**0.25, *GAIN_STEPS))
        if self.frequency_hz:
            beta = alpha**2 / (2 - alpha)
            radians = np.clip((error / self._gain).imag, -1, 1)
            cycles_a_frame = float(beta * radians / (2 * np.pi))
            self.frequency_hz += cycles_a_frame * self._prf_hz / self._frame
            # The error was that of the frame's middle, which is half a frame ago.
            self._cycles += cycles_a_frame / 2
        self._gain += alpha * error


def receiver_pattern(spans: Complexes, sea_power: float, proven: bool) -> Complexes:
    """The receiver's part of each cell's amplitude, from measurements (spans, cells).

    That is the median over the cells. Where the cells truly differ, each also gets its own
    difference, unless that is so far out of line that it must be an echo.
    """
    count, cells = spans.shape
    mean = spans.mean(0)
    common = complex(median(mean.real), median(mean.imag))
    distance = power(mean - common)
    # From the lower quartile first, since land may fill more than half of the swath.
    spread = float(quantile(distance, 0.25)) / -np.log(0.75)
    spread = float(median(distance[distance <= 2 * OUTLIER * spread])) / np.log(2)
    alike = distance <= OUTLIER * spread
    # It takes less to keep a tone than to prove one. Few cells give a rough spread, so need more.
    doubt = 0.25 if proven else 1.0

    if count > 1 and spread < max(
        MAX_SPREAD_OF_TONE * abs(common) ** 2, MAX_SPREAD_OF_SEA * sea_power
    ):
        noise = power(spans - mean).sum(0) / (count * (count - 1))
        # A calm sea stays the same for a span or two, and so needs a wide margin. It is not faint.
        margin = 3 + doubt * (2 + 40 / (count - 1))
        if count > 2 and spread < FAINT_SPREAD * sea_power:
            margin = min(margin, 2 + doubt * 30 / cells)
        by_chance = float(median(noise)) * margin
        if spread > by_chance:
            return common + np.where(alike, (mean - common) * spread / (spread + noise), 0)
    if abs(common) ** 2 * cells > doubt * (25 + 400 / cells * (1 + 8 / count**2)) * spread:
        return np.full(cells, common)
    return np.zeros(cells, complex)
