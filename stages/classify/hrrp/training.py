"""From labelled profiles to a classifier: train, or prune and fine-tune; then calibrate."""

import copy
import shutil
from pathlib import Path

import numpy as np
import torch
from scipy.special import softmax

from ....pipeline.errors import InputError
from ....pipeline.files import replacing
from ....pipeline.wire import Arrays
from ..epochs import (
    Advance,
    Indices,
    best_device,
    identity_of,
    load_weights,
    progress_folder,
    weights_of,
)
from .aspects import BAND_STARTS_DEG, band_of
from .calibration import fit_independent_looks, fit_limits, fit_probabilities, fit_shape
from .colony import Channels, search
from .costs import Matrix, class_weights
from .dataset import Profiles, split
from .fitting import Examples, Fitter, logits_of
from .model import Card, Classifier
from .network import Network, to_onnx
from .profiles import Floats, prepare
from .settings import HrrpSettings

# Unless the epochs are set, training sees about this many profiles, in 20 to 200 epochs.
PROFILES_SEEN = 300_000
# The last pass, over validation too, takes this share of the epochs and of the learning rate.
REFIT_SHARE, REFIT_RATE = 0.5, 0.5


def _bands_of(data: Profiles, starts_deg: tuple[int, ...]) -> Indices:
    if len(starts_deg) == 1:
        return np.zeros(len(data.values), np.intp)
    if data.aspect_deg is None or np.isnan(data.aspect_deg).any():
        raise InputError("`by_aspect` needs an array `aspect_deg`, with a number for each profile")
    return band_of(data.aspect_deg, starts_deg)


class Training:
    """Work in progress is kept in the cache, so the same call takes up where it was interrupted."""

    def __init__(
        self,
        data: Profiles,
        costs: Matrix,
        settings: HrrpSettings,
        advance: Advance = lambda share: None,
    ) -> None:
        assert data.labels is not None
        self._data = data
        self._costs = costs
        self._settings = settings
        self._advance = advance
        held = split(data, settings.validation, settings.seed)
        self._classes, indices = np.unique(data.labels, return_inverse=True)
        self._held = held
        self._band_starts_deg = BAND_STARTS_DEG if settings.by_aspect else (0,)
        self._bands = len(self._band_starts_deg)
        # The network's outputs are each class in each band of aspect.
        outputs = indices * self._bands + _bands_of(data, self._band_starts_deg)
        inputs = prepare(data.values)
        self._device = best_device()
        self._all = Examples(
            *(torch.from_numpy(each).to(self._device) for each in (inputs, outputs))
        )
        self._train, self._validation = self._all.part(~held), self._all.part(held)
        self._weights = (
            class_weights(costs, settings.paper_lambda)
            if settings.loss == "csce"
            else np.ones(len(costs))
        ).repeat(self._bands)
        weights = torch.tensor(
            self._weights / self._weights[outputs].mean(), dtype=torch.float32, device=self._device
        )
        self._fitter = Fitter(settings, weights, data.values.shape[1])
        self._epochs = settings.epochs or int(np.clip(PROFILES_SEEN // len(held), 20, 200))
        self._identity = identity_of(settings, data.values, outputs, held, costs)

    def train(self) -> Classifier:
        torch.manual_seed(self._settings.seed)
        network = Network(self._settings.channels, len(self._weights), self._settings.activation)
        return self._finish(network.to(self._device), self._folder(b""), self._epochs, 1.0)

    def prune(self, model: Classifier) -> Classifier:
        """Search from the model's weights before any refit, which never saw the validation set."""
        network = Network(model.card.channels, model.card.outputs, model.card.settings.activation)
        full = load_weights(network, model.arrays).to(self._device)
        folder = self._folder(model.onnx)
        wanted = self._settings.search
        rng = np.random.default_rng(self._settings.seed)
        subset = self._train.part(
            rng.permutation(len(self._train.inputs))[: wanted.profiles or None]
        )
        by_output = np.kron(self._costs, np.ones((self._bands, self._bands), np.float32))
        costs = torch.tensor(by_output, dtype=torch.float32, device=self._device)[
            self._validation.classes
        ]

        def cost_of(channels: Channels) -> float:
            """Its brief training also resets the norms' statistics, which narrowing makes wrong."""
            if not (path := folder / "-".join(map(str, channels))).exists():
                candidate = self._fitter.fit(full.narrowed(channels), subset, wanted.epochs, 0.5)
                chosen = logits_of(candidate, self._validation.inputs).argmax(1, keepdim=True)
                with replacing(path) as file:
                    file.write(repr(costs.gather(1, chosen).mean().item()).encode())
            return float(path.read_text())

        best = search(full.channels, cost_of, wanted, rng, lambda share: self._advance(0.3 * share))
        self._fitter = self._fitter._replace(teacher=full)
        return self._finish(full.narrowed(best), folder, wanted.tuning * self._epochs, 0.7)

    def _folder(self, start: bytes) -> Path:
        return progress_folder(self._identity + start)

    def _finish(self, network: Network, folder: Path, epochs: int, work: float) -> Classifier:
        extra = REFIT_SHARE if self._settings.refit else 0.0
        work /= 1 + extra
        self._fitter.fit(
            network,
            self._train,
            epochs,
            1,
            folder / "fit.npz",
            lambda share: self._advance(work * share),
        )
        inputs, outputs = (each.cpu().numpy() for each in self._validation)
        classes = outputs // self._bands
        logits = logits_of(network, self._validation.inputs).cpu().numpy()
        arrays = weights_of(network) | fit_probabilities(logits, outputs, self._weights)
        shape = self._shape(network, self._train)
        arrays["limits"] = fit_limits(inputs, self._embedding(network, self._validation), shape)
        joint = softmax(logits * arrays["sharpness"] + arrays["offsets"], 1)
        probability = joint.reshape(len(joint), -1, self._bands).sum(2)
        arrays["validation_accuracy"] = np.asarray(np.mean(probability.argmax(1) == classes))
        counts = np.bincount(outputs % self._bands, minlength=self._bands) + 1
        arrays["band_shares"] = counts / counts.sum()
        groups = None if self._data.groups is None else self._data.groups[self._held]
        if extra:
            epochs = max(round(extra * epochs), 1)
            network = copy.deepcopy(network)
            self._fitter.fit(
                network,
                self._all,
                epochs,
                REFIT_RATE,
                folder / "refit.npz",
                lambda share: self._advance(work * extra * share),
            )
            shape = self._shape(network, self._all)
        card = Card(
            classes=tuple(self._classes.tolist()),
            costs=tuple(map(tuple, self._costs.tolist())),
            cells=self._data.values.shape[1],
            cell_spacing_m=self._data.cell_spacing_m,
            trained_on="simulator" if self._data.simulated else "recordings",
            channels=network.channels,
            settings=self._settings,
            band_starts_deg=self._band_starts_deg,
            independent_looks=fit_independent_looks(probability, classes, groups),
        )
        shutil.rmtree(folder, ignore_errors=True)
        return Classifier(card, to_onnx(network), arrays | shape)

    @torch.no_grad()
    def _embedding(self, network: Network, examples: Examples) -> Floats:
        parts = [network.layers(batch)[-1].flatten(1) for batch in examples.inputs.split(512)]
        return torch.cat(parts).cpu().numpy()

    def _shape(self, network: Network, examples: Examples) -> Arrays:
        inputs, outputs = (each.cpu().numpy() for each in examples)
        return fit_shape(inputs, self._embedding(network, examples), outputs // self._bands)
