"""Which classifier runs on the tracks."""

from ...pipeline.config import Section
from ...pipeline.stream import Stream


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

    def forms_images(self, stream: Stream) -> bool:
        """Whether the pulses themselves must reach the classify stage."""
        fine = (stream.cell_spacing_m or float("inf")) <= 5
        return fine and bool(self.ship_model or self.save_looks) and not self.chips
