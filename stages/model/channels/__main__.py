"""Trains the trees that combine channels, on simulated seas at every band, for `make model`."""

import math
from collections.abc import Iterator

import msgspec
import numpy as np
from msgspec.structs import replace

from ....pipeline.files import replacing
from ...features.bands import BANDS
from ...features.extractor import Extractor
from ...records.stream import POLS, Pol, Samples
from ...simulator.run import simulate
from ...simulator.scenario import Polarimetry, Scenario
from ..choice import ModelSettings
from ..examples import Examples, Patch, joined
from ..forest import from_booster
from ..pretrained import general_model
from ..scenes import CELLS, LEAST_HZ_PER_GHZ, random_scenario, scene_stream
from .combiner import COMBINER, IN_USE, CombinerFile
from .examples import ChannelExamples
from .lead import CHANNEL_NAMES

# Scenes for each band, from L to K. X band is the commonest.
SCENES = (120, 160, 120, 500, 100)
SEED = 0
# This share of the radars has all four channels, and the others one of these sets.
QUAD_SHARE = 0.6
SUBSETS: tuple[tuple[Pol, ...], ...] = (
    ("hh", "hv"),
    ("hh", "vv"),
    ("vh", "vv"),
    ("hv", "vh"),
    ("hh", "hv", "vv"),
)
TREES, DEPTH, LEARNING_RATE = 200, 5, 0.12
# A false alarm weighs this many nats more than a miss, which spends the trees near a threshold.
LOG_COST = 0.7
# Alpha turns with the phase between a radar's HH and VV, so it is left to that radar's own trees.
LEFT_OUT = "line_alpha"


def _polarised(scenario: Scenario, rng: np.random.Generator) -> Scenario:
    channels = POLS if rng.random() < QUAD_SHARE else SUBSETS[rng.integers(len(SUBSETS))]
    polarimetry = Polarimetry(
        vv_db=rng.uniform(-6, 10),
        cross_db=rng.uniform(-20, -3),
        vv_breaking_db=rng.uniform(-12, 0),
        cross_breaking_db=rng.uniform(-8, 3),
        like_correlation=rng.uniform(0, 0.99),
        like_phase_deg=rng.uniform(0, 360),
        cross_correlation=1 - 10 ** rng.uniform(-3, -0.3),
    )
    radar = replace(scenario.radar, channels=channels)
    return replace(scenario, radar=radar, polarimetry=polarimetry)


def _patches(scenario: Scenario, window: int) -> Iterator[Patch]:
    samples: Samples = np.concatenate([block.samples for block in simulate(scenario)])
    for start in range(0, len(samples) - window + 1, window):
        yield Patch(samples[start : start + window], np.ones(CELLS, bool))


def simulated_examples(rng: np.random.Generator) -> Examples:
    """Only their CHANNEL_NAMES, which mean the same at every band and PRF."""
    settings, parts = ModelSettings(), []
    for band, scenes in zip(BANDS, SCENES, strict=True):
        stream = scene_stream(max(1000.0, 2 * LEAST_HZ_PER_GHZ * band.usual_ghz), band.usual_ghz)
        extractor = Extractor(settings.features, stream)
        model = general_model(settings, stream.prf_hz, rf_ghz=stream.rf_ghz)
        for _ in range(scenes):
            scenario = _polarised(random_scenario(extractor, False, rng), rng)
            maker = ChannelExamples(extractor, scenario.radar.channels or POLS, model)
            found = maker.make(_patches(scenario, extractor.settings.window), "riding", rng)
            parts.append(Examples(*(each[:, -len(CHANNEL_NAMES) :].copy() for each in found)))
    return joined(parts)


def train_combiner(examples: Examples) -> CombinerFile:
    """The trees correct the leading channel's evidence, wherever several channels are in use."""
    import xgboost

    clutter, targets = (each[each[:, IN_USE] > 1] for each in examples)
    values = np.concatenate([clutter, targets])
    is_target = np.arange(len(values)) >= len(clutter)
    columns = np.flatnonzero([name != LEFT_OUT for name in CHANNEL_NAMES])
    data = xgboost.DMatrix(
        values[:, columns],
        is_target,
        weight=np.where(is_target, 1, math.exp(LOG_COST)),
        base_margin=values[:, CHANNEL_NAMES.index("best_evidence")] - LOG_COST,
    )
    parameters = {
        "objective": "binary:logistic",
        "max_depth": DEPTH,
        "eta": LEARNING_RATE,
        "lambda": 10,
        "min_child_weight": 5,
        "max_delta_step": 4,
        "max_bin": 64,
    }
    forest = from_booster(xgboost.train(parameters, data, TREES), DEPTH, 0.0)
    split, leaf = (part.astype(float).round(5).tolist() for part in (forest.split, forest.leaf))
    return CombinerFile(CHANNEL_NAMES, columns[forest.feature].tolist(), split, leaf)


if __name__ == "__main__":
    combiner = train_combiner(simulated_examples(np.random.default_rng(SEED)))
    with replacing(COMBINER) as file:
        file.write(msgspec.json.encode(combiner))
    print(f"Wrote {COMBINER}.")
