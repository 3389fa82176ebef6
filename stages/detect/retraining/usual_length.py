"""The length that most of a run's windows have. A model is for one length, or a span of them."""

from collections import Counter, deque

# Another length becomes the usual one when, among the latest so many windows, it is this many
# times as common.
LATEST_WINDOWS, COMMONER = 96, 3


class UsualLength:
    def __init__(self, pulses: int) -> None:
        self.pulses = pulses
        self._latest: deque[int] = deque(maxlen=LATEST_WINDOWS)

    def add(self, pulses: int) -> bool:
        """Take a window's length. Returns whether the usual one has changed."""
        self._latest.append(pulses)
        if pulses == self.pulses:
            return False
        counts = Counter(self._latest)
        if counts[pulses] < COMMONER * max(counts[self.pulses], 1):
            return False
        self.pulses = pulses
        return True
