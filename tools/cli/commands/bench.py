import argparse
import platform
import shutil
import tempfile
from pathlib import Path
from typing import Any

import msgspec

from ....pipeline.errors import InputError
from ....pipeline.machine import cores
from ....stages.assembly.settings import Settings
from ....stages.ingest.formats import open_source
from ....stages.ingest.readers.simulated import simulated_recording
from ....stages.ingest.source import Source
from ....stages.ingest.writers import write_recording
from ....stages.simulator.scenario import load_scenario
from ...notices import progress
from ...option_types import integers_option
from ...options import add_device_option, add_out_file
from ...outputs import BENCHMARK, output_for
from ...tables import text_table
from ..classifiers import needing_torch

Record = dict[str, Any]
# Wide swaths are simulated for less time, to keep their files to this size.
DEFAULT_BYTES = 2e9
RATES = {
    "kernel": "feature kernel, one core",
    "kernel_gpu": "feature kernel, GPU",
    "read": "stage: read",
    "features": "stage: features",
    "detect": "stage: detect, track",
    "pipeline": "replay, whole process",
}
OTHERS = {
    "seconds": ("recording, s", ".0f"),
    "replay_s": ("replay, s", ".2f"),
    "replay_retrains": ("retrains in it", "d"),
    "peak_mb": ("peak memory, MB", ",.0f"),
    "delay_median_ms": ("live delay, median ms", ".1f"),
    "delay_p99_ms": ("live delay, 99% ms", ".1f"),
    "live_dropped": ("live pulses dropped", ",d"),
    "live_retrains": ("retrains in it", "d"),
}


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
    add("--tables", action="store_true", help="time `separability` and `select` instead")
    add("--commands", action="store_true", help="time every other command and Python call instead")
    add("--hrrp", action="store_true", help="time the range-profile classifier instead")
    add("--ship", nargs="?", const="simulator", metavar="MODEL", help="time a ship model instead")
    add("--json", action="store_true", help="print JSON instead of tables")
    add_out_file(parser, "FILE.json", required=False)
    add_device_option(parser)


def _through_pipeline(cells: int, arguments: argparse.Namespace, folder: Path) -> Record:
    from ...bench import parts, whole

    seconds = arguments.seconds or min(60, DEFAULT_BYTES / (8000 * cells))
    length_s, path = max(seconds, arguments.live_seconds), folder / "sea.npz"
    if (needed := 8000 * cells * length_s) > shutil.disk_usage(folder).free:
        raise InputError(f"{folder} has no room for a recording of {needed / 1e9:.1f} GB")
    write_recording(
        simulated_recording(load_scenario("moderate", length_s, cells, seed=cells)), path, int
    )
    device = ["--device", arguments.device or "auto"]
    figures = {"seconds": seconds} | parts.stage_rates(
        open_source(Source(str(path), stop_s=seconds))
    )
    figures["startup"] = whole.startup_figures(path, folder / "out")
    figures |= whole.replay_figures(path, folder / "out", "--stop", seconds, *device)
    if arguments.live_seconds:
        feed = open_source(Source(str(path), stop_s=arguments.live_seconds))
        figures |= whole.live_figures(feed, folder, *device)
    return figures


def _text(report: Record) -> str:
    against, sizes = report["ratios_to"], report["sizes"]

    def rate(value: float | None) -> str:
        return f"{value:,.0f} ({value / report['reference'][against]:,.1f}x)" if value else "-"

    rows = [
        [name, *(rate(size[key]) for size in sizes)]
        for key, name in RATES.items()
        if any(size.get(key) for size in sizes)
    ]
    rows += [
        [name, *(format(size[key], form) for size in sizes)]
        for key, (name, form) in OTHERS.items()
        if key in sizes[0]
    ]
    rows += [
        [f"start-up: {key[:-2]}, s", *(f"{size['startup'][key]:.2f}" for size in sizes)]
        for key in sizes[0].get("startup", ())
    ]
    references = [
        [name.replace("_", " "), rate(value)] for name, value in report["reference"].items()
    ]
    parts = [
        text_table(
            "On one core. A window is 512 pulses of one cell.", ["", "windows/s"], references
        ),
        text_table(
            f"Windows a second (and times the {against}), on {report['cores']} cores",
            ["cells", *(f"{size['cells']:,}" for size in sizes)],
            rows,
        ),
    ]
    if readers := report.get("readers"):
        best = max(size["pipeline"] for size in sizes)
        rows = [[name, rate(value), f"{value / best:.1f}"] for name, value in readers.items()]
        parts.append(
            text_table("Reading, on one core", ["", "windows/s", "times the best replay"], rows)
        )
    if live := report.get("live_cells"):
        parts.append(
            f"At its best replay rate, this machine holds about {live:,} cells live at 1 kHz."
        )
    return "\n\n".join(parts)


def _scratch_report(tables: bool) -> Record:
    from ...bench.commands import command_figures
    from ...bench.tables import table_figures

    with tempfile.TemporaryDirectory() as folder:
        return (table_figures if tables else command_figures)(Path(folder))


def _classifier_report(arguments: argparse.Namespace) -> Record:
    if arguments.ship:
        return needing_torch("tools.bench.ship").ship_figures(arguments.ship)
    return needing_torch("tools.bench.hrrp").hrrp_figures()


def _pipeline_report(arguments: argparse.Namespace) -> Record:
    from ...bench import parts, readers

    report: Record = {"machine": platform.machine(), "cores": cores(), "sizes": []}
    with (
        tempfile.TemporaryDirectory() as folder,
        progress("measuring", 1 + len(arguments.cells)) as advance,
    ):
        report["reference"] = parts.reference_rates(arguments.yardstick)
        report["ratios_to"] = "yardstick" if arguments.yardstick else "baseline"
        for cells in arguments.cells:
            advance(1)
            size = {"cells": cells} | parts.kernel_rates(cells, arguments.device or "auto")
            more = (
                {} if arguments.kernel_only else _through_pipeline(cells, arguments, Path(folder))
            )
            report["sizes"].append(size | more)
    if not arguments.kernel_only:
        report["readers"] = readers.reader_rates(
            min(max(arguments.cells), 2048), min(arguments.seconds or 8, 8)
        )
        best = max(size["pipeline"] for size in report["sizes"])
        report["live_cells"] = int(round(best * Settings().hop_pulses / 1000, -2))
    return report


def main(arguments: argparse.Namespace) -> None:
    out = output_for(arguments, "out", BENCHMARK) if arguments.out else None
    if min(arguments.cells) < 8 or (arguments.seconds or 1) < 1 or 0 < arguments.live_seconds < 1:
        raise InputError("a benchmark needs at least 8 cells and 1 second")
    other = arguments.tables or arguments.hrrp or arguments.ship
    if arguments.tables or arguments.commands:
        report = _scratch_report(arguments.tables)
    else:
        report = _classifier_report(arguments) if other else _pipeline_report(arguments)
    document = msgspec.json.format(msgspec.json.encode(report))
    if arguments.json:
        print(document.decode())
    elif arguments.commands:
        rows = [[name, *(f"{s:.2f}" for s in each.values())] for name, each in report.items()]
        print(text_table("Seconds", ["", "small", "large"], rows))
    elif other:
        print(
            text_table(
                "Tables of 30 columns" if arguments.tables else "On one core",
                ["", ""],
                [[k, f"{v:,.3f}"] for k, v in report.items()],
            )
        )
    else:
        print(_text(report))
    if out:
        out.write(document + b"\n")
