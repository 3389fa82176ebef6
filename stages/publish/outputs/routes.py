"""Everything besides the result files that a run's settings ask for."""

from collections.abc import Callable
from typing import Any

from ....pipeline.metrics import Delays
from ...records.stream import Stream
from ..picture import Picture
from ..settings import OutputSettings
from .outlets import Outlet

Encoder = Callable[[dict[str, Any]], list[bytes]]


class Outputs:
    """Ports are opened at once, so that a bad address stops the run before it starts."""

    def __init__(self, settings: OutputSettings, picture: Picture, delays: Delays) -> None:
        self._settings = settings
        self._nmea, self._asterix = (
            [*map(Outlet, urls)] for urls in (settings.nmea, settings.asterix)
        )
        self._routes: list[tuple[Encoder, list[Outlet]]] = []
        if settings.asterix:
            from .cat062 import category

            category()
        if settings.metrics:
            from .prometheus import serve_metrics

            serve_metrics(settings.metrics, picture, delays)

    @property
    def lost(self) -> int:
        return sum(outlet.lost for outlet in (*self._nmea, *self._asterix))

    def start(self, stream: Stream) -> None:
        self._settings.check(stream)
        self._routes = []
        if self._nmea:
            from .nmea import NmeaEncoder

            self._routes.append((NmeaEncoder(stream, self._settings.sentences), self._nmea))
        if self._asterix:
            from .cat062 import Cat062Encoder

            self._routes.append((Cat062Encoder(stream, self._settings.sac_sic), self._asterix))

    def send_tracks(self, tracks: list[dict[str, Any]]) -> None:
        for encode, outlets in self._routes:
            for data in (data for track in tracks for data in encode(track)):
                for outlet in outlets:
                    outlet.send(data)
