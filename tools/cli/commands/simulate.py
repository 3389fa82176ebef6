import argparse
from pathlib import Path

from ....pipeline.config import preset_names
from ....pipeline.errors import InputError
from ....stages.ingest.readers.simulated import simulated_recording
from ....stages.ingest.truth import truth_path, write_truth
from ....stages.ingest.writers import write_recording
from ....stages.simulator.scenario import SCENARIOS, load_scenario
from ...notices import progress
from ...options import add_keys_option, add_out_file, keys_from, refuse_to_overwrite
from ..serve import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", help=f"a TOML file, or one of: {', '.join(preset_names(SCENARIOS))}")
    add_out_file(parser, "FILE.npz", required=False)
    add("--bind", metavar="ENDPOINT", help="serve it live, to `seastare run ENDPOINT`")
    add("--speed", type=float, default=1.0, metavar="X", help="times real time (1); 0 is unpaced")
    add("--truth", type=Path, metavar="CSV", help="default: beside --out, as FILE.truth.csv")
    add_keys_option(parser)
    add("--seconds", type=float, metavar="S")
    add("--cells", type=int, metavar="N")
    add("--prf", type=float, metavar="HZ")
    add("--seed", type=int, metavar="N")


def main(arguments: argparse.Namespace) -> None:
    out: Path | None = arguments.out
    if (out is None) == (arguments.bind is None):
        raise InputError("give either --out FILE or --bind ENDPOINT")
    if not arguments.speed >= 0:
        raise InputError("--speed must be 0 or more")
    changes = {name: getattr(arguments, name) for name in ("seconds", "cells", "prf", "seed")}
    recording = simulated_recording(
        load_scenario(arguments.scenario, **changes), arguments.scenario
    )
    truth = arguments.truth or (out and truth_path(out))
    for path in filter(None, (out, truth)):
        refuse_to_overwrite(path, arguments.overwrite)
    if out:
        with progress("simulating", recording.pulses) as advance:
            write_recording(recording, out, advance)
        print(
            f"Wrote {recording.pulses:,} pulses of {recording.stream.cells} cells"
            f" to {out}, and {truth}."
        )
    if truth and recording.contents.truth:
        write_truth(truth, out.name if out else arguments.scenario, recording.contents.truth())
    if not out:
        serve(recording, arguments.bind, arguments.speed or None, keys_from(arguments, "radar"))
