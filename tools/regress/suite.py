"""A suite: recordings, each with its replay options, and a folder of golden results."""

import re
import shlex
from collections import Counter
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from ...pipeline.config import Section, convert, preset_names, read_toml
from ...pipeline.errors import InputError
from ...stages.ingest.formats import recordings_in
from ...stages.simulator.scenario import SCENARIOS
from .differences import Tolerance


class _Case(Section, frozen=True):
    file: str
    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w .-]*$")] | None = None
    options: str = ""
    tolerance: Tolerance | None = None


class _SuiteFile(Section, frozen=True):
    case: Annotated[tuple[_Case, ...], msgspec.Meta(min_length=1)]
    options: str = ""
    golden: str = "golden"
    tolerance: Tolerance = msgspec.field(default_factory=Tolerance)


class Case(NamedTuple):
    """`words` are for `seastare replay`, run in the suite's folder."""

    name: str
    words: list[str]
    tolerance: Tolerance


class Suite(NamedTuple):
    folder: Path
    golden: Path
    cases: list[Case]


def _split(options: str, origin: Path) -> list[str]:
    try:
        return shlex.split(options)
    except ValueError as error:
        raise InputError(f"{origin}: options {options!r}: {error}") from None


def load_suite(path: Path, options: str) -> Suite:
    """A TOML file of cases, or a folder in which every recording is one. `options` go to all."""
    if path.is_dir():
        files = [Path(each).name for each in recordings_in(path)]
        folder = path
        listed = _SuiteFile(tuple(map(_Case, files)))
    else:
        folder = path.parent
        listed = convert(read_toml(str(path), path / "none"), _SuiteFile, str(path))
    cases = []
    for case in listed.case:
        name = case.name or re.sub(r"[^\w.-]+", "_", case.file).lstrip("._")
        is_preset = case.file in preset_names(SCENARIOS)
        words = [case.file if is_preset else str(folder.resolve() / case.file)]
        for each in (listed.options, case.options, options):
            words += _split(each, path)
        cases.append(Case(name, words, case.tolerance or listed.tolerance))
    [(name, count)] = Counter(case.name for case in cases).most_common(1)
    if count > 1:
        raise InputError(f"{path}: {count} cases are called {name}; give each a `name`")
    return Suite(folder, folder / listed.golden, cases)
