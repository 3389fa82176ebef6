"""Values as they are typed on the command line."""

import argparse
import math
import re
from collections.abc import Callable
from datetime import datetime
from typing import Any

from ..pipeline.config import convert
from ..pipeline.errors import InputError
from ..stages.ingest.truth import parse_cells
from ..stages.records.areas import Area

THOUSANDS = r"[1-9]\d{0,2}(,\d{3})+(\.\d*)?"


def typed(parse: Callable[[str], Any], example: str) -> Callable[[str], Any]:
    def checked(text: str) -> Any:
        try:
            return parse(text)
        except ValueError:
            raise argparse.ArgumentTypeError(f"{text!r} is not like {example}") from None

    return checked


def pair(text: str, marks: str) -> tuple[float, float]:
    first, second = re.split(f"[{marks}]", text)
    return float(first), float(second)


def span(text: str) -> tuple[float, float]:
    """FROM-TO, or one place. The ends may be as the console prints them, such as 2,500."""
    ends = re.split(r"(?<![eE])[-:\N{EN DASH}]", text)
    if len(ends) == 1:
        if re.fullmatch(THOUSANDS, text.strip()):
            raise argparse.ArgumentTypeError(f"{text!r} may be one range or two: write FROM-TO")
        return pair(text, ",") if "," in text else (float(text), float(text))
    near, far = (
        end.replace(",", "") if re.fullmatch(THOUSANDS, end.strip()) else end for end in ends
    )
    return float(near), float(far)


def sector(text: str) -> Area:
    """Bearings, clockwise, and perhaps ranges: 350-20 or 350-20@2500-3000."""
    bearings, mark, ranges = text.replace("\N{DEGREE SIGN}", "").partition("@")
    ends = [float(end) for end in re.split(r"[-\N{EN DASH}]", bearings)]
    table = {"bearing_deg": ends * 2 if len(ends) == 1 else ends}
    try:
        return convert(table | {"range_m": span(ranges) if mark else None}, Area, repr(text))
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def moment(text: str) -> datetime | float:
    if re.match(r"(19|2\d)\d\d(-\d\d-|\d{4}T)", text):
        return datetime.fromisoformat(text)
    if not (math.isfinite(seconds := float(text)) and 0 <= seconds < 1e9):
        raise ValueError(text)
    return seconds


cells_option = typed(lambda text: () if text == "none" else parse_cells(text), "6 or 5-8,12")
span_option = typed(span, "2500-2620")
sector_option = typed(sector, "350-20, or 350-20@2500-3000 with ranges")
site_option = typed(lambda text: pair(text, ","), "44.62,-63.43")
moment_option = typed(moment, "2027-01-31T22:00Z, or 90 for seconds into a run that has no clock")
numbers_option = typed(lambda text: [float(part) for part in text.split(",")], "-10,-5,0")
integers_option = typed(lambda text: [int(part) for part in text.split(",")], "14,256")
