"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import Any

import msgspec

from ..pipeline.config import Table, convert
from ..pipeline.errors import InputError
from ..stages.assembly.settings import Settings, changed_settings, load_settings
from ..stages.classify.settings import ClassifySettings
from ..stages.publish.settings import OutputSettings
from ..stages.records.areas import Area
from ..stages.track.areas.geojson import read_areas
from .option_types import integers_option, moment_option, sector_option, span_option

Parser = argparse.ArgumentParser


def add_feature_options(parser: Parser) -> Any:
    group = parser.add_argument_group("the detector")
    add = group.add_argument
    add(
        "--config",
        default="default",
        metavar="PRESET_OR_PATH",
        help="default, paper or a TOML file",
    )
    length = group.add_mutually_exclusive_group().add_argument
    length("--window-s", type=float, metavar="S", help="seconds in a window (0.512)")
    length("--window", type=int, metavar="N", help="the same in pulses, from 128")
    add("--hop", type=int, metavar="N", help="pulses between windows (half a window)")
    add(
        "--feature",
        action="append",
        metavar="MODULE:FUNCTION",
        help="a feature of your own, or an installed one's name; may be repeated",
    )
    add(
        "--no-front-end",
        dest="front_end",
        action="store_false",
        default=None,
        help="leave DC, hum, spurs, leakage and range sidelobes in the signal",
    )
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
    add_area_options(group, kind, f"--{kind}-")


def add_area_options(group: Any, kind: str, prefix: str) -> None:
    add = group.add_argument
    add(
        f"{prefix}sector",
        dest=f"{kind}_sector",
        type=sector_option,
        action="append",
        metavar="DEG-DEG[@FROM-TO]",
        help="a sector, clockwise in degrees true, with its ranges in metres if it has any",
    )
    add(
        f"{prefix}geojson",
        dest=f"{kind}_geojson",
        type=Path,
        action="append",
        metavar="FILE",
        help="the polygons in a GeoJSON file",
    )
    if kind == "zone":
        add(
            "--unmatched-only",
            action="store_true",
            help="the zones given here alarm only on tracks that have no AIS",
        )


def spans_and_areas(arguments: argparse.Namespace, kind: str) -> Table:
    """The masks or zones that were typed, by the names of their settings. The rest are None."""
    given = vars(arguments).get
    metres, cells = given(kind), given(f"{kind}_cells")
    areas: list[Area] = [*(given(f"{kind}_sector") or ())]
    for path in given(f"{kind}_geojson") or ():
        areas += read_areas(path, "masks" if kind == "mask" else "zones")
    if kind == "zone" and given("unmatched_only"):
        if cells or not (areas or metres):
            raise InputError("--unmatched-only goes with zones in metres, sectors or polygons")
        areas += [convert({"range_m": span}, Area, "the zone") for span in metres or ()]
        areas = [msgspec.structs.replace(area, unmatched_only=True) for area in areas]
        metres = None
    tables = msgspec.to_builtins(areas) or None
    return {f"{kind}_m": metres, f"{kind}_cells": cells, f"{kind}_areas": tables}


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
    add(
        "--overwrite", action="store_true", help="replace seastare's earlier results in that folder"
    )
    add("--scores", action="store_true", default=None, help="write every window's score")
    add("--workers", type=int, metavar="N", help="feature processes (default: to suit the machine)")
    add(
        "--ais",
        metavar="URL_OR_FILE",
        help="match tracks with AIS: udp://[HOST]:PORT listens, tcp://HOST:PORT connects, or a log",
    )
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
    add("--geojson", action="store_true", default=None, help="write tracks.geojson at the end")
    add(
        "--nmea",
        action="append",
        metavar="URL",
        help="udp://HOST:PORT sends; tcp://HOST:PORT listens",
    )
    add(
        "--sentences",
        type=lambda text: text.upper().split(","),
        metavar="TTM,TLL",
        help="(TLL if the site is known, or else TTM)",
    )
    add("--asterix", action="append", metavar="URL", help="category 062, addressed as for --nmea")
    add("--sac-sic", type=integers_option, metavar="SAC,SIC", help="ASTERIX data source (0,0)")
    add("--metrics", metavar="[HOST:]PORT", help="serve Prometheus metrics")
    add(
        "--record",
        metavar="NAME",
        help="record the pulses and the run as NAME.sigmf-meta and -data",
    )


def settings_from(arguments: argparse.Namespace, base: Settings | None = None) -> Settings:
    """The options, laid over `base`, or else over the file or preset that they name."""
    given = vars(arguments).get
    # Seconds given here also beat the pulses of a config file.
    window = 0 if given("window_s") and not given("window") else given("window")
    return changed_settings(
        base or load_settings(given("config", "default")),
        **{name: given(name) for name in ("pfa", "hop", "frozen", "model", "front_end")},
        features={"window": window, "window_s": given("window_s"), "plugins": given("feature")},
        track={
            "false_tracks_per_hour": given("false_tracks_per_hour"),
            **spans_and_areas(arguments, "mask"),
            **spans_and_areas(arguments, "zone"),
        },
        ais={"source": given("ais")},
        run={name: given(name) for name in ("workers", "device", "block", "scores", "keys")},
        classify={name: given(name) for name in ClassifySettings.__struct_fields__},
        output={name: given(name) for name in OutputSettings.__struct_fields__},
    )


def add_out_file(parser: Parser, metavar: str, required: bool = True) -> None:
    parser.add_argument("--out", type=Path, required=required, metavar=metavar)
    parser.add_argument(
        "--overwrite", action="store_true", help="replace an earlier one of seastare's"
    )


def add_past_options(parser: Parser) -> None:
    add = parser.add_argument
    add("folder", type=Path, help="the --out of a run that is going, finished or killed")
    for option, name, end in (("--from", "since", "start"), ("--to", "until", "end")):
        described = f"ISO 8601, in UTC unless it says; or seconds (default: the history's {end})"
        add(option, dest=name, type=moment_option, metavar="TIME", help=described)
    add("--files", action="store_true", help="read the result files, and not the history")


def add_coastline_option(parser: Parser) -> None:
    parser.add_argument(
        "--coastline", type=Path, metavar="FILE", help="GeoJSON for the plan view, of up to 20 MB"
    )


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
