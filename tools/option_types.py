"""Values as they are typed on the command line."""

import argparse
import re
from collections.abc import Callable
from typing import Any

from ..stages.ingest.truth import parse_cells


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


cells_option = typed(lambda text: () if text == "none" else parse_cells(text), "6 or 5-8,12")
span_option = typed(
    lambda text: pair(text if re.search("[-:,]", text) else f"{text}-{text}", "-:,"), "2500-2620"
)
numbers_option = typed(lambda text: [float(part) for part in text.split(",")], "-10,-5,0")
integers_option = typed(lambda text: [int(part) for part in text.split(",")], "14,256")
