"""The UTC of a live feed's pulses."""

from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from ...records.stream import Stream

# A feed that counts on after a longer pause than this, with no jump in its index, had stopped.
PAUSE = timedelta(seconds=5)


class ArrivalClock:
    """For `--start-time now`: a pulse's time follows from when the first one arrived."""

    def __init__(self) -> None:
        self._heard: datetime | None = None
        self._before_pause: Stream | None = None

    def timed(self, stream: Stream, pulse: int) -> Stream:
        """The header for a block that starts at `pulse` and has just come."""
        now = datetime.now(UTC)
        heard, self._heard = self._heard, now
        if (moment := stream.moment(pulse)) is None:
            return stream.timed(pulse, now)
        if heard and now - heard > PAUSE and now - moment > PAUSE:
            self._before_pause = stream
            return stream.timed(pulse, now)
        if self._before_pause and moment - now > PAUSE / 5:
            # The pulses had only been held up on their way, and are now catching up.
            stream = replace(stream, start_time=self._before_pause.start_time)
            self._before_pause = None
        return stream
