"""From a labelled folder to a deployed model: train, export, and set the threshold."""

import hashlib
import shutil
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ....pipeline.errors import InputError, RunError
from ....pipeline.files import replacing
from ....pipeline.wire import Arrays
from ..archive import session_of
from ..calibration import fit_sharpness
from ..epochs import Advance, Indices, best_device, identity_of, progress_folder, weights_of
from .aspects import fit_aspects
from .augment import SHIFTS, shifted
from .backbones import load_backbone
from .dataset import MAX_TRAINING_BYTES, Folder, Survey, folds_of
from .export import heads_to_onnx, trunk_to_onnx
from .fitting import Fitter
from .images import SYMMETRIES, Pixels, prepare, turned
from .measures.chip import amplitudes_of
from .measures.head import MAX_CHIPS, choose_network_share, fit_measured, pooled
from .model import Card, ShipModel, trace
from .network import Base, Heads, Trunk
from .scores import SCORES, Described, Floats, fit_references, fused, layout_of, logits_of, score_of
from .settings import ShipSettings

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
        self._images = folder
        self._origin = found.origin
        self._aspects_deg = found.aspects_deg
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
        given = self._pixels, self._classes, self._folds, *weights_of(backbone).values()
        self._folder = progress_folder(identity_of(settings, *given))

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
        symmetries = SYMMETRIES[settings.view][: max(MAX_VIEWS // len(self._pixels), 1)]
        features, layout = self._described(
            trunk, [turned(self._pixels, each) for each in symmetries]
        )
        views = len(symmetries)
        classes, folds = np.tile(self._classes, views), np.tile(self._folds, views)

        # A trained backbone has seen every fold but the first. A frozen one has seen none.
        tried = np.unique(folds).tolist() if settings.frozen else [0]
        work = (0.4 if settings.frozen else 0.02) / (len(tried) + 1)
        rows, logits = [], []
        scores: dict[str, list[NDArray[Any]]] = {name: [] for name in SCORES}
        for fold in tried:
            kept = folds != fold
            held = np.flatnonzero(self._folds == fold)
            heads = self._heads(settings, features[kept], classes[kept], f"fold{fold}", work)
            references = fit_references(
                self._seen_by(heads, features[kept], layout[kept]), classes[kept]
            )
            ways = [self._seen_by(heads, features[held], layout[held])]
            for shift in SHIFTS if settings.shifted else ():
                traced = trace(session_of(trunk), shifted(self._pixels[held], shift))
                ways.append(self._seen_by(heads, traced.features, layout_of(traced.layers)))
            for name in SCORES:
                found = [score_of(name, way, references, settings.meta_share) for way in ways]
                scores[name].append(np.array(found))
            rows.append(held)
            logits.append(logits_of(fused(ways[0], settings.meta_share)))
        heads = self._heads(settings, features, classes, "all", work)
        arrays = fit_references(self._seen_by(heads, features, layout), classes)
        arrays |= fit_aspects(features[: len(self._classes)], self._classes, self._aspects_deg)
        arrays |= self._calibrated(settings, np.concatenate(rows), np.concatenate(logits))
        for name, parts in scores.items():
            arrays[f"shifted/{name}"] = np.hstack(parts)
            arrays[f"held_out/{name}"] = arrays[f"shifted/{name}"][0]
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

    def _seen_by(self, heads: Heads, features: Floats, layout: Floats) -> Described:
        with torch.no_grad():
            base, meta = heads(torch.from_numpy(features).to(self._device))
        return Described(features, layout, base.cpu().numpy(), meta.cpu().numpy())

    def _calibrated(self, settings: ShipSettings, held: Indices, logits: NDArray[Any]) -> Arrays:
        """From the network's `logits` for the `held` images. The measures join it if they help."""
        classes = self._classes[held]
        sharpness = fit_sharpness(logits, classes)[0]
        logits = sharpness * logits
        arrays = {"sharpness": np.asarray(sharpness), "held_out/class": classes}
        if settings.measures and len(self._classes) <= MAX_CHIPS:
            head, measured = fit_measured(self._amplitudes, self._classes, self._folds)
            if (share := choose_network_share(logits, measured[held], classes)) < 1:
                arrays |= head.as_arrays() | {"network_share": np.asarray(share)}
                logits = pooled(logits, measured[held], share)
        return arrays | {"held_out/right": logits.argmax(1) == classes}

    def _amplitudes(self, index: int) -> NDArray[np.float64]:
        return amplitudes_of(self._images.read(index)[0], self._origin.kind == "isar")

    def _described(self, trunk: bytes, views: list[Pixels]) -> tuple[Floats, Floats]:
        """The feature and layout of every image, in one view after another."""
        session = session_of(trunk, torch.get_num_threads())
        chunks = [view[at : at + CHUNK] for view in views for at in range(0, len(view), CHUNK)]
        name = hashlib.sha256(trunk).hexdigest()[:8]
        features, layouts = [], []
        for index, chunk in enumerate(chunks):
            if not (path := self._folder / f"described-{name}-{index}.npz").exists():
                traced = trace(session, chunk)
                layout = layout_of(traced.layers).astype(np.float16)
                with replacing(path) as file:
                    np.savez(file, features=traced.features, layout=layout)
            with np.load(path) as arrays:
                features.append(arrays["features"])
                layouts.append(arrays["layout"])
            self._advance((0.6 if self._settings.frozen else 0.08) / len(chunks))
        return np.concatenate(features), np.concatenate(layouts)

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
