"""How each case of a suite came out, as text and as JUnit XML."""

import re
from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from ...pipeline.files import replacing
from .differences import Difference

SHOWN = 5
State = Literal["same", "differs", "new", "recorded", "error"]


class CaseResult(NamedTuple):
    name: str
    state: State
    differences: list[Difference]
    notes: list[str]

    @property
    def failed(self) -> bool:
        return self.state in ("differs", "new", "error")

    @property
    def headline(self) -> str:
        counts = Counter((each.what, each.kind) for each in self.differences)
        counted = [f"{n} {what}{'s' if n > 1 else ''} {kind}" for (what, kind), n in counts.items()]
        return "; ".join([", ".join(counted), *self.notes] if counted else self.notes)

    def details(self, most: int) -> list[str]:
        """Tracks first, since they matter more, and at most `most` of each kind."""
        seen: Counter[tuple[str, str]] = Counter()
        ordered = sorted(self.differences, key=lambda each: each.what != "track")
        lines = []
        for what, kind, text in ordered:
            seen[what, kind] += 1
            if seen[what, kind] <= most:
                lines.append(f"{what} {kind}: {text}")
        if hidden := len(ordered) - len(lines):
            lines.append(f"and {hidden} more")
        return lines


def report_text(results: list[CaseResult]) -> str:
    lines = []
    for result in results:
        line = f"{result.state:9}{result.name}"
        lines.append(f"{line}: {result.headline}" if result.headline else line)
        lines += [f"           {line}" for line in result.details(SHOWN)]
    counts = Counter(result.state for result in results)
    return "\n".join([*lines, ", ".join(f"{count} {state}" for state, count in counts.items())])


def _legal(text: str) -> str:
    return re.sub("[\0-\b\v-\x1f]", "?", text)


def write_junit(results: list[CaseResult], path: Path) -> None:
    errors = sum(result.state == "error" for result in results)
    counts = {
        "tests": len(results),
        "errors": errors,
        "failures": sum(result.failed for result in results) - errors,
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {key: str(n) for key, n in counts.items()}, name="seastare regress"
    )
    for result in results:
        case = ElementTree.SubElement(
            suite, "testcase", classname="regress", name=_legal(result.name)
        )
        if result.failed:
            tag = "error" if result.state == "error" else "failure"
            ElementTree.SubElement(case, tag, message=_legal(result.headline)).text = "\n".join(
                result.details(1000)
            )
    with replacing(path) as file:
        ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)
