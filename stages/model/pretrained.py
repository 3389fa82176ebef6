"""The model that a run starts from: the user's, or one trained on many simulated seas."""

import hashlib
from collections.abc import Callable, Iterator
from pathlib import Path

import msgspec
import numpy as np

from ...configs import FOLDER
from ...pipeline.errors import InputError
from ...pipeline.files import cache_folder
from ...pipeline.machine import cores
from ..features.extractor import Extractor
from .choice import ModelSettings
from .examples import Patch, make_examples
from .model import VERSION, Model, load_model, save_model
from .training import Trainer

BUNDLED = FOLDER / "models"
# The general model's own first control; its tail gives the threshold for any other rate. A lower
# one spends the trees on the few simulated seas that are all but coherent, and finds less.
GENERAL_PFA = 1e-2
Say = Callable[[str], object]


def train_general(
    settings: ModelSettings, prf_hz: float, advance: Callable[[float], object] = lambda share: None
) -> Model:
    """Train on random seas, and set the controls on others. `advance` hears shares of the work."""
    from .scenes import scene_stream, simulated_patches

    training, rng = settings.training, np.random.default_rng(settings.training.seed)
    extractor = Extractor(settings.features, scene_stream(prf_hz))

    def patches(share: float, impaired: bool) -> Iterator[Patch]:
        windows = round(share * training.simulated_windows)
        for patch in simulated_patches(extractor, windows, rng, impaired):
            advance(len(patch.clutter) / training.simulated_windows / 2)
            yield patch

    # A spur cannot always be told from a target, so it would inflate the thresholds.
    fit = make_examples(patches(1, training.held_out), extractor, training.targets, rng)
    control = make_examples(patches(training.held_out / 2, False), extractor, "", rng, draws=0)
    trainer = Trainer(settings.features, training, prf_hz, GENERAL_PFA, cores())
    return trainer.train(fit, control.clutter, "simulator")


def general_name(settings: ModelSettings, prf_hz: float) -> str:
    """A file name that stands for everything the general model depends on."""
    training = msgspec.structs.replace(settings.training, local_trees=0)
    recipe = msgspec.json.encode(
        [VERSION, settings.features, settings.features.names, training, f"{prf_hz:.4g}"]
    )
    return f"detector-{hashlib.sha256(recipe).hexdigest()[:12]}.json"


def general_model(settings: ModelSettings, prf_hz: float, say: Say = lambda text: None) -> Model:
    """The bundled model if it fits the settings; else one that is trained once and cached."""
    name = general_name(settings, prf_hz)
    cached = cache_folder() / "models" / name
    for path in (BUNDLED / name, cached):
        if path.exists():
            return load_model(path)
    say(
        f"Training a model on simulated seas for {settings.features.window} pulses at"
        f" {prf_hz:g} Hz. This happens once and takes about a minute."
    )
    save_model(train_general(settings, float(f"{prf_hz:.4g}")), cached)
    return load_model(cached)


def starting_model(settings: ModelSettings, prf_hz: float, say: Say = lambda text: None) -> Model:
    if settings.model is None:
        return general_model(settings, prf_hz, say)
    model = load_model(Path(settings.model))
    if faults := model.mismatches(settings.features, prf_hz):
        raise InputError(
            f"{settings.model} does not match: {'; '.join(faults)}."
            " Use the options it was trained with, or train another"
        )
    return model
