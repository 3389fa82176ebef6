import argparse
from pathlib import Path

from ....pipeline.config import preset_names
from ....pipeline.errors import InputError, require_utf8
from ....pipeline.ownership import Output, same_file
from ....stages.ingest.readers.simulated import simulated_recording
from ....stages.ingest.recording import Recording
from ....stages.ingest.truth import truth_path, write_truth
from ....stages.ingest.writers import check_suffix, write_recording
from ....stages.simulator.scenario import SCENARIOS, Scenario, load_scenario
from ...notices import progress, say
from ...options import add_keys_option, add_out_file, keys_from
from ...outputs import SIMULATED_AIS, TRUTH, named, simulation
from ..serve import serve


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("scenario", help=f"a TOML file, or one of: {', '.join(preset_names(SCENARIOS))}")
    add_out_file(parser, "FILE.npz", required=False)
    add("--bind", metavar="ENDPOINT", help="serve it live, to `seastare run ENDPOINT`")
    add("--speed", type=float, default=1.0, metavar="X", help="times real time (1); 0 is unpaced")
    add("--truth", type=Path, metavar="CSV", help="default: beside --out, as FILE.truth.csv")
    add(
        "--ais",
        metavar="URL_OR_FILE",
        help="its vessels' AIS: a log (FILE.ais.nmea beside --out), or with --bind as for --nmea",
    )
    add_keys_option(parser)
    add("--seconds", type=float, metavar="S")
    add("--cells", type=int, metavar="N")
    add("--prf", type=float, metavar="HZ")
    add("--seed", type=int, metavar="N")


def main(arguments: argparse.Namespace) -> None:
    out: Path | None = arguments.out
    if (out is None) == (arguments.bind is None):
        raise InputError("give either --out FILE or --bind ENDPOINT")
    if out and not out.name:
        raise InputError(f"--out {out} is a folder, and a file's name is needed here")
    if not arguments.speed >= 0:
        raise InputError("--speed must be 0 or more")
    changes = {name: getattr(arguments, name) for name in ("seconds", "cells", "prf", "seed")}
    scenario = load_scenario(arguments.scenario, **changes)
    recording = simulated_recording(scenario, arguments.scenario)
    truth = arguments.truth or (out and truth_path(out))
    ais = _ais_for(arguments, scenario)
    if isinstance(ais, Output):
        ais.check()
    if truth:
        _write(arguments, recording, out, truth)
    if isinstance(ais, Output):
        from ....stages.simulator.ais.sending import write_log

        with ais.writing() as path:
            write_log(scenario, path)
        say(f"Its AIS is in a log, for --ais {ais.path}")
    if out:
        shape = f"{recording.pulses:,} pulses of {recording.stream.cells} cells"
        print(f"Wrote {shape} to {out}, and {truth}.")
        return
    speed, keys = arguments.speed or None, keys_from(arguments, "radar")
    if isinstance(ais, str):
        from ..simulated_ais import AisSender

        say(f"Its AIS goes with it, for --ais {ais}")
        serve(recording, arguments.bind, speed, keys, beside=AisSender(scenario, ais).send_until)
    else:
        serve(recording, arguments.bind, speed, keys)


def _ais_for(arguments: argparse.Namespace, scenario: Scenario) -> Output | str | None:
    """The log to write, or the address to send to."""
    out, given = arguments.out, arguments.ais
    if not scenario.has_ais:
        if given:
            raise InputError(f"--ais: no target in {arguments.scenario} has an `ais` table")
        return None
    if not (ais := given or (out and str(out.with_suffix(".ais.nmea")))):
        say("Its AIS is not sent. To send it, give --ais udp://127.0.0.1:PORT.")
        return None
    if "://" not in ais:
        others = filter(None, (out, arguments.truth or (out and truth_path(out))))
        if any(same_file(Path(ais), other) for other in others):
            raise InputError(f"--ais names {ais}, which is for the recording or its truth")
        return Output(Path(ais), SIMULATED_AIS, arguments.overwrite, named(arguments, "ais"))
    if out:
        raise InputError(f"--ais {ais} goes with --bind. With --out, name a file")
    return ais


def _write(
    arguments: argparse.Namespace, recording: Recording, out: Path | None, truth: Path
) -> None:
    """Both names are checked before either file is written."""
    inputs, name = named(arguments, "out", "truth"), out.name if out else arguments.scenario
    require_utf8(name)
    truth_file = Output(truth, TRUTH, arguments.overwrite, inputs)
    if out is None:
        truth_file.check()
    else:
        check_suffix(out)
        if same_file(out, truth):
            raise InputError(f"--out and --truth both name {out}")
        samples_file = Output(out, simulation(truth), arguments.overwrite, inputs)
        samples_file.check()
        truth_file.check()
        with samples_file.writing() as path, progress("simulating", recording.pulses) as advance:
            write_recording(recording, path, advance)
    if recording.contents.truth:
        with truth_file.writing() as path:
            write_truth(path, name, recording.contents.truth())
