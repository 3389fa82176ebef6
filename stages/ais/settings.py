"""Where AIS comes from, and how long a vessel is given to be heard."""

from ...pipeline.config import NonNegative, Section
from ...pipeline.errors import InputError
from ..records.stream import Stream

_OPTIONS = {
    "site": "--site LAT,LON",
    "bearing_deg": "--bearing-deg",
    "first_range_m": "--first-range-m",
    "cell_spacing_m": "--cell-spacing-m",
    "start_time": "--start-time",
}


class AisSettings(Section, frozen=True):
    # udp://HOST:PORT listens, tcp://HOST:PORT connects, and anything else is a log.
    source: str | None = None
    # Class B sends every 30 s under way, and this allows for one lost report.
    moving_wait_s: NonNegative = 65.0
    # A vessel that is moored or at anchor sends every 3 minutes.
    still_wait_s: NonNegative = 190.0

    @property
    def log(self) -> str | None:
        """The source, if it is a file."""
        return None if "://" in (self.source or "") else self.source

    def check(self, stream: Stream) -> None:
        if self.source and (lack := lack_of(stream)):
            raise InputError(lack)


def lack_of(stream: Stream) -> str | None:
    """What is needed to place a track among the vessels, and the stream does not say."""
    unknown = [name for name in _OPTIONS if getattr(stream, name) is None]
    if not unknown:
        return None
    options = " and ".join(_OPTIONS[name] for name in unknown)
    return f"AIS needs {' and '.join(unknown)}, which the source does not say: give {options}"
