import argparse

from ....pipeline.errors import InputError
from ...launch import checked_recording
from ...notices import progress, say
from ...option_types import cells_option
from ...options import (
    add_feature_options,
    add_out_file,
    add_pfa_option,
    settings_from,
)
from ...outputs import DETECTOR, output_for
from ...source_options import add_file_options, source_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="*", metavar="FILE", help="recordings of clutter")
    add_out_file(parser, "MODEL")
    add("--target-cells", type=cells_option, metavar="CELLS", help="cells to leave out, from 0")
    add(
        "--simulated",
        action="store_true",
        help="train on simulated seas, as for the bundled models",
    )
    add_pfa_option(add_feature_options(parser))
    add_file_options(parser)


def main(arguments: argparse.Namespace) -> None:
    if bool(arguments.files) == arguments.simulated:
        raise InputError("give either recordings to train on, or --simulated")
    settings = settings_from(arguments)
    sources = [source_from(arguments, file) for file in arguments.files]
    recordings = [
        checked_recording(source, settings).cleaned(settings.front_end) for source in sources
    ]
    from ....stages.model.model import save_model
    from ....stages.model.pretrained import general_name, train_general
    from ....stages.retrain.offline import train_model

    if arguments.simulated:
        stream = source_from(arguments, "simulated").stream({"cells": 1, "prf_hz": 1000})
        if arguments.out.is_dir():
            arguments.out /= general_name(settings, stream.prf_hz, stream.rf_ghz)
        out = output_for(arguments, "out", DETECTOR)
        with progress("training", 1) as advance:
            model = train_general(settings, stream.prf_hz, advance, stream.rf_ghz)
    else:
        out = output_for(arguments, "out", DETECTOR)
        with progress("training", sum(each.pulses for each in recordings)) as advance:
            model = train_model(recordings, settings, arguments.target_cells, say, advance)
    with out.writing() as path:
        save_model(model, path)
    cost = f"Cost of a false alarm: {model.false_alarm_cost:.3g}"
    print(f"Wrote model {model.id} to {out.path}. {cost}.")
    threshold = f"Threshold for Pfa {settings.pfa:g}: {model.threshold(settings.pfa):.3f}"
    if settings.training.held_out:
        low, high = model.tail.interval(settings.pfa)
        print(
            f"{threshold}, from {model.tail.windows:,.0f} held-out windows. On the same sea"
            f" the true rate is {low:.2g} to {high:.2g} (95%)."
        )
    else:
        print(f"{threshold}, from the training scores. Expect several times that rate.")
