"""Refusing a misfit model before any process starts."""

from pathlib import Path

from ..records.stream import Stream
from .archive import read_card
from .chip_tracks import unusable_for_chips
from .hrrp import model as hrrp
from .profile_tracks import unusable_for_profiles
from .settings import ClassifySettings
from .ship import model as ship


def check_models(settings: ClassifySettings, stream: Stream) -> None:
    """Only the models' cards are read. A folder for looks that cannot be made is refused too."""
    if settings.hrrp_model:
        unusable_for_profiles(read_card(settings.hrrp_model, hrrp.FAMILY), stream)
    if settings.ship_model:
        unusable_for_chips(read_card(settings.ship_model, ship.FAMILY), settings, stream)
    if settings.save_looks:
        Path(settings.save_looks).mkdir(parents=True, exist_ok=True)
