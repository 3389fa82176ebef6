"""The names of a run's result files, and how each is known by what it holds."""

import os
from pathlib import Path

import msgspec

from ....pipeline.ownership import has_keys, head_of, is_plain_file, zip_members
from ...records.results import Classification, Detection, TrackReport

LINE_FILES = ("detections", "tracks", "classifications", "events")
TABLES = LINE_FILES[:3]
STATE, SUMMARY, SCORES, SCORE_ROWS = "state.json", "summary.json", "scores.npz", "scores.partial"
# Only a run with an AIS source writes it.
VESSELS = "vessels.jsonl"
MODELS, CLIPS, HISTORY = "models", "clips", "history.sqlite"
# The history's application id, which SQLite keeps at the 68th byte of the file.
HISTORY_MARK = b"sea\x01"
RESULTS = (
    *(f"{name}.jsonl" for name in LINE_FILES),
    *(f"{name}.csv" for name in TABLES),
    VESSELS,
    SUMMARY,
    SCORES,
    SCORE_ROWS,
)
CSV_COLUMNS = {
    "detections": Detection.__struct_fields__,
    "tracks": TrackReport.__struct_fields__,
    "classifications": Classification.__struct_fields__,
}
# Fields that every version has written. Add none here: older results must still be recognised.
_ALWAYS_WRITTEN = {
    "detections": "pulse time_s cell range_m doppler_hz score threshold model provisional",
    "tracks": "track state pulse time_s cell range_m speed_mps doppler_hz extent_m age_s",
    "classifications": "track time_s classifier label confidence looks trained_on",
    "vessels": "mmsi time_s station latitude_deg longitude_deg east_m north_m track",
    "events": "pulse time_s event reason",
    "summary": "pulses_in pulses_processed pulses_dropped pulses_rejected windows_tested",
    "state": "version run ended mark sizes",
}


def is_json(data: bytes) -> bool:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except msgspec.DecodeError:
        return False
    return True


def is_detector(path: Path) -> bool:
    return head_of(path).startswith(b'{"format":"seastare-detector"')


def is_recording(meta_path: Path) -> bool:
    """Whether it is a clip or `--record` wrote it, as far as its metadata tells."""
    keys = "global", "core:recorder", "seastare:header", "seastare:run"
    return is_plain_file(meta_path) and has_keys(head_of(meta_path), keys)


def remove_history_logs(path: Path) -> None:
    """SQLite keeps these beside the history while it is open, and leaves them after a kill."""
    for suffix in ("-wal", "-shm", "-journal"):
        Path(f"{path}{suffix}").unlink(missing_ok=True)


def holds_results(path: Path, name: str) -> bool:
    """Whether it holds what a run writes as `name`, such as tracks.csv or models/ID.json."""
    if not is_plain_file(path):
        return False
    if name.startswith(f"{MODELS}/"):
        return is_detector(path)
    if name.startswith(f"{CLIPS}/"):
        # Bare samples come first, so a kill may have left them with no metadata.
        meta_path = path.with_suffix(".sigmf-meta") if path.suffix == ".sigmf-data" else path
        return is_recording(meta_path) or not os.path.lexists(meta_path)
    if name == HISTORY:
        head = head_of(path)
        return head.startswith(b"SQLite format 3\0") and head[68:72] == HISTORY_MARK
    if name == SCORES:
        return set(zip_members(path)) - {"bearing_deg.npy"} == {"pulse.npy", "score.npy"}
    if name == SCORE_ROWS:  # bare numbers, which start with a pulse's index in eight bytes
        return head_of(path)[6:8] == b"\0\0"
    stem, suffix = name.split(".")
    fields, head = _ALWAYS_WRITTEN[stem].split(), head_of(path)
    if suffix == "json":
        return has_keys(head, fields)
    first_line = head.partition(b"\n")[0]
    if suffix == "jsonl":
        return has_keys(first_line, fields)
    columns = set(first_line.decode("latin-1").rstrip().split(","))
    return set(fields) <= columns <= set(CSV_COLUMNS[stem])


def holds_nothing(path: Path) -> bool:
    """Whether it is empty, or has only the zeros or the broken first record that a crash leaves."""
    if not is_plain_file(path):
        return False
    head = head_of(path)
    broken = head.startswith(b"{") and b"\n" not in head and not is_json(head)
    return len(head) == path.stat().st_size and (broken or not head.strip(b"\0"))
