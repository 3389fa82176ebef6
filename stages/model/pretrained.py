"""The model that a run starts from: the user's, or one trained on many simulated seas."""

import dataclasses
import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from ...configs import FOLDER
from ...pipeline.errors import InputError
from ...pipeline.files import cache_folder
from ...pipeline.machine import cores
from ..features.bands import ASSUMED_GHZ, band_of, carrier_ghz
from ..features.extractor import Extractor
from ..features.settings import WINDOW_S, FeatureSettings
from ..records.stream import Stream
from .channels.combiner import with_channels
from .choice import ModelSettings
from .coverage import Coverage, is_short, same_seconds
from .examples import Examples, joined, make_examples, ship_examples
from .model import Model, load_model, save_model
from .training import Trainer

BUNDLED = FOLDER / "models"
# The general model's own first control; its tail gives the threshold for any other rate. A lower
# one spends the trees on the few simulated seas that are all but coherent, and finds less.
GENERAL_PFA = 1e-2
# With a filter bank, any cost of a false alarm from 5 to 60 finds as many targets. So it is set,
# and the model records the rate that it gives, or this least one.
BANK_COST, LEAST_BANK_PFA = 18.0, 1e-5
# A model for a whole band draws another radar after this many windows.
WINDOWS_PER_RADAR = 512
# This share of the patches is seen again with a ship in it.
SHIP_SHARE = 0.35
# The controls are set on this many windows for each that fits the trees.
CONTROL_SHARE = 0.3
# Simulating is about this share of the work.
SIMULATING_SHARE = 0.6
# A whole band's model gives its window at this PRF.
NOMINAL_PRF_HZ = 1000.0
# The model for short windows gives this as its own, and is trained on this share of the windows.
SHORT_WINDOW_S, SHORT_SHARE = 0.256, 0.5
Say = Callable[[str], object]
Advance = Callable[[float], object]


def _scope(
    features: FeatureSettings, prf_hz: float, rf_ghz: float
) -> tuple[FeatureSettings, Coverage]:
    """What the general model for a radar is trained for: its whole band, if the window allows.

    A band has one model for the usual window, and one for all that are shorter.
    """
    window = features.at_prf(prf_hz).window
    features, prf_hz = replace(features, window=window, window_s=WINDOW_S), float(f"{prf_hz:.4g}")
    if features.version == 1:
        return features, Coverage(prf_hz)
    short = is_short(window / prf_hz)
    if not (short or same_seconds(window / prf_hz, WINDOW_S)):
        return features, Coverage(prf_hz, float(f"{rf_ghz:.3g}"))
    window_s = SHORT_WINDOW_S if short else WINDOW_S
    features = replace(features, window=round(window_s * NOMINAL_PRF_HZ))
    return features, Coverage(NOMINAL_PRF_HZ, band_of(rf_ghz).usual_ghz, whole_band=True)


def _serves_short(features: FeatureSettings, coverage: Coverage) -> bool:
    return coverage.whole_band and is_short(features.window / coverage.prf_hz)


def _extractors(
    features: FeatureSettings, coverage: Coverage, windows: int, rng: np.random.Generator
) -> Iterator[tuple[Extractor, int]]:
    """The radars to simulate, and how many windows of each."""
    from .scenes import random_short_window_s, random_stream, scene_stream

    rf_ghz = coverage.rf_ghz or ASSUMED_GHZ
    if not coverage.whole_band:
        yield Extractor(features, scene_stream(coverage.prf_hz, rf_ghz)), windows
        return
    for _ in range(-(-windows // WINDOWS_PER_RADAR)):
        stream = random_stream(band_of(rf_ghz), rng)
        window_s = random_short_window_s(rng) if _serves_short(features, coverage) else WINDOW_S
        yield Extractor(replace(features, window=0, window_s=window_s), stream), WINDOWS_PER_RADAR


def simulated_examples(
    settings: ModelSettings, coverage: Coverage, advance: Advance
) -> tuple[Examples, Examples]:
    """Examples to fit the trees to, and clutter of other seas to set the controls on."""
    from .scenes import simulated_patches

    training, rng = settings.training, np.random.default_rng(settings.training.seed)
    total = training.simulated_windows
    if _serves_short(settings.features, coverage):
        total = round(total * SHORT_SHARE)
    control = round(total * CONTROL_SHARE) if training.held_out else 0

    def examples(windows: int, to_fit: bool) -> Iterator[Examples]:
        # What cannot always be told from a target would inflate the thresholds.
        impaired = to_fit and training.held_out
        for extractor, count in _extractors(settings.features, coverage, windows, rng):
            for patch in simulated_patches(extractor, count, rng, impaired):
                advance(len(patch.clutter) / (total + control) * SIMULATING_SHARE)
                found = make_examples([patch], extractor, training.targets, rng, int(to_fit))
                yield found
                if to_fit and settings.features.has_bank and rng.random() < SHIP_SHARE:
                    yield Examples(found.clutter[:0], ship_examples(patch, extractor, rng))

    fit = joined(list(examples(total, to_fit=True)))
    if not training.held_out:
        return fit, fit
    return fit, joined(list(examples(control, to_fit=False)))


def train_general(
    settings: ModelSettings,
    prf_hz: float,
    advance: Advance = lambda share: None,
    rf_ghz: float | None = None,
) -> Model:
    """Train on random seas, and set the controls on others. `advance` hears shares of the work."""
    features, coverage = _scope(settings.features, prf_hz, rf_ghz or ASSUMED_GHZ)
    fit, control = simulated_examples(replace(settings, features=features), coverage, advance)
    pfa = LEAST_BANK_PFA if features.has_bank else GENERAL_PFA
    trainer = Trainer(features, settings.training, coverage, pfa, cores())
    if features.has_bank:
        return trainer.train_at_cost(fit, control.clutter, "simulator", BANK_COST)
    return trainer.train(fit, control.clutter, "simulator")


def general_name(settings: ModelSettings, prf_hz: float, rf_ghz: float | None = None) -> str:
    """A file name that stands for every setting that the general model depends on."""
    features, coverage = _scope(settings.features, prf_hz, rf_ghz or ASSUMED_GHZ)
    training = replace(settings.training, local_trees=0)
    built_in = msgspec.structs.asdict(features)
    del built_in["plugins"]
    recipe = msgspec.json.encode([built_in, features.names, training, coverage])
    carrier = f"{coverage.rf_ghz:g}ghz-" if coverage.rf_ghz else ""
    return f"detector-{carrier}{hashlib.sha256(recipe).hexdigest()[:12]}.json"


def _without_plugins(settings: ModelSettings) -> ModelSettings:
    return replace(settings, features=replace(settings.features, plugins=()))


def has_bundled_model(settings: ModelSettings, stream: Stream) -> bool:
    """Whether `general_model` would have nothing to train."""
    name = general_name(_without_plugins(settings), stream.prf_hz, stream.rf_ghz)
    return (BUNDLED / name).exists()


def general_model(
    settings: ModelSettings,
    prf_hz: float,
    say: Say = lambda text: None,
    rf_ghz: float | None = None,
) -> Model:
    """The band's bundled model if it fits the settings; else one trained once and cached.

    It passes over the features of plug-ins, which the trees that are added to it may use.
    """
    if plugins := settings.features.plugins:
        model = general_model(_without_plugins(settings), prf_hz, say, rf_ghz)
        return dataclasses.replace(model, features=replace(model.features, plugins=plugins))
    name = general_name(settings, prf_hz, rf_ghz)
    cached = cache_folder() / "models" / name
    if (BUNDLED / name).exists():
        return load_model(BUNDLED / name)
    with suppress(InputError):  # one that is missing, damaged or outdated is trained again
        return load_model(cached)
    window = settings.features.at_prf(prf_hz).window
    say(
        f"No bundled model fits these settings: {window} pulses at {prf_hz:g} Hz and"
        f" {rf_ghz or ASSUMED_GHZ:g} GHz. Training one on simulated seas, which happens once and"
        " takes a minute or two."
    )
    save_model(train_general(settings, prf_hz, rf_ghz=rf_ghz), cached)
    return load_model(cached)


def general_model_for(
    settings: ModelSettings, stream: Stream, say: Say = lambda text: None
) -> Model:
    """The same for a stream's PRF, carrier and channels."""
    if stream.channels and not (settings.features.has_bank and settings.training.local_trees):
        raise InputError("these settings are for a detector of one channel: choose it with --pol")
    model = general_model(settings, stream.prf_hz, say, carrier_ghz(stream))
    return with_channels(model, stream.channels) if stream.channels else model


def say_if_carrier_is_assumed(settings: ModelSettings, stream: Stream, say: Say) -> None:
    if stream.rf_ghz is None and settings.features.version > 1:
        say(
            f"No carrier is given, so the detector assumes X band, {ASSUMED_GHZ:g} GHz."
            " For any other radar, give --rf-ghz."
        )


def starting_model(settings: ModelSettings, stream: Stream, say: Say = lambda text: None) -> Model:
    settings = settings.for_stream(stream)
    model = load_model(Path(settings.model)) if settings.model else None
    if model and (faults := model.mismatches(settings.features, stream)):
        raise InputError(
            f"{settings.model} does not match: {'; '.join(faults)}."
            " Use the options it was trained with, or train another"
        )
    say_if_carrier_is_assumed(settings, stream, say)
    if settings.features.plugins and not model:
        say("The first model knows no plug-in. Their features count from the first retraining.")
    return model or general_model_for(settings, stream, say)
