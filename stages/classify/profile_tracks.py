"""Looks at each track, fused over its life, and kept for labelling."""

import math
from collections import deque
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ...pipeline.files import replacing
from ..features.range_profile import CUT_CELLS
from ..records.results import Classification, TrackReport
from ..records.stream import Stream
from .archive import UNKNOWN
from .fused.evidence import Opinion
from .fused.motion import motion_of
from .fusion import Fusion, Histories
from .hrrp.model import Card, Classifier
from .settings import MAX_SPACING_M, SAVED_LOOKS, SPACING_TOLERANCE

SAVED_CELLS = 256


def unusable_for_profiles(card: Card, stream: Stream) -> str | None:
    """Why the stream cannot be classified. A model for other cells is refused outright."""
    spacing_m = stream.cell_spacing_m
    wanted_m = card.cell_spacing_m
    if spacing_m is None:
        raise InputError("--hrrp-model needs the cell spacing: give --cell-spacing-m")
    if wanted_m and abs(spacing_m / wanted_m - 1) <= SPACING_TOLERANCE:
        if card.cells > CUT_CELLS:
            raise InputError(
                f"the model's profiles have {card.cells} cells; a run cuts at most {CUT_CELLS}"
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


def _middle(profiles: NDArray[np.float32], cells: int) -> NDArray[np.float32]:
    return profiles[..., (CUT_CELLS - cells) // 2 :][..., :cells]


class _History:
    def __init__(self, independent_looks: float) -> None:
        self.fusion = Fusion(independent_looks)
        self.saved: deque[tuple[float, NDArray[np.float32]]] = deque(maxlen=SAVED_LOOKS)


class ProfileClassifier:
    """Looks go to files named `saved`-track-N.npz."""

    def __init__(self, model: Classifier | None, stream: Stream, saved: Path | None) -> None:
        self._model = model
        self._spacing_m = stream.cell_spacing_m
        self.saved = saved
        independent_looks = model.card.independent_looks if model else 1
        self.histories = Histories(lambda: _History(independent_looks), self._save)

    def take(
        self, tracks: list[TrackReport], profiles: NDArray[np.float32] | None
    ) -> list[Opinion]:
        """`profiles` has a row for each confirmed report in `tracks`; the others have ended."""
        self.histories.follow(tracks)
        confirmed = [track for track in tracks if track.state == "confirmed"]
        opinions = []
        for track, profile in zip(confirmed, () if profiles is None else profiles, strict=True):
            if np.isnan(profile).all():  # the beam is on another bearing
                continue
            history = self.histories.by_track[track.track]
            if self.saved:
                history.saved.append((track.time_s, _middle(profile, SAVED_CELLS).copy()))
            if self._model:
                opinions.append(_classify(self._model, history.fusion, track, profile))
        return opinions

    def finish(self) -> None:
        self.histories.close_before(math.inf)

    def _save(self, track: int, history: _History) -> None:
        if history.saved and self.saved:
            time_s, profiles = zip(*history.saved, strict=True)
            spacing_m = self._spacing_m or np.nan
            with replacing(self.saved.with_name(f"{self.saved.name}-track-{track}.npz")) as file:
                np.savez(file, profiles=np.array(profiles), time_s=time_s, cell_spacing_m=spacing_m)


def _classify(
    model: Classifier, fusion: Fusion, track: TrackReport, profile: NDArray[np.float32]
) -> Opinion:
    """A track is unknown once most of its looks are strange to the model."""
    answer = model(_middle(profile, model.card.cells)[None], motion_of(track).belief)
    probability = fusion.add(answer.probability[0], score=0.0 if answer.strange[0] else 1.0)
    chosen = int(model.decide(probability))
    familiar = round(fusion.score, 9) >= 0.5
    known = familiar and not model.cannot_tell(probability)
    line = Classification(
        track=track.track,
        time_s=track.time_s,
        classifier="hrrp",
        label=model.card.classes[chosen] if known else UNKNOWN,
        confidence=round(float(probability[chosen]), 4) if known else 0.0,
        looks=fusion.looks,
        trained_on=model.card.trained_on,
        utc=track.utc,
        doubt=None if known else "ambiguous" if familiar else "unfamiliar",
    )
    return Opinion(line, model.card.classes, probability, familiar, model.card.costs)
