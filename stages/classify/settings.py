"""Which classifier runs on the tracks."""

from typing import Literal

from ...pipeline.config import Section
from ..features.pulse_history import dwell_pulses
from ..records.stream import Stream

# Which simulated vessels to draw. `plain` is the scenarios' one design of each class.
Hulls = Literal["plain", "varied", "unseen"]
# In coarser cells than this a boat is a single point.
MAX_SPACING_M = 5.0
SPACING_TOLERANCE = 0.05
# Of each track, for labelling.
SAVED_LOOKS = 600
# Detect holds a dwell of the whole swath, and sends a few tracks' parts of it at a time.
MAX_IMAGED_PRF_HZ, MAX_DWELL_SAMPLES = 10_000, 1 << 27


class ClassifySettings(Section, frozen=True):
    # A file from `seastare hrrp train`, or "simulator" for the bundled one.
    hrrp_model: str | None = None
    # A file from `seastare ship train`, or "simulator" for the bundled one.
    ship_model: str | None = None
    # Where a camera or SAR system sends its chips.
    chips: str | None = None
    # A folder for each track's range profiles and chips.
    save_looks: str | None = None

    @property
    def enabled(self) -> bool:
        return bool(self.hrrp_model or self.ship_model or self.chips or self.save_looks)

    @property
    def wants_images(self) -> bool:
        return bool(self.ship_model or self.save_looks) and not self.chips

    def forms_images(self, stream: Stream) -> bool:
        """Whether the pulses themselves must reach the classify stage."""
        return self.wants_images and not unfit_for_images(stream)


def unfit_for_images(stream: Stream) -> str | None:
    """Why no ISAR image is formed from this stream."""
    if stream.cell_spacing_m is None:
        return "the cell spacing is unknown"
    if stream.cell_spacing_m > MAX_SPACING_M:
        return f"cells of {stream.cell_spacing_m:g} m are too coarse"
    if stream.prf_hz > MAX_IMAGED_PRF_HZ:
        return f"the PRF is over {MAX_IMAGED_PRF_HZ:,} Hz"
    if dwell_pulses(stream.prf_hz) * stream.cells > MAX_DWELL_SAMPLES:
        return f"a dwell of every cell would take over {8 * MAX_DWELL_SAMPLES >> 30} GB"
    return None
