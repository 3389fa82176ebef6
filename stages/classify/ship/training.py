"""From a labelled folder to a deployed model: train, export, and set the threshold."""

import hashlib
import shutil
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray

from ....pipeline.errors import InputError, RunError
from ....pipeline.files import replacing
from ..archive import session_of
from ..epochs import Advance, Indices, best_device, progress_folder, weights_of
from .backbones import load_backbone
from .dataset import MAX_TRAINING_BYTES, Folder, Survey, folds_of
from .export import heads_to_onnx, trunk_to_onnx
from .fitting import Fitter
from .images import SYMMETRIES, Pixels, prepare, turned
from .model import Card, ShipModel, trace
from .network import Base, Heads, Trunk
from .scores import SCORES, Described, Floats, fit_references, fused, layout_of, score_of
from .settings import ShipSettings

Rows = NDArray[np.bool_]
CALIBRATION_IMAGES = 128
CHUNK = 512
# Mirrored and turned copies of the images are described only while there are fewer than this.
MAX_VIEWS = 40_000


class Training:
    """Work in progress is kept in the cache, so the same call takes up where it was interrupted.

    Everything after the trunk is fitted on the exported trunk's own outputs, so the threshold
    holds for the model as it is deployed.
    """

    def __init__(
        self,
        folder: Folder,
        found: Survey,
        settings: ShipSettings,
        advance: Advance = lambda share: None,
    ) -> None:
        self._settings = settings
        self._advance = advance
        self._origin = found.origin
        self._folds = folds_of(folder, settings.folds)
        self._names, self._classes = np.unique(folder.labels, return_inverse=True)
        torch.manual_seed(settings.seed)
        backbone = load_backbone(settings.backbone, settings.width, 3 if found.colour else 1)
        shape = found.shape(settings, backbone.step)
        self._shape = shape
        if (needed := len(folder.names) * np.prod(shape)) > MAX_TRAINING_BYTES:
            raise InputError(
                f"{len(folder.names):,} images of {shape.width} x {shape.height} take"
                f" {needed / 1e9:.1f} GB, and the limit is {MAX_TRAINING_BYTES / 1e9:g}:"
                " use fewer, or a smaller `side`"
            )
        self._pixels = np.stack([prepare(each, shape, settings.gamma) for each in folder.images()])
        self._trunk = Trunk(backbone, shape, settings)
        self._device = best_device()
        self._members = torch.eye(len(self._names), device=self._device)[self._classes]
        self._base: Base | None = None
        self._digest = hashlib.sha256(msgspec.json.encode(settings))
        for array in (self._pixels, self._classes, self._folds, *weights_of(backbone).values()):
            self._digest.update(np.ascontiguousarray(array).data)
        self._folder = progress_folder(self._digest.digest())

    def train(self) -> ShipModel:
        settings = self._settings
        if not settings.frozen:
            self._base = self._new_base()
            rows = self._folds != 0
            fitter = self._fitter(settings, self._members[rows], "trunk", 0.9)
            fitter.whole(self._trunk, self._base, self._pixels[rows])
        return self.finish(settings)

    def finish(self, settings: ShipSettings) -> ShipModel:
        """Everything after the trunk's training. Call it again to try other settings for that."""
        sample = np.random.default_rng(0).permutation(len(self._pixels))[:CALIBRATION_IMAGES]
        if not all(each.isfinite().all() for each in self._trunk.parameters()):
            shutil.rmtree(self._folder, ignore_errors=True)
            raise RunError("training diverged: lower `learning_rate` or `separability`")
        trunk = trunk_to_onnx(self._trunk, self._pixels[sample], settings.int8)
        features, layout = map(np.concatenate, zip(*self._described(trunk), strict=True))
        views = len(features) // len(self._pixels)
        images = len(self._pixels)
        classes, folds = np.tile(self._classes, views), np.tile(self._folds, views)

        def seen_by(heads: Heads, rows: Rows) -> Described:
            with torch.no_grad():
                logits = heads(torch.from_numpy(features[rows]).to(self._device))
            return Described(features[rows], layout[rows], *(each.cpu().numpy() for each in logits))

        # A trained backbone has seen every fold but the first. A frozen one has seen none.
        tried = np.unique(folds).tolist() if settings.frozen else [0]
        work = (0.4 if settings.frozen else 0.02) / (len(tried) + 1)
        held_out: dict[str, list[NDArray[Any]]] = {}
        for fold in tried:
            rows = folds != fold
            held = (folds == fold) & (np.arange(len(folds)) < images)
            heads = self._heads(settings, features[rows], classes[rows], f"fold{fold}", work)
            references = fit_references(seen_by(heads, rows), classes[rows])
            seen = seen_by(heads, held)
            found = {name: score_of(name, seen, references, settings.meta_share) for name in SCORES}
            found["right"] = fused(seen, settings.meta_share).argmax(1) == classes[held]
            for name, values in found.items():
                held_out.setdefault(f"held_out/{name}", []).append(values)
        heads = self._heads(settings, features, classes, "all", work)
        arrays = fit_references(seen_by(heads, folds >= 0), classes)
        arrays |= {name: np.concatenate(parts) for name, parts in held_out.items()}
        card = Card(
            classes=tuple(self._names.tolist()),
            origin=self._origin,
            shape=self._shape,
            architecture=self._trunk.backbone.architecture(),
            settings=settings,
        )
        networks = {"trunk": trunk, "heads": heads_to_onnx(heads, features.shape[1])}
        shutil.rmtree(self._folder, ignore_errors=True)
        return ShipModel(card, arrays, networks)

    def _new_base(self) -> Base:
        torch.manual_seed(self._settings.seed)
        return Base(self._trunk.backbone.size, len(self._names), self._settings.frozen)

    def _fitter(
        self, settings: ShipSettings, members: torch.Tensor, name: str, work: float
    ) -> Fitter:
        kept = (
            self._folder / f"{name}-{hashlib.sha256(repr(settings).encode()).hexdigest()[:8]}.npz"
        )
        return Fitter(settings, members, kept, lambda share: self._advance(work * share))

    def _described(self, trunk: bytes) -> Iterator[tuple[Floats, Floats]]:
        """The feature and layout of every image, and then of each mirrored or turned set."""
        session = session_of(trunk, torch.get_num_threads())
        count = len(self._pixels)
        symmetries = SYMMETRIES[self._settings.view][: max(MAX_VIEWS // count, 1)]
        chunks: list[Pixels] = [
            turned(self._pixels[at : at + CHUNK], symmetry)
            for symmetry in symmetries
            for at in range(0, count, CHUNK)
        ]
        name = hashlib.sha256(trunk).hexdigest()[:8]
        for index, chunk in enumerate(chunks):
            if not (path := self._folder / f"described-{name}-{index}.npz").exists():
                traced = trace(session, chunk)
                layout = layout_of(traced.layers).astype(np.float16)
                with replacing(path) as file:
                    np.savez(file, features=traced.features, layout=layout)
            with np.load(path) as arrays:
                yield arrays["features"], arrays["layout"]
            self._advance((0.6 if self._settings.frozen else 0.08) / len(chunks))

    def _heads(
        self, settings: ShipSettings, values: Floats, classes: Indices, name: str, work: float
    ) -> Heads:
        features = torch.from_numpy(values).to(self._device)
        members = torch.eye(len(self._names), device=self._device)[classes]
        base = (self._base or self._new_base()).to(self._device)
        if settings.frozen:
            self._fitter(settings, members, f"base-{name}", work / 2).base(base, features)
            work /= 2
        with torch.no_grad():
            features = base.neck(features)
        torch.manual_seed(settings.seed)
        return Heads(base, self._fitter(settings, members, f"meta-{name}", work).meta(features))
