"""Sorting saved looks by their track's AIS type, into the folders that training reads."""

import re
from collections import Counter
from pathlib import Path

from ..records.results import TrackReport
from .fusion import Histories

# A track is filed only if one vessel has this share of the lines on which AIS had a verdict.
SURE_SHARE = 0.9
_UNSORTED = re.compile(r"run-\w*-track-\d+(\.npz)?")
_VESSEL = re.compile(r"mmsi-\d+")


def is_unsorted(name: Path) -> bool:
    """Whether a path, from the top of a folder of looks, is as it was first saved."""
    return bool(_UNSORTED.fullmatch(name.parts[0]))


def vessel_of(name: Path) -> str:
    """The same for all the files of one vessel's profiles."""
    vessel = _VESSEL.match(name.name)
    return vessel[0] if vessel else str(name)


class _Verdicts:
    def __init__(self) -> None:
        self.lines: Counter[int | None] = Counter()
        self.types: dict[int, str] = {}


class Filing:
    """Moves what was saved as `saved`-track-N when that track ends. Tell it of the end last.

    Only the MMSI and the type's word go into a path, and never a vessel's own text.
    """

    def __init__(self, saved: Path | None) -> None:
        self.saved = saved
        self.histories = Histories(_Verdicts, self._file)

    def take(self, tracks: list[TrackReport]) -> None:
        self.histories.follow(tracks)
        for track in tracks:
            if track.ais and (verdicts := self.histories.by_track.get(track.track)):
                verdicts.lines[track.mmsi] += 1
                if track.mmsi and track.vessel_type and track.vessel_type.isidentifier():
                    verdicts.types[track.mmsi] = track.vessel_type

    def _file(self, track: int, verdicts: _Verdicts) -> None:
        if not (self.saved and verdicts.lines):
            return
        [(mmsi, lines)] = verdicts.lines.most_common(1)
        if mmsi is None or mmsi not in verdicts.types:
            return
        if lines < SURE_SHARE * verdicts.lines.total():
            return
        chips = self.saved.with_name(f"{self.saved.name}-track-{track}")
        profiles = chips.with_name(f"{chips.name}.npz")
        vessel = self.saved.parent / verdicts.types[mmsi] / f"mmsi-{mmsi:09d}"
        if profiles.exists():
            _move(profiles, vessel.with_name(f"{vessel.name}-{profiles.name}"))
        if chips.is_dir():
            for chip in sorted(chips.iterdir()):
                _move(chip, vessel / f"{chips.name}-{chip.name}")
            chips.rmdir()


def _move(path: Path, to: Path) -> None:
    to.parent.mkdir(parents=True, exist_ok=True)
    path.rename(to)
