"""The options that say where pulses come from, and how to read them."""

import argparse
from datetime import datetime
from pathlib import Path
from typing import Any

from ..pipeline.config import convert
from ..stages.ingest.source import Source
from ..stages.records.stream import ASSUMED_BEAMWIDTH_DEG
from .option_types import integers_option, pair, site_option, typed

Parser = argparse.ArgumentParser
_HEADER_FIELDS = (
    "prf_hz",
    "rf_ghz",
    "first_range_m",
    "cell_spacing_m",
    "bearing_deg",
    "beamwidth_deg",
    "site",
    "start_time",
)


def add_stream_options(parser: Parser) -> None:
    group = parser.add_argument_group("the radar (these override what the source says)")
    add = group.add_argument
    add("--prf", dest="prf_hz", type=float, metavar="HZ", help="pulses a second")
    add("--rf-ghz", type=float, metavar="GHZ", help="carrier frequency")
    add("--first-range-m", type=float, metavar="M", help="range of cell 0")
    add("--cell-spacing-m", type=float, metavar="M", help="distance between cells")
    add("--bearing-deg", type=float, metavar="DEG", help="true bearing of the beam")
    add(
        "--beamwidth-deg",
        type=float,
        metavar="DEG",
        help=f"one way, 3 dB down; {ASSUMED_BEAMWIDTH_DEG:g} where the source does not say",
    )
    add("--site", type=site_option, metavar="LAT,LON", help="degrees north and east")
    time = typed(
        lambda text: text if text == "now" else datetime.fromisoformat(text).isoformat(),
        "2027-01-31T12:00:00Z",
    )
    add("--start-time", type=time, metavar="ISO", help="of pulse 0, in UTC unless it says; or now")
    add("--raw", action="store_true", help="bare complex64, as GNU Radio sends and saves it")
    add("--dtype", metavar="TYPE", help="bare samples of another type: ci16_le, ci16_be, cu8, ...")
    add("--cells", type=int, metavar="N", help="samples in a pulse, where the source does not say")
    add("--correct-iq", action="store_true", help="correct the receiver's offset and imbalance")
    add("--channels", metavar="LIST", help="the samples' last axis, such as hh,hv,vh,vv")
    add(
        "--pol",
        metavar="LIST",
        help="which to use: such as hh, or hh,vv, or all. Default: all that are live",
    )
    _add_compression_options(parser)


def _add_compression_options(parser: Parser) -> None:
    add = parser.add_argument_group(
        "rows that are raw samples, and not yet range cells"
    ).add_argument
    sweep = typed(lambda text: pair(text, ","), "20e6,10e-6")
    add(
        "--chirp",
        type=sweep,
        metavar="HZ,SECONDS",
        help="compress linear chirps of this bandwidth (negative sweeps down) and length",
    )
    add("--replica", metavar="FILE", help="compress with the transmitted pulse in this file")
    add("--fmcw", type=sweep, metavar="HZ,SECONDS", help="rows are the beats of such sweeps")
    add(
        "--sample-rate",
        dest="sample_rate_hz",
        type=float,
        metavar="HZ",
        help="of the samples within a row; it also replaces a raw feed's rx_rate tag",
    )


def add_feed_options(parser: Parser) -> None:
    add_stream_options(parser)
    add = parser.add_argument_group("a raw feed").add_argument
    add(
        "--aligned",
        action="store_true",
        help="vouch that its first sample is cell 0, and that no part of a pulse is ever lost",
    )


def add_file_options(parser: Parser) -> None:
    add_stream_options(parser)
    add = parser.add_argument_group("reading the file").add_argument
    add(
        "--variable",
        metavar="NAME",
        help="the array of samples, or two as I,Q; or a file in an archive",
    )
    add("--channel", type=int, metavar="N", help="SigMF: which channel of fast time; default 0")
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
    add("--decimal", choices=("point", "comma"), help="of a text file, where it is in doubt")
    add(
        "--columns",
        metavar="LIST",
        help="what a text file's columns are, in place of its header: such as time,skip,i,q (the"
        " last names repeat)",
    )
    add("--start", dest="start_s", type=float, metavar="S", help="skip to this many seconds")
    add("--stop", dest="stop_s", type=float, metavar="S", help="end at this many seconds")


def make_source(location: str | Path, **options: Any) -> Source:
    """Options are fields of `Source` or of `Stream`; those that are None are left out."""
    options = {name: value for name, value in options.items() if value is not None}
    if options.get("live") and "dtype" in options:
        options["raw"] = True
    for name in {"pol", "channels"} & options.keys():
        listed = options[name]
        text = ",".join(map(str, listed)) if isinstance(listed, list | tuple) else str(listed)
        options[name] = text.strip().lower()
    if "replica" in options:
        options["replica"] = str(options["replica"])
    overrides = {name: options.pop(name) for name in _HEADER_FIELDS if name in options}
    return convert(options | {"location": str(location), "overrides": overrides}, Source, "options")


def source_from(arguments: argparse.Namespace, location: str | Path, **more: Any) -> Source:
    names = (*_HEADER_FIELDS, *Source.__struct_fields__)
    given = {name: value for name, value in vars(arguments).items() if name in names}
    return make_source(location, **given | more)
