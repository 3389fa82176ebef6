"""Opening a run's AIS. A run with no source does not pay for importing the decoder."""

from typing import TYPE_CHECKING

from .feed import AisFeed
from .log import AisLog
from .settings import AisSettings

if TYPE_CHECKING:
    from .identifier import Identifier


def identifier_for(settings: AisSettings, feed: AisFeed | None) -> "Identifier | None":
    """Only a stage opens a `feed`. A detector in any other process can use a log alone."""
    source = AisLog(settings.log) if settings.log else feed
    if source is None:
        return None
    from .identifier import Identifier

    return Identifier(settings, source)
