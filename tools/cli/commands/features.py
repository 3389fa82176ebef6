import argparse

import msgspec
import numpy as np

from ....pipeline.files import GrowingNpz
from ...launch import checked_recording
from ...notices import progress
from ...options import (
    add_device_option,
    add_feature_options,
    add_out_file,
    settings_from,
)
from ...outputs import FEATURES, output_for
from ...source_options import add_file_options, source_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file")
    add_out_file(parser, "FILE.npz")
    add_device_option(add_feature_options(parser))
    add_file_options(parser)


def main(arguments: argparse.Namespace) -> None:
    settings = msgspec.structs.replace(settings_from(arguments), frozen=True)  # keeps no patches
    out = output_for(arguments, "out", FEATURES)
    recording = checked_recording(source_from(arguments, arguments.file), settings).one_channel()
    settings = settings.for_stream(recording.stream)
    from ...in_process import describe

    windows = 0
    with out.writing() as path, progress("features", recording.pulses) as advance:
        table = GrowingNpz(path)
        for window, found, *_ in describe(recording, settings, advance):
            table.append(
                features=found.values[None], live=found.live[None], pulse=np.array([window.pulse])
            )
            windows += 1
        table.save(names=np.array(settings.features.names))
    shape = f"{windows:,} windows of {recording.stream.cells} cells"
    print(f"Wrote {len(settings.features.names)} features for {shape} to {arguments.out}.")
