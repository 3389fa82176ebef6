"""Which classifier runs on the tracks."""

from ...pipeline.config import Section


class ClassifySettings(Section, frozen=True):
    # A file from `seastare hrrp train`, or "simulator" for the bundled one.
    hrrp_model: str | None = None
    # A folder for each track's range profiles.
    save_looks: str | None = None

    @property
    def enabled(self) -> bool:
        return bool(self.hrrp_model or self.save_looks)
