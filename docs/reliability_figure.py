"""Draws reliability.png: the bundled models' answers for hulls that they never trained on.

python docs/reliability_figure.py
"""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray
from seastare.stages.classify.camera import Chip
from seastare.stages.classify.chip_tracks import ChipClassifier
from seastare.stages.classify.fleet.sightings import CELLS, Sighting
from seastare.stages.classify.fused.evidence import Opinion, weigh
from seastare.stages.classify.hrrp.aspects import folded_deg
from seastare.stages.classify.hrrp.model import Classifier, load_classifier
from seastare.stages.classify.profile_tracks import ProfileClassifier
from seastare.stages.classify.settings import ClassifySettings, Hulls
from seastare.stages.classify.ship.model import ShipModel, load_ship_model
from seastare.stages.features.range_profile import CUT_CELLS
from seastare.stages.records.results import TrackReport
from seastare.stages.simulator.radar import Radar

RADAR = Radar(cell_spacing_m=1.0)
# What a run gathers in about ten seconds.
PROFILES, CHIPS = 10, 4
SPEED_ERROR_MPS, COURSE_ERROR_DEG = 0.3, 8.0
NEAR_BEAM_DEG = 70
BIN_EDGES = (0.5, 0.6, 0.7, 0.8, 0.9, 0.97)


class Outcome(NamedTuple):
    """Of one answer, or with an array of many in each field."""

    right: NDArray[np.bool_] | bool
    confidence: NDArray[np.float64] | float
    near_beam: NDArray[np.bool_] | bool


def _report(sighting: Sighting, scanned: bool, rng: np.random.Generator) -> TrackReport:
    """The beam points north, so the course is the aspect, or its opposite."""
    closing_mps, speed_mps = rng.normal((sighting.closing_mps, sighting.speed_mps), SPEED_ERROR_MPS)
    return TrackReport(
        *(1, "confirmed", 0, 0.0, None, 0, None, 0.0, closing_mps, 0.0, None, 0.0, False),
        course_deg=rng.normal(sighting.aspect_deg, COURSE_ERROR_DEG) if scanned else None,
        course_sd_deg=COURSE_ERROR_DEG,
        ground_speed_mps=abs(speed_mps) if scanned else None,
        ground_speed_sd_mps=SPEED_ERROR_MPS,
    )


def _by_profiles(model: Classifier, profiles: NDArray[np.float32], report: TrackReport) -> Opinion:
    classifier = ProfileClassifier(model, RADAR.stream(), None)
    cuts = np.pad(profiles, ((0, 0), ((CUT_CELLS - CELLS) // 2,) * 2))
    return [classifier.take([report], cut[None]) for cut in cuts][-1][0]


def _by_chips(model: ShipModel, chips: list[NDArray[np.uint8]], report: TrackReport) -> Opinion:
    classifier = ChipClassifier(model, ClassifySettings(), RADAR.stream(), None)
    list(classifier.follow([report], {}))
    opinions = [classifier.take(Chip(1, 0.0, "isar", chip)) for chip in chips]
    assert opinions[-1]
    return opinions[-1]


def outcomes(hulls: Hulls = "unseen", count: int = 400, seed: int = 1) -> dict[str, Outcome]:
    """For `count` vessels of each class, by each set of evidence."""
    hrrp, ship = load_classifier("simulator"), load_ship_model("simulator")
    rng = np.random.default_rng(seed)
    found: dict[str, list[Outcome]] = defaultdict(list)
    for kind in hrrp.card.classes * count:
        sighting = Sighting(kind, hulls, RADAR, rng)
        near_beam = bool(folded_deg(sighting.aspect_deg) > NEAR_BEAM_DEG)
        profiles = np.array([sighting.profile() for _ in range(PROFILES)])
        single = hrrp(profiles[:1])
        label = (*hrrp.card.classes, "unknown")[hrrp.answered(single)[0]]
        confidence = 0.0 if label == "unknown" else float(single.probability.max())
        found["One profile"].append(Outcome(label == kind, confidence, near_beam))
        reports = {"radial speed": _report(sighting, False, rng)}
        reports["course"] = _report(sighting, True, rng)
        chips = [sighting.chip() for _ in range(CHIPS)]
        for motion, report in reports.items():
            by_profiles = _by_profiles(hrrp, profiles, report)
            by_chips = _by_chips(ship, chips, report)
            for name, opinions in (
                (f"Profiles and {motion}", [by_profiles]),
                (f"Profiles, images and {motion}", [by_profiles, by_chips]),
            ):
                answer = weigh(opinions, report, is_fixed=False)
                found[name].append(Outcome(answer.label == kind, answer.confidence, near_beam))
    return {name: Outcome(*map(np.array, zip(*rows, strict=True))) for name, rows in found.items()}


def table_row(name: str, outcome: Outcome) -> str:
    right, confidence, near_beam = map(np.asarray, outcome)
    sure = confidence > 0.9
    shares = right, confidence == 0, right[confidence > 0], right[near_beam], sure, right[sure]
    return f"| {name} | {' | '.join(f'{each.mean():.1%}' for each in shares)} |"


def draw(found: dict[str, Outcome], path: Path) -> None:
    figure = Figure((6.5, 5), layout="constrained")
    axes = figure.subplots()
    axes.plot((50, 100), (50, 100), "k:", label="Perfect calibration")
    for name, outcome in found.items():
        right, confidence, _ = map(np.asarray, outcome)
        bins = np.digitize(confidence, BIN_EDGES)
        groups = [bins == each for each in np.unique(bins[bins > 0])]
        points = [(confidence[rows].mean(), right[rows].mean()) for rows in groups]
        axes.plot(*100 * np.array(points).T, "o-", label=name)
    axes.set(xlabel="Stated confidence, %", ylabel="Answers that are right, %")
    axes.set_title("Simulated hulls left out of training, at all aspects")
    axes.legend()
    figure.savefig(path)


if __name__ == "__main__":
    measured = outcomes()
    print("\n".join(table_row(name, outcome) for name, outcome in measured.items()))
    draw(measured, Path(__file__).with_name("reliability.png"))
