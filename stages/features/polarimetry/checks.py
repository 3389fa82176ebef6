"""Signs of a sick signal in one window of several channels."""

import numpy as np
from numpy.typing import NDArray

from ...records.stream import Samples
from ..signal_checks import CLIPPED, COHERENCE, CONSTANT, SignalChecks, check_signal

# A channel is taken as constant if it is the same at one pulse in so many.
CHANGE_PULSES = 16


def check_channels(window: Samples, own: slice, probes: NDArray[np.int64]) -> SignalChecks:
    """As `check_signal`, of a window (channels, pulses, columns).

    A cell clips if any channel does, and is constant only if all are. Each probe is that of the
    channel that shows most of the sea, so that a dead or disconnected one raises no false alarm.
    """
    each = [check_signal(channel, own, probes) for channel in window]
    flags = np.stack([checks.flags for checks in each])
    rows = np.stack([checks.probes for checks in each])
    changes = (window[:, ::CHANGE_PULSES, probes] != window[:, :1, probes]).any(1)
    coherence = np.where(changes, np.nan_to_num(rows[..., COHERENCE], nan=-1), -1)
    return SignalChecks(
        (np.bitwise_or.reduce(flags) & CLIPPED) | (np.bitwise_and.reduce(flags) & CONSTANT),
        rows[coherence.argmax(0), np.arange(len(probes))],
    )
