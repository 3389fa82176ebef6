"""Options that several commands share."""

import argparse
import re
from collections.abc import Callable
from datetime import datetime
from pathlib import Path
from typing import Any

from ..pipeline.config import convert
from ..pipeline.errors import InputError
from ..stages.assess.table import Table, read_table
from ..stages.classify.settings import ClassifySettings
from ..stages.ingest.source import POLS, Source
from ..stages.ingest.truth import parse_cells
from ..stages.publish.settings import OutputSettings
from ..stages.settings import Settings, load_settings
from .console import say

Parser = argparse.ArgumentParser
_HEADER_FIELDS = (
    "prf_hz",
    "rf_ghz",
    "first_range_m",
    "cell_spacing_m",
    "bearing_deg",
    "site",
    "start_time",
)


def typed(parse: Callable[[str], Any], example: str) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        try:
            return parse(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not like {example}") from None

    return checked


def _pair(text: str, marks: str) -> tuple[float, float]:
    first, second = re.split(f"[{marks}]", text)
    return float(first), float(second)


cells_option = typed(lambda text: () if text == "none" else parse_cells(text), "6 or 5-8,12")
span_option = typed(
    lambda text: _pair(text if re.search("[-:,]", text) else f"{text}-{text}", "-:,"), "2500-2620"
)
numbers_option = typed(lambda text: [float(part) for part in text.split(",")], "-10,-5,0")
integers_option = typed(lambda text: [int(part) for part in text.split(",")], "14,256")


def add_stream_options(parser: Parser) -> None:
    group = parser.add_argument_group("the radar (these override what the source says)")
    add = group.add_argument
    add("--prf", dest="prf_hz", type=float, metavar="HZ", help="pulses a second")
    add("--rf-ghz", type=float, metavar="GHZ", help="carrier frequency")
    add("--first-range-m", type=float, metavar="M", help="range of cell 0")
    add("--cell-spacing-m", type=float, metavar="M", help="distance between cells")
    add("--bearing-deg", type=float, metavar="DEG", help="true bearing of the beam")
    site = typed(lambda text: _pair(text, ","), "44.62,-63.43")
    add("--site", type=site, metavar="LAT,LON", help="degrees north and east")
    time = typed(
        lambda text: text if text == "now" else datetime.fromisoformat(text).isoformat(),
        "2027-01-31T12:00:00Z",
    )
    add("--start-time", type=time, metavar="ISO", help="of pulse 0, in UTC unless it says; or now")
    add("--raw", action="store_true", help="bare complex64, as GNU Radio sends and saves it")
    add("--cells", type=int, metavar="N", help="samples in a pulse, where the source does not say")
    add("--correct-iq", action="store_true", help="correct the receiver's offset and imbalance")


def add_file_options(parser: Parser, trimming: bool = True) -> None:
    add_stream_options(parser)
    add = parser.add_argument_group("reading the file").add_argument
    add("--pol", type=str.lower, choices=POLS, help="default: hh if it is there")
    add("--dtype", metavar="TYPE", help="of a raw file: cf32_le, ci16_le, ci16_be, cu8, ...")
    add("--variable", metavar="NAME", help="the array of samples, or two as I,Q")
    add(
        "--axes",
        choices=("pulses,cells", "cells,pulses"),
        metavar="ORDER",
        help="pulses,cells or cells,pulses",
    )
    add(
        "--adc-order",
        type=integers_option,
        metavar="A,B,C,D",
        help="IPIX: like I, like Q, cross I, cross Q",
    )
    if trimming:
        add("--start", dest="start_s", type=float, metavar="S", help="skip to this many seconds")
        add("--stop", dest="stop_s", type=float, metavar="S", help="end at this many seconds")


def add_feature_options(parser: Parser) -> Any:
    group = parser.add_argument_group("the detector")
    add = group.add_argument
    add(
        "--config",
        default="default",
        metavar="PRESET_OR_PATH",
        help="default, paper or a TOML file",
    )
    add("--window", type=int, metavar="N", help="pulses in a window, 128 to 2048 (512)")
    add("--hop", type=int, metavar="N", help="pulses between windows (half a window)")
    return group


def add_pfa_option(group: Any) -> None:
    group.add_argument("--pfa", type=float, metavar="P", help="false-alarm rate of a window (1e-3)")


def add_span_options(group: Any, kind: str) -> None:
    """`kind` is "mask" or "zone"."""
    effect = (
        "ignore these ranges" if kind == "mask" else "raise an alarm for a track in these ranges"
    )
    for name, unit in ((f"--{kind}", "metres"), (f"--{kind}-cells", "cells")):
        described = f"{effect}, in {unit}; may be repeated"
        group.add_argument(
            name, type=span_option, action="append", metavar="FROM-TO", help=described
        )


def add_detector_options(parser: Parser) -> None:
    group = add_feature_options(parser)
    add_pfa_option(group)
    add = group.add_argument
    add("--model", help="from `seastare train`; default: trained on simulated seas")
    add("--frozen", action="store_true", default=None, help="no retraining or recalibration")
    add("--false-tracks-per-hour", type=float, metavar="N", help="over all cells (1)")
    add_span_options(group, "mask")


def add_device_option(group: Any) -> None:
    group.add_argument("--device", choices=("auto", "cpu", "cuda"), help="for the features (auto)")


def add_keys_option(group: Any) -> None:
    group.add_argument(
        "--keys", metavar="DIR", help="from `seastare keys`, for links between hosts"
    )


def keys_from(arguments: argparse.Namespace, name: str) -> Any:
    from ..pipeline.keys import Keys

    return Keys(arguments.keys, name) if arguments.keys else None


def add_pipeline_options(parser: Parser) -> None:
    add_detector_options(parser)
    group = parser.add_argument_group("the pipeline")
    add = group.add_argument
    add("--out", metavar="DIR", help="folder for the results")
    add("--overwrite", action="store_true", help="replace earlier results in that folder")
    add("--scores", action="store_true", default=None, help="write every window's score")
    add("--workers", type=int, metavar="N", help="feature processes (default: to suit the machine)")
    add_span_options(group, "zone")
    add_device_option(group)
    add_keys_option(group)
    add = parser.add_argument_group("classifying tracks").add_argument
    add("--hrrp-model", metavar="MODEL", help="from `seastare hrrp train`, or `simulator`")
    add("--ship-model", metavar="MODEL", help="from `seastare ship train`, or `simulator`")
    add("--chips", metavar="ENDPOINT", help="listen here for a camera's or SAR system's chips")
    add("--save-looks", metavar="DIR", help="keep each track's profiles and chips, for labelling")
    add = parser.add_argument_group("other outputs").add_argument
    add("--publish", action="append", metavar="ENDPOINT", help="also publish to subscribers here")
    add("--csv", action="store_true", default=None, help="write detections and tracks as CSV too")
    add(
        "--nmea",
        action="append",
        metavar="URL",
        help="udp://HOST:PORT sends; tcp://HOST:PORT listens",
    )
    add("--sentences", type=lambda text: text.upper().split(","), metavar="TTM,TLL", help="(both)")
    add("--asterix", action="append", metavar="URL", help="category 062, addressed as for --nmea")
    add("--sac-sic", type=integers_option, metavar="SAC,SIC", help="ASTERIX data source (0,0)")
    add("--metrics", metavar="[HOST:]PORT", help="serve Prometheus metrics")
    add(
        "--record",
        metavar="NAME",
        help="record the pulses and the run as NAME.sigmf-meta and -data",
    )


def settings_from(arguments: argparse.Namespace) -> Settings:
    given = vars(arguments).get
    return load_settings(
        given("config", "default"),
        **{name: given(name) for name in ("pfa", "hop", "frozen", "model")},
        features={"window": given("window")},
        track={
            "false_tracks_per_hour": given("false_tracks_per_hour"),
            "mask_m": given("mask"),
            "mask_cells": given("mask_cells"),
            "zone_m": given("zone"),
            "zone_cells": given("zone_cells"),
        },
        run={name: given(name) for name in ("workers", "device", "block", "scores", "keys")},
        classify={name: given(name) for name in ClassifySettings.__struct_fields__},
        output={name: given(name) for name in OutputSettings.__struct_fields__},
    )


def make_source(location: str | Path, **options: Any) -> Source:
    """Options are fields of `Source` or of `Stream`; those that are None are left out."""
    options = {name: value for name, value in options.items() if value is not None}
    overrides = {name: options.pop(name) for name in _HEADER_FIELDS if name in options}
    return convert(options | {"location": str(location), "overrides": overrides}, Source, "options")


def source_from(arguments: argparse.Namespace, location: str | Path, **more: Any) -> Source:
    names = (*_HEADER_FIELDS, *Source.__struct_fields__)
    given = {name: value for name, value in vars(arguments).items() if name in names}
    return make_source(location, **given | more)


def add_out_file(parser: Parser, metavar: str, required: bool = True) -> None:
    parser.add_argument("--out", type=Path, required=required, metavar=metavar)
    parser.add_argument("--overwrite", action="store_true", help="replace that file if it exists")


def add_batch_options(parser: Parser) -> None:
    add = parser.add_argument_group("many files").add_argument
    add(
        "--jobs",
        type=int,
        choices=range(1025),
        default=0,
        metavar="N",
        help="files at once (default: one a core)",
    )
    add("--scheduler", metavar="ADDRESS", help="a Dask cluster that sees the same files")


def add_table_options(parser: Parser) -> None:
    add = parser.add_argument
    add("table", type=Path, help="delimited text, or the .npz from `seastare features`")
    add(
        "--drop",
        action="extend",
        nargs="+",
        default=[],
        metavar="COL",
        help="names or indices to leave out",
    )
    add("--json", action="store_true")
    add("--plot", type=Path, metavar="FILE.png", help="or .svg or .pdf")
    add("--overwrite", action="store_true", help="replace that picture if it exists")


def table_from(
    arguments: argparse.Namespace, label: str | None = None, target_cells: Any = None
) -> Table:
    if plot := arguments.plot:
        if plot.suffix.lower() not in (".png", ".svg", ".pdf"):
            raise InputError(f"--plot {plot}: the name must end in .png, .svg or .pdf")
        refuse_to_overwrite(plot, arguments.overwrite)
    table = read_table(arguments.table, label, arguments.drop, target_cells)
    for note in table.notes:
        say(f"{arguments.table}: {note}.")
    return table


def refuse_to_overwrite(path: Path, overwrite: bool) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder; --out takes a file name here")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or give --overwrite")
