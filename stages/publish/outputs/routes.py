"""Everything besides the result files that a run's settings ask for."""

from collections.abc import Callable

from ....pipeline.metrics import Delays
from ...records.results import TrackReport
from ...records.stream import Stream
from ..picture import Picture
from ..settings import OutputSettings
from .outlets import Outlet

Encoder = Callable[[TrackReport, Stream], list[bytes]]


class Outputs:
    """Ports are opened at once, so that a bad address stops the run before it starts."""

    def __init__(self, settings: OutputSettings, picture: Picture, delays: Delays) -> None:
        self._settings = settings
        self._nmea, self._asterix = (
            [*map(Outlet, urls)] for urls in (settings.nmea, settings.asterix)
        )
        self._routes: list[tuple[Encoder, list[Outlet]]] = []
        if self._nmea:
            from .nmea import NmeaEncoder

            self._routes.append((NmeaEncoder(settings), self._nmea))
        if self._asterix:
            from .cat062 import Cat062Encoder

            self._routes.append((Cat062Encoder(settings.sac_sic), self._asterix))
        if settings.metrics:
            from .prometheus import serve_metrics

            serve_metrics(settings.metrics, picture, delays)

    @property
    def lost(self) -> int:
        return sum(outlet.lost for outlet in (*self._nmea, *self._asterix))

    def send_tracks(self, tracks: list[TrackReport], stream: Stream) -> None:
        """`stream` is the header that the tracks were seen under."""
        if lack := self._settings.lack(stream):
            raise ValueError(lack)
        for encode, outlets in self._routes:
            for data in (data for track in tracks for data in encode(track, stream)):
                for outlet in outlets:
                    outlet.send(data)
