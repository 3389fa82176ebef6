"""A suite's verdicts, as text and as JUnit XML."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from ...pipeline.files import replacing
from .differences import Difference

SHOWN = 5


class Verdict(NamedTuple):
    """`state` is same, differs, new, recorded or error."""

    name: str
    state: str
    differences: list[Difference]
    notes: list[str]

    @property
    def failed(self) -> bool:
        return self.state in ("differs", "new", "error")

    @property
    def headline(self) -> str:
        counts = Counter((each.what, each.kind) for each in self.differences)
        counted = [f"{n} {what}{'s' * (n > 1)} {kind}" for (what, kind), n in counts.items()]
        return "; ".join([", ".join(counted)] * bool(counted) + self.notes)

    def details(self, most: int) -> list[str]:
        """Tracks first, since they matter more, and at most `most` of each kind."""
        seen: Counter[tuple[str, str]] = Counter()
        ordered, lines = sorted(self.differences, key=lambda each: each.what != "track"), []
        for what, kind, text in ordered:
            seen[what, kind] += 1
            lines += [f"{what} {kind}: {text}"] * (seen[what, kind] <= most)
        return lines + [f"and {len(ordered) - len(lines)} more"] * (len(ordered) > len(lines))


def report_text(verdicts: list[Verdict]) -> str:
    lines = []
    for verdict in verdicts:
        lines.append(
            f"{verdict.state:9}{verdict.name}{': ' * bool(verdict.headline)}{verdict.headline}"
        )
        lines += [f"           {line}" for line in verdict.details(SHOWN)]
    counts = Counter(verdict.state for verdict in verdicts)
    return "\n".join([*lines, ", ".join(f"{count} {state}" for state, count in counts.items())])


def _legal(text: str) -> str:
    return re.sub("[\0-\b\v-\x1f]", "?", text)


def write_junit(verdicts: list[Verdict], path: Path) -> None:
    errors = sum(verdict.state == "error" for verdict in verdicts)
    counts = {
        "tests": len(verdicts),
        "errors": errors,
        "failures": sum(v.failed for v in verdicts) - errors,
    }
    root = ElementTree.Element("testsuites")
    suite = ElementTree.SubElement(
        root, "testsuite", {key: str(n) for key, n in counts.items()}, name="seastare regress"
    )
    for verdict in verdicts:
        case = ElementTree.SubElement(
            suite, "testcase", classname="regress", name=_legal(verdict.name)
        )
        if verdict.failed:
            tag = "error" if verdict.state == "error" else "failure"
            ElementTree.SubElement(case, tag, message=_legal(verdict.headline)).text = "\n".join(
                verdict.details(1000)
            )
    with replacing(path) as file:
        ElementTree.ElementTree(root).write(file, "utf-8", xml_declaration=True)
