"""Looks at each track, fused over its life, and kept for labelling."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ...pipeline.files import replacing
from ..features.range_profile import CUT_CELLS
from ..records.stream import Stream
from .archive import UNKNOWN
from .chip_tracks import unusable_for_chips
from .hrrp.model import Classifier, load_classifier
from .settings import MAX_SPACING_M, SAVED_LOOKS, SPACING_TOLERANCE, ClassifySettings
from .ship.model import load_ship_model

Record = dict[str, Any]
# Looks at one vessel from one aspect share their errors, so they count as at most this many.
INDEPENDENT_LOOKS = 3.0
SAVED_CELLS = 256


def unusable(model: Classifier, stream: Stream) -> str | None:
    """Why the stream cannot be classified. A model for other cells is refused outright."""
    spacing_m, wanted_m = stream.cell_spacing_m, model.card.cell_spacing_m
    if spacing_m is None:
        raise InputError("--hrrp-model needs the cell spacing: give --cell-spacing-m")
    if wanted_m and abs(spacing_m / wanted_m - 1) <= SPACING_TOLERANCE:
        if model.card.cells > CUT_CELLS:
            raise InputError(
                f"the model's profiles have {model.card.cells} cells;"
                f" a run cuts at most {CUT_CELLS}"
            )
        return None
    if spacing_m > MAX_SPACING_M:
        return f"Tracks are not classified: cells of {spacing_m:g} m are too coarse for profiles."
    found = (
        f"cells of {wanted_m:g} m"
        if wanted_m
        else "cells of unknown spacing (train with --cell-spacing-m)"
    )
    raise InputError(f"the range-profile model is for {found}, and this stream has {spacing_m:g} m")


def check_models(settings: ClassifySettings, stream: Stream) -> None:
    """Refuse a misfit model, or a folder that cannot be made, before any process starts."""
    if settings.hrrp_model:
        unusable(load_classifier(settings.hrrp_model), stream)
    if settings.ship_model:
        unusable_for_chips(load_ship_model(settings.ship_model), settings, stream)
    if settings.save_looks:
        Path(settings.save_looks).mkdir(parents=True, exist_ok=True)


def _middle(profiles: NDArray[np.float32], cells: int) -> NDArray[np.float32]:
    return profiles[..., (CUT_CELLS - cells) // 2 :][..., :cells]


@dataclass
class _History:
    log_probability: Any = 0.0
    looks: int = 0
    strange: int = 0
    saved: deque[tuple[float, NDArray[np.float32]]] = field(
        default_factory=lambda: deque(maxlen=SAVED_LOOKS)
    )


class TrackClassifier:
    """Looks go to files named `saved`-track-N.npz."""

    def __init__(
        self,
        model: Classifier | None,
        stream: Stream,
        saved: Path | None,
        say: Callable[[str], object],
    ) -> None:
        if model and (reason := unusable(model, stream)):
            say(reason)
            model = None
        self._model, self._stream, self.saved = model, stream, saved
        self._histories: dict[int, _History] = {}

    def take(self, tracks: list[Record], profiles: NDArray[np.float32] | None) -> list[Record]:
        """`profiles` has a row for each confirmed line in `tracks`; the others have ended."""
        records, rows = [], iter(() if profiles is None else profiles)
        for track in tracks:
            if track["state"] == "ended":
                self._close(track["track"])
                continue
            history, profile = self._histories.setdefault(track["track"], _History()), next(rows)
            if self.saved:
                history.saved.append((track["time_s"], _middle(profile, SAVED_CELLS).copy()))
            if self._model:
                records.append(
                    {key: track[key] for key in ("track", "time_s")}
                    | self._fuse(self._model, history, profile)
                )
        return records

    def finish(self) -> None:
        for track in list(self._histories):
            self._close(track)

    def _fuse(self, model: Classifier, history: _History, profile: NDArray[np.float32]) -> Record:
        answer = model(_middle(profile, model.card.cells)[None])
        history.looks += 1
        history.strange += int(answer.strange[0])
        history.log_probability += np.log(answer.probability[0] + 1e-6)
        fused = history.log_probability * min(INDEPENDENT_LOOKS / history.looks, 1)
        probability = np.exp(fused - fused.max()) / np.exp(fused - fused.max()).sum()
        chosen, known = int(model.decide(probability)), 2 * history.strange <= history.looks
        return {
            "classifier": "hrrp",
            "label": model.card.classes[chosen] if known else UNKNOWN,
            "confidence": round(float(probability[chosen]), 4) if known else 0.0,
            "looks": history.looks,
            "trained_on": model.card.trained_on,
        }

    def _close(self, track: int) -> None:
        history = self._histories.pop(track, None)
        if history and self.saved:
            time_s, profiles = zip(*history.saved, strict=True)
            with replacing(self.saved.with_name(f"{self.saved.name}-track-{track}.npz")) as file:
                np.savez(
                    file,
                    profiles=np.array(profiles),
                    time_s=time_s,
                    cell_spacing_m=self._stream.cell_spacing_m or np.nan,
                )
