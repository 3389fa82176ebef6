"""The radar bands. The kernels are scaled to a band's usual carrier, and each band has a model."""

from typing import NamedTuple

from ..records.stream import LIGHT_MPS, Stream

# The carrier of a stream that does not give its own: that of IPIX, in the middle of marine X band.
ASSUMED_GHZ = 9.39


class Band(NamedTuple):
    """Carriers from `lowest_ghz` up to, but not including, `highest_ghz`."""

    name: str
    lowest_ghz: float
    usual_ghz: float
    highest_ghz: float


BANDS = (
    Band("L", 1.0, 1.3, 2.0),
    Band("S", 2.0, 3.0, 4.2),
    Band("C", 4.2, 5.6, 7.5),
    Band("X", 7.5, ASSUMED_GHZ, 13.0),
    Band("K", 13.0, 22.0, 27.0),
)
# A carrier outside those is a band of its own, this share wide either way.
_OWN_WIDTH = 0.1


def carrier_ghz(stream: Stream) -> float:
    return stream.rf_ghz or ASSUMED_GHZ


def hz_per_mps(rf_ghz: float) -> float:
    """The Doppler shift of an echo that closes at one metre a second."""
    return 2 * rf_ghz * 1e9 / LIGHT_MPS


def band_of(rf_ghz: float) -> Band:
    for band in BANDS:
        if band.lowest_ghz <= rf_ghz < band.highest_ghz:
            return band
    usual_ghz = float(f"{rf_ghz:.2g}")
    lowest_ghz, highest_ghz = usual_ghz * (1 - _OWN_WIDTH), usual_ghz * (1 + _OWN_WIDTH)
    return Band(f"{usual_ghz:g} GHz", lowest_ghz, usual_ghz, highest_ghz)
