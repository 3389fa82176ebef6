"""Each track's chips: formed from its pulses, fused over its life, and kept for labelling."""

from collections.abc import Iterator
from pathlib import Path

from ...pipeline.errors import InputError
from ...pipeline.wire import Arrays
from ..records.results import Classification, TrackReport
from ..records.stream import Stream
from .archive import UNKNOWN
from .camera import Chip
from .fused.evidence import Opinion
from .fused.motion import motion_of
from .fusion import Fusion, Histories
from .settings import MAX_SPACING_M, SAVED_LOOKS, ClassifySettings, unfit_for_images
from .ship.images import Origin, save_chip, thumbnail
from .ship.isar import form_image
from .ship.model import Card, ShipModel

SHOWN_SIDE = 256
# After this many chips, the older ones fade, so a track that changes hands is named anew.
REMEMBERED_LOOKS = 30


def _origin_of(stream: Stream) -> Origin:
    return Origin("isar", stream.cell_spacing_m, stream.rf_ghz)


def unusable_for_chips(card: Card, settings: ClassifySettings, stream: Stream) -> str | None:
    """Why the stream's tracks get no ship class. A model for another sensor is refused outright."""
    wanted = card.origin
    if settings.chips:
        return None
    if wanted.kind != "isar":
        raise InputError(
            f"the ship model is for {wanted.kind} chips, and the radar forms isar ones:"
            " give --chips ENDPOINT, for the system that sends them"
        )
    if stream.cell_spacing_m is None:
        raise InputError("--ship-model needs the cell spacing: give --cell-spacing-m")
    if stream.cell_spacing_m <= MAX_SPACING_M:
        if wanted.rf_ghz and not stream.rf_ghz:
            raise InputError(
                f"the ship model is for a carrier of {wanted.rf_ghz:g} GHz: give --rf-ghz"
            )
        if misfit := wanted.misfit(_origin_of(stream)):
            raise InputError(f"the ship model is for {misfit[0]}, and this stream has {misfit[1]}")
    reason = unfit_for_images(stream)
    return f"Tracks are not imaged: {reason}." if reason else None


class _History:
    def __init__(self) -> None:
        self.fusion = Fusion(remembered=REMEMBERED_LOOKS)
        self.latest: Chip | None = None
        self.chips = 0
        self.report: TrackReport | None = None


class ChipClassifier:
    """Chips go to folders named `saved`-track-N."""

    def __init__(
        self,
        model: ShipModel | None,
        settings: ClassifySettings,
        stream: Stream,
        saved: Path | None,
    ) -> None:
        self._model = model
        self._stream = stream
        self._radar = None if settings.chips else _origin_of(stream)
        self.saved = saved
        self.histories = Histories(_History)

    def follow(self, tracks: list[TrackReport], arrays: Arrays) -> Iterator[Chip]:
        """Take one window's reports. Yields an image for each dwell among `arrays`."""
        self.histories.follow(tracks)
        for track in tracks:
            if history := self.histories.by_track.get(track.track):
                history.report = track
            if (dwell := arrays.get(f"dwell{track.track}")) is not None:
                image = form_image(dwell, self._stream, track.doppler_hz)
                yield Chip(track.track, track.time_s, "isar", image, track.utc)

    def latest(self, track: int) -> Chip | None:
        """As bytes, at most SHOWN_SIDE a side."""
        history = self.histories.by_track.get(track)
        return history.latest if history else None

    def take(self, chip: Chip) -> Opinion | None:
        """The track's class from its chips so far."""
        if (history := self.histories.by_track.get(chip.track)) is None:
            return None
        history.latest = chip._replace(image=thumbnail(chip.image, SHOWN_SIDE))
        history.chips += 1
        if self.saved and history.chips <= SAVED_LOOKS:
            folder = self.saved.with_name(f"{self.saved.name}-track-{chip.track}")
            origin = self._radar or Origin(chip.kind)
            save_chip(folder / f"{chip.time_s:011.3f}.png", chip.image, origin)
        if not (model := self._model):
            return None
        # Another sensor's chips are taken from somewhere else, and so at another aspect.
        belief = motion_of(history.report).belief if self._radar and history.report else None
        probability = history.fusion.add(*model.look(chip.image, belief))
        named = model.identify(probability, history.fusion.score)
        familiar = named.label != UNKNOWN
        line = Classification(
            track=chip.track,
            time_s=chip.time_s,
            classifier="ship",
            label=named.label,
            confidence=round(named.confidence, 4),
            looks=history.chips,
            trained_on=model.card.trained_on,
            utc=chip.utc,
            doubt=None if familiar else "unfamiliar",
        )
        return Opinion(line, model.card.classes, probability, familiar, is_isar=chip.kind == "isar")
