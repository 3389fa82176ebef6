"""Values as they are typed on the command line."""

import argparse
import re
from collections.abc import Callable
from typing import Any

from ..stages.ingest.truth import parse_cells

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


cells_option = typed(lambda text: () if text == "none" else parse_cells(text), "6 or 5-8,12")
span_option = typed(span, "2500-2620")
numbers_option = typed(lambda text: [float(part) for part in text.split(",")], "-10,-5,0")
integers_option = typed(lambda text: [int(part) for part in text.split(",")], "14,256")
