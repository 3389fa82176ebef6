"""The kinds of file that commands write, each with the test that tells it from a user's own.

What earlier versions wrote must pass these tests too.
"""

import argparse
import mmap
import re
import struct
import zipfile
from functools import partial
from pathlib import Path

from ..pipeline.ownership import Kind, Output, has_keys, head_of, is_plain_file, zip_members
from ..stages.ingest.formats import files_of
from ..stages.publish.files.contents import is_detector

# Matplotlib's names for the program that drew a picture, by format.
PICTURE_MARKS = {
    "png": {"Software": "seastare"},
    "svg": {"Creator": "seastare"},
    "pdf": {"Creator": "seastare"},
}
TRACKS_FILE = "tracks.geojson"
_EVALUATION_PLOT_PIXELS = 880, 550


def output_for(arguments: argparse.Namespace, option: str, kind: Kind) -> Output:
    """The file that an option such as "out" names, once checked."""
    overwrite = getattr(arguments, "overwrite", False)
    output = Output(Path(getattr(arguments, option)), kind, overwrite, named(arguments, option))
    output.check()
    return output


def named(arguments: argparse.Namespace, *besides: str) -> tuple[Path, ...]:
    """Every file that the command line may name, with a recording's sibling files."""
    given = [value for name, value in vars(arguments).items() if name not in (*besides, "command")]
    words = [each for value in given for each in (value if isinstance(value, list) else [value])]
    paths = [path for word in words if isinstance(word, str | Path) for path in files_of(str(word))]
    return tuple(paths)


def _starts_with(pattern: bytes, path: Path) -> bool:
    return bool(re.match(pattern, head_of(path), re.DOTALL))


def _holds_arrays(names: str, path: Path) -> bool:
    return set(zip_members(path)) >= {f"{name}.npy" for name in names.split()}


def _is_classifier(family: str, path: Path) -> bool:
    if "card.json" not in zip_members(path):
        return False
    try:
        with zipfile.ZipFile(path) as archive, archive.open("card.json") as card:
            return f'"seastare-{family}"'.encode() in card.read(1000)
    except zipfile.BadZipFile:
        return False


def _is_truth(path: Path) -> bool:
    """A user's own has the same heading, but not the simulator's names for its targets."""
    if not head_of(path).startswith(b"file,start,stop,cells,affected,target"):
        return False
    with path.open("rb") as file:
        file.readline()
        return all(
            re.search(rb",\d+\.\d{3},\d+\.\d{3},[\d ]*,[\d ]*,\w+-\d+\b", row) for row in file
        )


def _is_simulation(truth: Path | None, path: Path) -> bool:
    """An .npy cannot say who wrote it, so its truth file, written just after it, vouches for it."""
    members = zip_members(path)
    if members and not _holds_arrays("samples cells prf_hz", path):
        return False
    # `np.savez` marks every member as ZIP64, where we mark only the samples.
    if members and members["cells.npy"].extract_version < zipfile.ZIP64_VERSION:
        return True
    if not (truth and is_plain_file(truth) and _is_truth(truth)):
        return False
    rows = head_of(truth).splitlines()[1:2]
    names_it = all(bytes(Path(path.name)) in row for row in rows)
    return names_it and truth.stat().st_mtime_ns >= path.stat().st_mtime_ns


def _is_picture(path: Path) -> bool:
    marks = rb"tEXtSoftware\0seastare|<dc:title>seastare</dc:title>|/Creator \(seastare\)"
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        return bool(re.search(marks, data))


def _is_evaluation(path: Path) -> bool:
    return has_keys(head_of(path), ("results", "file", "window", "pfa", "protocols"))


def _is_evaluation_plot(path: Path) -> bool:
    """One without our mark is known by its size, and by the evaluation.json beside it."""
    head, evaluation = head_of(path), path.with_name("evaluation.json")
    return _is_picture(path) or (
        head[16:24] == struct.pack(">II", *_EVALUATION_PLOT_PIXELS)
        and b"tEXtSoftware\0Matplotlib" in head
        and evaluation.is_file()
        and _is_evaluation(evaluation)
    )


def simulation(truth: Path | None) -> Kind:
    return Kind("a simulation", partial(_is_simulation, truth))


TRUTH = Kind("a simulation's truth", _is_truth)
SIMULATED_AIS = Kind("simulated AIS", partial(_starts_with, rb"# seastare simulated this AIS"))
FEATURES = Kind("a table of features", partial(_holds_arrays, "features live pulse names"))
DETECTOR = Kind("a detector", is_detector)
REPORT = Kind("a report", partial(_starts_with, rb"<!doctype html>\n.{0,1000}<title>seastare: "))
TRACKS = Kind(
    "a file of tracks",
    partial(_starts_with, rb'\{"type":"FeatureCollection","generator":"seastare"'),
)
EVALUATION = Kind("an evaluation", _is_evaluation)
EVALUATION_PLOT = Kind("an evaluation's plot", _is_evaluation_plot)
ROC_POINTS = Kind(
    "a ROC's points", partial(_starts_with, rb"file,pol,window,protocol,detector,pfa,")
)
PICTURE = Kind("a picture", _is_picture)
GOLDEN = Kind("a golden result", partial(_starts_with, rb'.{0,200}"format": ?"seastare-golden"'))
JUNIT = Kind("a JUnit report", partial(_starts_with, rb'<\?xml.{0,200} name="seastare regress"'))
HRRP_MODEL = Kind("a range-profile model", partial(_is_classifier, "hrrp"))
SHIP_MODEL = Kind("a ship model", partial(_is_classifier, "ship"))
PROFILES = Kind("a set of profiles", partial(_holds_arrays, "profiles labels groups simulated"))
ANSWERS = Kind(
    "a table of answers", partial(_starts_with, rb"item,label,confidence,(likeliest,)?trained_on\n")
)
# By a figure that each of the benchmarks gives.
BENCHMARK = Kind(
    "a benchmark",
    partial(
        _starts_with,
        rb'\{\n.*("ratios_to"|"times_real_time"|"UFSER, |'
        rb'"hrrp simulate"|(chips|batch 1,) a second")',
    ),
)
