import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import msgspec
import numpy as np

from ....pipeline.config import convert
from ....pipeline.errors import InputError
from ....pipeline.machine import cores
from ....stages.classify.archive import UNKNOWN
from ....stages.classify.ship.dataset import Folder, folds_of, list_images, list_labelled, survey
from ....stages.classify.ship.images import Origin, save_chip
from ....stages.classify.ship.model import (
    Identification,
    ShipModel,
    load_ship_model,
    save_ship_model,
)
from ....stages.classify.ship.scores import SCORES
from ....stages.classify.ship.settings import Kind, View, load_ship_settings
from ...notices import progress, say, warn
from ...options import add_out_file
from ...outputs import ANSWERS, PICTURE, SHIP_MODEL, output_for
from ...tables import text_table
from ..classifiers import add_hulls, needing_torch, note_training, write_answers

if TYPE_CHECKING:
    from ....stages.classify.ship.scoring import Figures

MAX_VESSELS = 20_000
MAX_EVALUATED = 50_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    train = actions.add_parser("train", help="train a model")
    check = actions.add_parser("evaluate", help="accuracy, F1, AUROC, OSCR and confusion")
    predict = actions.add_parser("predict", help="write a class, or `unknown`, for each image")
    for action in (check, predict):
        action.add_argument("model", help="a file, or `simulator` for the bundled one")
    for action in (train, check):
        action.add_argument("data", type=Path, help="a folder with a folder for each class")
    predict.add_argument("data", type=Path, help="a folder of images, or one image")
    for action in (train, check, predict):
        add = action.add_argument
        add("--accept", type=float, metavar="SHARE", help="of known ships (0.95); 1 names all")
        add("--score", choices=SCORES, help="what tells known from unknown")
    add_out_file(train, "MODEL")
    add = train.add_argument
    add("--kind", choices=get_args(Kind), help="the sensor (by default, as the images suggest)")
    add("--config", metavar="PRESET_OR_PATH", help="the kind's own, or quick, paper or a TOML file")
    add("--view", choices=get_args(View), help="which flips and turns leave a class the same")
    add("--backbone", metavar="NAME_OR_DIR", help="a ResNet or DINOv2, from the hub or a folder")
    add("--epochs", type=int, metavar="N")
    add("--seed", type=int, metavar="N")
    check.add_argument("--json", action="store_true")
    check.add_argument("--out", type=Path, metavar="FILE.png", help="draw crops and feature space")
    check.add_argument("--overwrite", action="store_true", help="replace an earlier picture")
    add_out_file(predict, "FILE.csv")
    simulate = actions.add_parser("simulate", help="write ISAR chips of simulated vessels")
    add_hulls(simulate)
    add = simulate.add_argument
    add("--out", dest="folder", type=Path, required=True, metavar="DIR", help="a new folder")
    add("--count", type=int, default=100, metavar="N", help="vessels of each class (100)")
    add("--strangers", action="store_true", help="add the class that no bundled model has seen")
    add("--cell-spacing-m", type=float, default=1.0, metavar="M", help="(1)")
    add("--rf-ghz", type=float, default=9.39, metavar="GHZ", help="(9.39)")
    add("--seed", type=int, default=0, metavar="N")


def _train(arguments: argparse.Namespace) -> None:
    out = output_for(arguments, "out", SHIP_MODEL)
    names = ("accept", "score", "view", "backbone", "epochs", "seed")
    changes = {name: getattr(arguments, name) for name in names}
    # So that bad options and folders are refused before the images are read and torch loads.
    load_ship_settings(arguments.config or "sar", **changes)
    folder = list_labelled(arguments.data, "train", say)
    folds_of(folder, 2)
    arguments.out.parent.mkdir(parents=True, exist_ok=True)
    if not os.access(arguments.out.parent, os.W_OK):
        raise InputError(f"{arguments.out.parent} cannot be written to: choose another --out")
    found = survey(folder)
    kind = arguments.kind or found.origin.kind
    found = found._replace(origin=msgspec.structs.replace(found.origin, kind=kind))
    settings = load_ship_settings(arguments.config or str(kind), **changes)
    say(
        f"Training on {len(folder.names):,} {kind} images of {len(set(folder.labels))} classes,"
        f" with the view `{settings.view}`. --kind and --view change that."
    )
    training = needing_torch("stages.classify.ship.training")
    with progress("training", 1) as advance:
        model = training.Training(folder, found, settings, advance).train()
    with out.writing() as path:
        save_ship_model(model, path)
    right = model.arrays["held_out/right"]
    thresholds = model.thresholds[model.arrays["held_out/class"]]
    passed = np.mean(model.arrays[f"held_out/{settings.score}"] >= thresholds)
    print(f"Of {len(right):,} held-out images, {right.mean():.1%} right and {passed:.1%} accepted.")
    if 0 < (1 - settings.accept) * (len(right) + 1) < 1:
        warn(f"That is too few to be sure of accepting {settings.accept:.1%} of new ones.")


def _model(arguments: argparse.Namespace) -> ShipModel:
    model = load_ship_model(arguments.model, cores()).deciding(arguments.score, arguments.accept)
    note_training(model.card.trained_on)
    return model


def _images(folder: Folder, model: ShipModel) -> Iterator[Any]:
    with progress("classifying", len(folder.names)) as advance:
        for index, name in enumerate(folder.names):
            image, origin = folder.read(index)
            if reason := model.card.origin.misfit(origin):
                raise InputError(f"the model is for {reason[0]}, and {name} has {reason[1]}")
            yield image
            advance(1)


def _shown(figures: "Figures") -> dict[str, str]:
    """Each column's heading and text."""
    columns = {
        "closed-set": (figures.accuracy, ".1%"),
        "mean recall": (figures.mean_recall, ".1%"),
        "open-set": (figures.open_accuracy, ".1%"),
        "errors": (figures.open_errors, ",.0f"),
        "macro F1": (figures.macro_f1, ".3f"),
        "AUROC": (figures.auroc, ".3f"),
        "OSCR": (figures.oscr, ".3f"),
        "known accepted": (figures.known_accepted, ".1%"),
    }
    return {
        name: "-" if value is None else format(value, form)
        for name, (value, form) in columns.items()
    }


def _figures_table(title: str, first: str, rows: dict[str, "Figures"]) -> str:
    shown = [{first: name} | _shown(figures) for name, figures in rows.items()]
    return text_table(title, list(shown[0]), [list(row.values()) for row in shown])


def _evaluate(arguments: argparse.Namespace) -> None:
    from ....stages.classify.ship.scoring import evaluate, true_classes

    out = output_for(arguments, "out", PICTURE) if arguments.out else None
    model = _model(arguments)
    folder = list_labelled(arguments.data, "test", say)
    if len(folder.names) > MAX_EVALUATED:
        raise InputError(f"{folder.root} has over {MAX_EVALUATED:,} images: evaluate on a sample")
    true_classes(model, folder.labels)
    traced = model.trace(_images(folder, model))
    found = evaluate(model, traced, folder.labels)
    if out:
        from ..ship_plots import draw

        with out.writing() as path:
            draw(model, folder, traced, path)
    if arguments.json:
        print(msgspec.json.encode(found.as_json()).decode())
        return
    by_openness = {
        f"{each.openness:.2%} ({each.unknown_classes})": each.figures for each in found.by_openness
    }
    parts = [
        text_table(
            f"{found.images:,} images. Rows are true, and columns the answer.",
            ["", *found.classes, UNKNOWN],
            [[name, *row] for name, row in found.confusion.items()],
        ),
        _figures_table(
            f"By the score `{found.score}`, set to accept {found.accept:.1%} of known ships",
            "openness (unknown classes)",
            by_openness,
        ),
        _figures_table("By each score of this model", "score", found.by_score),
    ]
    if layers := found.separability:
        row = [f"{value:.3g}" for value in layers.values()]
        parts.append(text_table("M of the known classes; 0 is separable", list(layers), [row]))
    print("\n\n".join(parts))


def _predict(arguments: argparse.Namespace) -> None:
    out = output_for(arguments, "out", ANSWERS)
    model = _model(arguments)
    folder = list_images(arguments.data, say)
    rows = [
        (name.as_posix(), *model(image), model.card.trained_on)
        for name, image in zip(folder.names, _images(folder, model), strict=True)
    ]
    write_answers(out, ("item", *Identification._fields, "trained_on"), rows)


def _simulate(arguments: argparse.Namespace) -> None:
    from ....stages.classify.ship.simulated import chips_with_aspects
    from ....stages.simulator.radar import Radar
    from ....stages.simulator.vessels import ALL_DESIGNS, DESIGNS

    folder = arguments.folder
    kinds = ALL_DESIGNS if arguments.strangers else DESIGNS
    if not 1 <= arguments.count <= MAX_VESSELS or arguments.seed < 0:
        raise InputError(f"--count is from 1 to {MAX_VESSELS:,}, and --seed is 0 or more")
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty: choose another --out")
    table = {"cell_spacing_m": arguments.cell_spacing_m, "rf_ghz": arguments.rf_ghz}
    radar = convert(table, Radar, "options")
    with progress("simulating", arguments.count * len(kinds)) as advance:
        for index, kind in enumerate(kinds):
            for vessel in range(arguments.count):
                rng = np.random.default_rng([arguments.seed, index, vessel])
                for look, chip in enumerate(chips_with_aspects(kind, rng, radar, arguments.hulls)):
                    origin = Origin("isar", **table, simulated=True, aspect_deg=chip.aspect_deg)
                    save_chip(folder / kind / f"{vessel:05}" / f"{look}.png", chip.image, origin)
                advance(1)


def main(arguments: argparse.Namespace) -> None:
    actions = {"train": _train, "evaluate": _evaluate, "predict": _predict, "simulate": _simulate}
    actions[arguments.action](arguments)
