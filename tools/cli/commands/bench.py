import argparse
import platform
import shutil
import tempfile
from pathlib import Path

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.machine import cores
from ....stages.features.settings import WINDOW_S
from ....stages.ingest.formats import open_source
from ....stages.ingest.readers.simulated import simulated_recording
from ....stages.ingest.source import Source
from ....stages.ingest.writers import write_recording
from ....stages.simulator.scenario import load_scenario
from ...bench.report import Report, Runs, Swath, best_replay_rate
from ...notices import progress
from ...option_types import integers_option
from ...options import add_device_option, add_out_file
from ...outputs import BENCHMARK, output_for
from ...tables import text_table
from ..classifiers import needing_torch

# Wide swaths are simulated for less time, to keep their files to this size.
DEFAULT_BYTES = 2e9


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "--cells",
        type=integers_option,
        default=[14, 256, 2048, 16384],
        metavar="N,..",
        help="(14,256,2048,16384)",
    )
    add("--seconds", type=float, metavar="S", help="of each recording (60, or what fits 2 GB)")
    add(
        "--live-seconds",
        type=float,
        default=10,
        metavar="S",
        help="of each live run (10); 0 skips them",
    )
    add("--kernel-only", action="store_true", help="takes seconds, where the whole takes minutes")
    add(
        "--yardstick",
        type=Path,
        metavar="SCRIPT",
        help="take ratios to a script that prints windows/s",
    )
    add("--radars", action="store_true", help="time other kinds of radar and a first start instead")
    add("--tables", action="store_true", help="time `separability` and `select` instead")
    add("--commands", action="store_true", help="time every other command and Python call instead")
    add("--hrrp", action="store_true", help="time the range-profile classifier instead")
    add("--ship", nargs="?", const="simulator", metavar="MODEL", help="time a ship model instead")
    add("--json", action="store_true", help="print JSON instead of tables")
    add_out_file(parser, "FILE.json", required=False)
    add_device_option(parser)


def _through_pipeline(cells: int, arguments: argparse.Namespace, folder: Path) -> Runs:
    from ...bench import parts, whole

    seconds = arguments.seconds or min(60, DEFAULT_BYTES / (8000 * cells))
    length_s = max(seconds, arguments.live_seconds)
    path = folder / "sea.npz"
    if (needed := 8000 * cells * length_s) > shutil.disk_usage(folder).free:
        raise InputError(f"{folder} has no room for a recording of {needed / 1e9:.1f} GB")
    write_recording(
        simulated_recording(load_scenario("moderate", length_s, cells, seed=cells)), path, int
    )
    device = ["--device", arguments.device or "auto"]
    stages = parts.stage_rates(open_source(Source(str(path), stop_s=seconds)))
    startup = whole.startup_figures(path, folder / "out")
    replay = whole.replay_figures(path, folder / "out", "--stop", seconds, *device)
    live = None
    if arguments.live_seconds:
        feed = open_source(Source(str(path), stop_s=arguments.live_seconds))
        live = whole.live_figures(feed, folder, *device)
    return Runs(seconds, stages, startup, replay, live)


def _pipeline_report(arguments: argparse.Namespace) -> Report:
    from ...bench import parts, readers

    sizes = []
    with (
        tempfile.TemporaryDirectory() as folder,
        progress("measuring", 1 + len(arguments.cells)) as advance,
    ):
        reference = parts.reference_rates(arguments.yardstick)
        for cells in arguments.cells:
            advance(1)
            kernels = parts.kernel_rates(cells, arguments.device or "auto")
            runs = (
                None if arguments.kernel_only else _through_pipeline(cells, arguments, Path(folder))
            )
            sizes.append(Swath(cells, kernels, runs))
    reader_rates = {}
    if not arguments.kernel_only:
        seconds = min(arguments.seconds or 8, 8)
        reader_rates = readers.reader_rates(min(max(arguments.cells), 2048), seconds)
    best = best_replay_rate(sizes)
    return Report(
        machine=platform.machine(),
        cores=cores(),
        sizes=sizes,
        reference=reference,
        ratios_to="yardstick" if arguments.yardstick else "baseline",
        readers=reader_rates,
        live_cells=int(round(best * WINDOW_S / 2, -2)),
    )


def _listed(title: str, figures: dict[str, float]) -> tuple[object, str]:
    rows = [[name, f"{value:,.3f}"] for name, value in figures.items()]
    return figures, text_table(title, ["", ""], rows)


def _measure(arguments: argparse.Namespace) -> tuple[object, str]:
    """The figures for JSON, and as text."""
    if arguments.radars:
        from ...bench.radars import radar_figures, radars_text

        with tempfile.TemporaryDirectory() as folder:
            radars = radar_figures(Path(folder))
        return {name: each.as_json() for name, each in radars.items()}, radars_text(radars)
    if arguments.tables:
        from ...bench.tables import table_figures

        with tempfile.TemporaryDirectory() as folder:
            return _listed("Tables of 30 columns", table_figures(Path(folder)))
    if arguments.commands:
        from ...bench.commands import command_figures

        with tempfile.TemporaryDirectory() as folder:
            seconds = command_figures(Path(folder))
        rows = [[name, *(f"{s:.2f}" for s in each.values())] for name, each in seconds.items()]
        return seconds, text_table("Seconds", ["", "small", "large"], rows)
    if arguments.ship:
        return _listed(
            "On one core", needing_torch("tools.bench.ship").ship_figures(arguments.ship)
        )
    if arguments.hrrp:
        return _listed("On one core", needing_torch("tools.bench.hrrp").hrrp_figures())
    report = _pipeline_report(arguments)
    return report.as_json(), report.as_text()


def main(arguments: argparse.Namespace) -> None:
    out = output_for(arguments, "out", BENCHMARK) if arguments.out else None
    if min(arguments.cells) < 8 or (arguments.seconds or 1) < 1 or 0 < arguments.live_seconds < 1:
        raise InputError("a benchmark needs at least 8 cells and 1 second")
    figures, text = _measure(arguments)
    document = msgspec.json.format(msgspec.json.encode(figures))
    print(document.decode() if arguments.json else text)
    if out:
        out.write(document + b"\n")
