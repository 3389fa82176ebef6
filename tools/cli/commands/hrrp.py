import argparse
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ....pipeline.errors import InputError
from ....pipeline.files import replacing
from ....stages.classify.archive import UNKNOWN
from ....stages.classify.hrrp.costs import Matrix, read_costs
from ....stages.classify.hrrp.dataset import Profiles, read_profiles, split
from ....stages.classify.hrrp.model import Classifier, load_classifier, save_classifier
from ....stages.classify.hrrp.scoring import (
    SNRS_DB,
    Evaluation,
    InNoise,
    belief_of,
    evaluate,
    true_classes,
)
from ....stages.classify.hrrp.settings import HrrpSettings, load_hrrp_settings
from ...notices import progress, say
from ...option_types import integers_option, numbers_option
from ...options import add_out_file
from ...outputs import ANSWERS, HRRP_MODEL, PROFILES, output_for
from ...tables import text_table
from ..classifiers import add_hulls, needing_torch, note_training, write_answers

MAX_SIMULATED = 200_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True, metavar="ACTION")
    train = actions.add_parser("train", help="train a model")
    prune = actions.add_parser("prune", help="search for a narrower model, and fine-tune it")
    check = actions.add_parser("evaluate", help="accuracy, cost, confusion and an SNR sweep")
    predict = actions.add_parser("predict", help="write a class for each profile")
    for action in (prune, check, predict):
        action.add_argument("model", help="a file, or `simulator` for the bundled one")
    for action in (train, prune, check, predict):
        action.add_argument("data", type=Path, help=".npz, .mat, CSV, or a folder of saved looks")
        action.add_argument("--label", metavar="COL", help="a CSV's column of classes")
        action.add_argument(
            "--decimal",
            choices=("point", "comma"),
            help="a CSV's decimal mark, where it is in doubt",
        )
        action.add_argument(
            "--costs", metavar="CSV", help="rows true, columns answered; or `maritime`"
        )
    for action in (train, prune):
        add_out_file(action, "MODEL")
        action.add_argument(
            "--config",
            metavar="PRESET_OR_PATH",
            help="default, quick, vessels, paper or a TOML file",
        )
        action.add_argument("--loss", choices=("ce", "csce"), help="csce weighs classes by cost")
        action.add_argument("--epochs", type=int, metavar="N")
    train.add_argument("--seed", type=int, metavar="N")
    train.add_argument(
        "--cell-spacing-m", type=float, metavar="M", help="needed to use it in a run"
    )
    train.add_argument("--prune", action="store_true", help="prune it too")
    check.add_argument(
        "--snr", type=numbers_option, default=SNRS_DB, metavar="DB,..", help="(-10 to 40)"
    )
    check.add_argument("--json", action="store_true")
    add_out_file(predict, "FILE.csv")
    simulate = actions.add_parser("simulate", help="write labelled simulated profiles")
    add_out_file(simulate, "FILE.npz")
    add = simulate.add_argument
    add(
        "--count",
        type=integers_option,
        default=[2000],
        metavar="N,..",
        help="of every class (2000), or of each",
    )
    add("--cell-spacing-m", type=float, default=1.0, metavar="M", help="(1)")
    add("--seed", type=int, default=0, metavar="N")
    add_hulls(simulate)


def _data(arguments: argparse.Namespace, labelled: bool = True) -> Profiles:
    data = read_profiles(arguments.data, arguments.label, say, arguments.decimal)
    if labelled and data.labels is None:
        raise InputError(
            f"{arguments.data} has no labels: give an array `labels`,"
            " a column named with --label, or a folder for each class"
        )
    return data


def _model(arguments: argparse.Namespace, data: Profiles) -> Classifier:
    model = load_classifier(arguments.model)
    ours = model.card.cell_spacing_m
    theirs = data.cell_spacing_m
    if (
        ours
        and theirs
        and abs(ours * model.card.cells / (theirs * data.values.shape[1]) - 1) > 0.05
    ):
        raise InputError(
            f"the model is for {model.card.cells} cells of {ours:g} m,"
            f" and {arguments.data} has {data.values.shape[1]} of {theirs:g} m"
        )
    note_training(model.card.trained_on)
    if data.aspect_deg is not None and model.card.settings.by_aspect:
        say("The model is told each profile's aspect, from `aspect_deg`.")
    if not arguments.costs:
        return model
    costs = tuple(
        map(tuple, read_costs(arguments.costs, model.card.classes, arguments.decimal).tolist())
    )
    return Classifier(msgspec.structs.replace(model.card, costs=costs), model.onnx, model.arrays)


def _fit(
    data: Profiles, costs: Matrix, settings: HrrpSettings, start: Classifier | None
) -> Classifier:
    # So that bad data is refused before torch loads.
    split(data, settings.validation, settings.seed)
    training = needing_torch("stages.classify.hrrp.training")
    with progress("pruning" if start else "training", 1) as advance:
        work = training.Training(data, costs, settings, advance)
        model = work.prune(start) if start else work.train()
    size_of = needing_torch("stages.classify.hrrp.network").size_of
    size = size_of(model.card.channels, model.card.outputs)
    sizes = [f"{count:,} {name.replace('_', '-')}" for name, count in size._asdict().items()]
    if start:
        before = size_of(start.card.channels, start.card.outputs)
        sizes = [
            f"{text} ({1 - now / was:.0%} fewer)"
            for text, now, was in zip(sizes, size, before, strict=True)
        ]
    print(
        f"{model.arrays['validation_accuracy']:.1%} right on validation, with {', '.join(sizes)}."
    )
    return model


def _train(arguments: argparse.Namespace) -> None:
    out = output_for(arguments, "out", HRRP_MODEL)
    changes = {name: getattr(arguments, name) for name in ("loss", "epochs", "seed")}
    settings = load_hrrp_settings(arguments.config or "default", **changes)
    data = _data(arguments)
    classes = np.unique(np.asarray(data.labels)).tolist()
    if len(classes) < 2 or UNKNOWN in classes:
        raise InputError(
            f"{arguments.data} needs two or more classes, none called {UNKNOWN};"
            f" it has {', '.join(classes)}"
        )
    if (spacing_m := arguments.cell_spacing_m) is not None and not 0 < spacing_m < 1e6:
        raise InputError("--cell-spacing-m must be above 0")
    data = data._replace(cell_spacing_m=spacing_m or data.cell_spacing_m)
    costs = read_costs(arguments.costs, classes, arguments.decimal)
    model = _fit(data, costs, settings, None)
    if arguments.prune:
        model = _fit(data, costs, settings, model)
    with out.writing() as path:
        save_classifier(model, path)


def _prune(arguments: argparse.Namespace) -> None:
    out = output_for(arguments, "out", HRRP_MODEL)
    data = _data(arguments)
    model = _model(arguments, data)
    truth = true_classes(model, data)
    card = model.card
    if len(set(truth)) < len(card.classes):
        raise InputError(f"pruning needs profiles of every class: {', '.join(card.classes)}")
    changes = {"loss": arguments.loss, "epochs": arguments.epochs, "seed": card.settings.seed}
    settings = load_hrrp_settings(arguments.config or card.settings, **changes)
    # The network's outputs stay as they were trained.
    settings = msgspec.structs.replace(settings, by_aspect=card.settings.by_aspect)
    data = data._replace(
        labels=np.array(card.classes)[truth],
        cell_spacing_m=data.cell_spacing_m or card.cell_spacing_m,
    )
    model = _fit(data, np.array(card.costs), settings, model)
    with out.writing() as path:
        save_classifier(model, path)


def _sweep_row(name: str, found: Evaluation | InNoise) -> list[str]:
    row = [name]
    for decisions in (found.most_probable, found.least_cost):
        row += [f"{decisions.accuracy:.1%}", f"{decisions.total_cost:,.0f}"]
    return row


def _evaluate(arguments: argparse.Namespace) -> None:
    data = _data(arguments)
    found = evaluate(_model(arguments, data), data, arguments.snr)
    if arguments.json:
        print(msgspec.json.encode(found).decode())
        return
    title = f"{found.profiles:,} profiles. Rows are true, and columns the least-cost answer."
    confusion = zip(found.classes, found.least_cost.confusion, strict=True)
    rows = [[name, *row] for name, row in confusion]
    print(text_table(title, ["", *found.classes, UNKNOWN], rows))
    sweep = [_sweep_row("as given", found)]
    sweep += [_sweep_row(f"{each.snr_db:g} dB", each) for each in found.snr_sweep]
    heading = ["SNR", "most probable: right", "cost", "least cost: right", "cost"]
    print(text_table("\nWith noise added", heading, sweep))


def _predict(arguments: argparse.Namespace) -> None:
    out = output_for(arguments, "out", ANSWERS)
    data = _data(arguments, labelled=False)
    model = _model(arguments, data)
    answers = model(data.values, belief_of(data))
    rows = []
    for row, chosen in enumerate(model.answered(answers)):
        known = chosen < len(model.card.classes)
        item = data.items[row] if data.items else row
        label = model.card.classes[chosen] if known else UNKNOWN
        confidence = answers.probability[row, chosen] if known else 0.0
        rows.append((item, label, f"{confidence:.6f}", model.card.trained_on))
    write_answers(out, ("item", "label", "confidence", "trained_on"), rows)


def _simulate(arguments: argparse.Namespace) -> None:
    from ....stages.classify.hrrp.simulated import DESIGNS, fleet_profiles, simulated_profiles

    out = output_for(arguments, "out", PROFILES)
    counts = arguments.count * len(DESIGNS) if len(arguments.count) == 1 else arguments.count
    if (
        len(counts) != len(DESIGNS)
        or not 1 <= min(counts) <= max(counts) <= MAX_SIMULATED
        or arguments.seed < 0
    ):
        raise InputError(
            f"--count takes one number from 1 to {MAX_SIMULATED:,},"
            f" or one each for {', '.join(DESIGNS)}; --seed is 0 or more"
        )
    with progress("simulating", sum(counts)) as advance:
        given = arguments.seed, arguments.cell_spacing_m, advance
        if arguments.hulls == "plain":
            data: Any = simulated_profiles(counts, *given)
        else:
            data = fleet_profiles(counts, arguments.hulls, *given)
    aspects = {} if data.aspect_deg is None else {"aspect_deg": data.aspect_deg}
    with out.writing() as path, replacing(path) as file:
        np.savez(
            file,
            profiles=data.values,
            labels=data.labels,
            groups=data.groups,
            cell_spacing_m=data.cell_spacing_m,
            simulated=True,
            **aspects,
        )


def main(arguments: argparse.Namespace) -> None:
    actions = {
        "train": _train,
        "prune": _prune,
        "evaluate": _evaluate,
        "predict": _predict,
        "simulate": _simulate,
    }
    actions[arguments.action](arguments)
