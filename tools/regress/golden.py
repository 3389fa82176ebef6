"""One case's results, as they are kept and compared."""

import hashlib
from pathlib import Path

import msgspec

from ...pipeline.config import Table
from ...pipeline.errors import InputError
from ...pipeline.files import replacing
from ...stages.ingest.formats import files_of
from ...stages.publish.files.results import read_events, read_lines
from ...stages.records import results
from ...stages.records.events import ModelSwapped
from ..launch import Pipeline

FORMAT, VERSION = "seastare-golden", 1


class Detection(msgspec.Struct, array_like=True, frozen=True):
    pulse: int
    cell: int
    score: float
    threshold: float


class TrackPath(msgspec.Struct, frozen=True):
    """A confirmed track: each point is its time, cell, and range if that is known."""

    track: int
    points: list[tuple[float, int, float | None]]


class Golden(msgspec.Struct, kw_only=True):
    format: str = FORMAT
    version: int = VERSION
    input_sha256: str
    options: Table
    model: str
    hop: int
    detections: list[Detection]
    tracks: list[TrackPath]


def _digest(location: str) -> str:
    digest = hashlib.sha256()
    for path in files_of(location):
        with path.open("rb") as file:
            hashlib.file_digest(file, lambda: digest)
    return digest.hexdigest()


def _flat(table: Table, prefix: str = "") -> Table:
    flat = {}
    for key, value in table.items():
        flat |= (
            _flat(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
        )
    return flat


def golden_of(pipeline: Pipeline) -> Golden:
    """Run a replay, and keep what matters of its results."""
    with pipeline:
        summary = pipeline.wait()
    out = Path(pipeline.task.out)
    paths: dict[int, TrackPath] = {}
    for line in read_lines(out, "tracks", results.TrackReport):
        if line.state == "confirmed":
            path = paths.setdefault(line.track, TrackPath(line.track, []))
            path.points.append((line.time_s, line.cell, line.range_m))
    task = pipeline.task
    swaps = [event.previous for event in read_events(out) if isinstance(event, ModelSwapped)]
    settings = {
        key: value
        for key, value in summary.settings.items()
        if key not in ("run", "output", "model")
    }
    source = {
        key: value for key, value in msgspec.to_builtins(task.source).items() if key != "location"
    }
    return Golden(
        input_sha256=_digest(task.source.location),
        options=_flat(settings | source),
        model=swaps[0] if swaps else summary.model or "",
        hop=summary.hop,
        detections=[
            Detection(d.pulse, d.cell, round(d.score, 4), round(d.threshold, 4))
            for d in read_lines(out, "detections", results.Detection)
        ],
        tracks=list(paths.values()),
    )


def save_golden(golden: Golden, path: Path) -> None:
    """A line for each detection and track point, so that version control shows what changed."""
    with replacing(path) as file:
        file.write(
            msgspec.json.encode(golden).replace(b"],[", b"],\n[").replace(b'],"', b'],\n"') + b"\n"
        )


def load_golden(path: Path) -> Golden:
    try:
        golden = msgspec.json.decode(path.read_bytes(), type=Golden)
    except msgspec.DecodeError as error:
        raise InputError(f"{path}: not a golden result, or damaged ({error})") from None
    if (golden.format, golden.version) != (FORMAT, VERSION):
        raise InputError(
            f"{path} is {golden.format} version {golden.version}; this release reads {VERSION}"
        )
    return golden
