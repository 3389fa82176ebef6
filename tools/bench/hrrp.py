"""The bundled range-profile model, beside the paper's network in eager torch, on one core each."""

from functools import partial

import numpy as np
import torch

from ...stages.classify.hrrp.model import load_classifier
from ...stages.classify.hrrp.network import Network
from ...stages.classify.hrrp.profiles import CELLS, prepare
from ...stages.classify.hrrp.settings import load_hrrp_settings
from .parts import best_seconds


@torch.inference_mode()
def hrrp_figures() -> dict[str, float]:
    """Profiles a second. The whole adds preparation, calibration and the test for `unknown`."""
    torch.set_num_threads(1)
    model = load_classifier("simulator")
    paper = load_hrrp_settings("paper")
    eager = Network(paper.channels, len(model.card.classes), paper.activation).eval()
    figures: dict[str, float] = {}
    for batch in (1, 64):
        profiles = np.random.default_rng(0).rayleigh(size=(batch, CELLS)).astype(np.float32)
        inputs = prepare(profiles)
        ways = {
            "the paper's network, eager": partial(eager, torch.from_numpy(inputs)),
            "deployed network": partial(model.network, inputs),
            "deployed, the whole": partial(model, profiles),
        }
        figures |= {
            f"{name}, batch {batch}, a second": batch / best_seconds(work)
            for name, work in ways.items()
        }
    return figures
