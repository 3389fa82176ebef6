"""From every channel's features to one row for each cell: those of the channel that leads."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from ...features.extractor import Features
from ...features.kernels.constants import Constants
from ...features.polarimetry import cross_spectra, extractor, matrices
from ...features.polarimetry.extractor import ChannelValues
from ...features.polarimetry.matrices import CHANNELS, POLARIMETRIC_NAMES
from ...numerics.jit import kernel

Floats = NDArray[np.float32]

EVIDENCE_NAMES = (
    "best_evidence",
    "second_evidence",
    "least_evidence",
    "mean_evidence",
    "agreeing_channels",
    "agreeing_evidence",
    "second_line_apart",
)
# A model for several channels has these columns, after those of the leading channel.
CHANNEL_NAMES = POLARIMETRIC_NAMES + EVIDENCE_NAMES
# A channel that shows none of the sea is probably not connected, so its evidence is this much less.
NOISE_ONLY_PENALTY = 5.0
# Two channels' lines agree if they are within this many bins.
SAME_LINE_BINS = 2.5
# A channel's evidence is taken as no less than this, since the target may just be absent from it.
LEAST_COUNTED = -3.0


def channel_constants() -> Constants:
    """All that the columns CHANNEL_NAMES depend on. A model for several channels records them."""
    return {
        "channel_spectra": (
            cross_spectra.BAND_BINS,
            cross_spectra.LINE_BINS,
            cross_spectra.TAPER_SHARE,
        ),
        "channel_references": (extractor.REFERENCES, extractor.LEAST_REFERENCES),
        "channel_grades": (
            matrices.COPY_SHARE,
            matrices.HEARD_DEVIATIONS,
            matrices.LEAST_HEARD,
            matrices.SURELY_HEARD,
            matrices.FLAT_VARIANCE,
        ),
        "channel_lift": matrices.MOST_LIFT,
        "channel_ranking": (NOISE_ONLY_PENALTY, SAME_LINE_BINS, LEAST_COUNTED),
    }


@kernel
def _rank(evidence: Floats, in_use: Floats, line_bins: Floats) -> tuple[NDArray[np.int64], Floats]:
    """The channel that leads in each cell, and EVIDENCE_NAMES. All three are (cells, channels)."""
    cells, count = evidence.shape
    leads, out = np.zeros(cells, np.int64), np.zeros((cells, len(EVIDENCE_NAMES)), np.float32)
    for cell in range(cells):
        lead, best = 0, -np.inf
        for channel in range(count):
            value = evidence[cell, channel] - NOISE_ONLY_PENALTY * (in_use[cell, channel] == 0)
            if in_use[cell, channel] >= 0 and value > best:
                lead, best = channel, value
        leads[cell] = lead
        out[cell, 0] = total = least = evidence[cell, lead]
        if in_use[cell, lead] < 2:
            continue
        second, second_apart, agreeing, agreeing_evidence = -np.inf, 0.0, 0, 0.0
        for channel in range(count):
            if channel == lead or in_use[cell, channel] < 2:
                continue
            value = evidence[cell, channel]
            apart = abs(line_bins[cell, channel] - line_bins[cell, lead])
            if value > second:
                second, second_apart = value, apart
            total, least = total + value, min(least, value)
            if apart <= SAME_LINE_BINS:
                agreeing += 1
                agreeing_evidence += max(value - LEAST_COUNTED, 0)
        out[cell, 1], out[cell, 2], out[cell, 3] = second, least, total / in_use[cell, lead]
        out[cell, 4], out[cell, 5], out[cell, 6] = agreeing, agreeing_evidence, second_apart
    return leads, out


def leading(
    features: Features, evidence_of: Callable[[Floats], Floats], window_s: float
) -> Features:
    """`features` are a `ChannelExtractor`'s, and `evidence_of` scores any one channel's."""
    single, echo, polarimetric = ChannelValues.of(features.values)
    channels = Features(single, echo)
    in_use = np.where(channels.live, polarimetric[..., CHANNELS], np.float32(-1))
    evidence = evidence_of(single).astype(np.float32, copy=False)
    leads, summary = _rank(evidence, in_use, channels.doppler_hz * np.float32(window_s))
    chosen = np.arange(len(leads)), leads
    return Features(np.hstack([single[chosen], polarimetric[chosen], summary]), echo[chosen])
