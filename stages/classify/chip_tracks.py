"""Each track's chips: formed from its pulses, fused over its life, and kept for labelling."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ..records.stream import Stream
from .camera import Chip
from .settings import MAX_SPACING_M, SAVED_LOOKS, ClassifySettings, unfit_for_images
from .ship.images import Origin, save_chip, thumbnail
from .ship.isar import form_image
from .ship.model import ShipModel

Record = dict[str, Any]
SHOWN_SIDE, SAVED_SIDE = 256, 1024
# A living track has a line every second. Live, the line that ends one can be dropped.
FORGET_S = 60.0
# After this many chips, the older ones fade, so a track that changes hands is named anew.
REMEMBERED_LOOKS = 30


def _origin_of(stream: Stream) -> Origin:
    return Origin("isar", stream.cell_spacing_m, stream.rf_ghz)


def unusable_for_chips(model: ShipModel, settings: ClassifySettings, stream: Stream) -> str | None:
    """Why the stream's tracks get no ship class. A model for another sensor is refused outright."""
    wanted = model.card.origin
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
    return reason and f"Tracks are not imaged: {reason}."


@dataclass
class _History:
    heard_s: float
    latest: Chip | None = None
    looks: int = 0
    log_probability: Any = 0.0
    score: float = 0.0


class ChipClassifier:
    """Chips go to folders named `saved`-track-N."""

    def __init__(
        self,
        model: ShipModel | None,
        settings: ClassifySettings,
        stream: Stream,
        saved: Path | None,
        say: Callable[[str], object],
    ) -> None:
        if model and (reason := unusable_for_chips(model, settings, stream)):
            say(reason)
        self._model, self._stream, self.saved = model, stream, saved
        self._radar = None if settings.chips else _origin_of(stream)
        self._histories: dict[int, _History] = {}

    def follow(self, tracks: list[Record], arrays: dict[str, NDArray[Any]]) -> Iterator[Chip]:
        """Take one window's lines of tracks. Yields an image for each dwell among `arrays`."""
        for line in tracks:
            track, time_s = line["track"], line["time_s"]
            self._histories.setdefault(track, _History(time_s)).heard_s = time_s
            if line["state"] == "ended":
                del self._histories[track]
            elif (dwell := arrays.get(f"dwell{track}")) is not None:
                yield Chip(
                    track, time_s, "isar", form_image(dwell, self._stream, line["doppler_hz"])
                )
        if tracks:
            since_s = tracks[0]["time_s"] - FORGET_S
            self._histories = {n: h for n, h in self._histories.items() if h.heard_s >= since_s}

    def latest(self, track: int) -> Chip | None:
        """As bytes, at most SHOWN_SIDE a side."""
        history = self._histories.get(track)
        return history and history.latest

    def take(self, chip: Chip) -> Record | None:
        """The track's class from its chips so far: their mean score and log-probabilities."""
        history, model = self._histories[chip.track], self._model
        history.latest = chip._replace(image=thumbnail(chip.image, SHOWN_SIDE))
        history.looks += 1
        if self.saved and history.looks <= SAVED_LOOKS:
            folder = self.saved.with_name(f"{self.saved.name}-track-{chip.track}")
            image = thumbnail(chip.image, SAVED_SIDE)
            save_chip(folder / f"{chip.time_s:011.3f}.png", image, self._radar or Origin(chip.kind))
        if not model:
            return None
        (probability, score), share = (
            model.look(chip.image),
            1 / min(history.looks, REMEMBERED_LOOKS),
        )
        history.log_probability += share * (np.log(probability + 1e-6) - history.log_probability)
        history.score += share * (score - history.score)
        verdict = model.verdict(np.exp(history.log_probability), history.score)
        return {
            "track": chip.track,
            "time_s": chip.time_s,
            "classifier": "ship",
            "label": verdict.label,
            "confidence": round(verdict.confidence, 4),
            "looks": history.looks,
            "trained_on": model.card.trained_on,
        }
