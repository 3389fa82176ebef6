"""A ship model as it is deployed, beside the same network in eager torch, on one core each."""

from functools import partial

import numpy as np
import torch

from ...stages.classify.ship.backbones import untrained
from ...stages.classify.ship.model import load_ship_model, trace
from ...stages.classify.ship.network import Base, Heads, Meta, Trunk
from .parts import best_seconds

BUDGET_S = 2.0


@torch.inference_mode()
def ship_figures(name: str) -> dict[str, float]:
    """One chip at a time, as the stage gets them. The whole adds resizing and the score."""
    torch.set_num_threads(1)
    model = load_ship_model(name)
    card = model.card
    backbone = untrained(card.architecture)
    base = Base(backbone.size, len(card.classes), card.settings.frozen)
    heads = Heads(base, Meta(torch.randn_like(base.centres))).eval()
    trunk = Trunk(backbone, card.shape, card.settings).eval()
    image = np.random.default_rng(0).integers(256, size=card.shape, dtype=np.uint8).squeeze()
    pixels = model.prepared(image)[None]
    ways = {
        "eager torch": lambda: heads(trunk(torch.from_numpy(pixels).float())[0]),
        "deployed network": lambda: model.describe(trace(model.sessions["trunk"], pixels)),
        "deployed, the whole": partial(model, image),
    }
    rates = {name: 1 / best_seconds(work, BUDGET_S) for name, work in ways.items()}
    return {f"{name}, chips a second": rate for name, rate in rates.items()} | {
        "deployed network over eager torch": rates["deployed network"] / rates["eager torch"]
    }
