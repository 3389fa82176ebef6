"""What appeared, vanished or moved between two runs."""

from typing import NamedTuple

import numpy as np

from ...pipeline.config import NonNegative, Section, Share
from .golden import Detection, Golden, TrackPath

# A detection or track this near one that vanished, in cells and hops, is that one moved.
NEAR = 2
_ByPlace = dict[tuple[int, int], Detection]  # by pulse and cell


class Tolerance(Section, frozen=True):
    """A detection within `score` of its threshold may also come or go."""

    score: NonNegative = 0.01
    cells: NonNegative = 0
    range_m: NonNegative = 5.0
    time_s: NonNegative = 1.0
    # This share of the detections may differ beyond the tolerances.
    share: Share = 0.0


class Difference(NamedTuple):
    """`kind` is appeared, vanished, moved or rescored."""

    what: str
    kind: str
    text: str


def _named(detection: Detection) -> str:
    return f"pulse {detection.pulse}, cell {detection.cell}, score {detection.score:.2f}"


def _detections(old: Golden, new: Golden, tolerance: Tolerance) -> list[Difference]:
    before, after = ({(d.pulse, d.cell): d for d in each.detections} for each in (old, new))
    found = [
        ("rescored", f"{_named(d)} to {after[key].score:.2f}")
        for key, d in before.items()
        if key in after and abs(after[key].score - d.score) > tolerance.score
    ]

    def only_in(one: _ByPlace, other: _ByPlace) -> _ByPlace:
        return {
            k: d
            for k, d in one.items()
            if k not in other and d.score - d.threshold > tolerance.score
        }

    vanished, appeared = only_in(before, after), only_in(after, before)
    steps = sorted(
        ((h, c) for h in range(-NEAR, NEAR + 1) for c in range(-NEAR, NEAR + 1)), key=np.linalg.norm
    )
    for (pulse, cell), detection in vanished.items():
        near = next(((h, c) for h, c in steps if (pulse + h * old.hop, cell + c) in appeared), None)
        if near is None:
            found.append(("vanished", _named(detection)))
            continue
        now = appeared.pop((pulse + near[0] * old.hop, cell + near[1]))
        if near[0] or abs(near[1]) > tolerance.cells:
            found.append(("moved", f"{_named(detection)} to {_named(now)}"))
    found += [("appeared", _named(detection)) for detection in appeared.values()]
    return [Difference("detection", *each) for each in found]


def _apart(one: TrackPath, other: TrackPath) -> tuple[float, float, float] | None:
    """While both live: the median distance in cells, and the greatest in cells and in metres."""
    mine, theirs = (np.array(each.points, float) for each in (one, other))
    mine = mine[(mine[:, 0] >= theirs[0, 0]) & (mine[:, 0] <= theirs[-1, 0])]
    if not len(mine):
        return None
    cells, metres = (
        np.abs(mine[:, k] - np.interp(mine[:, 0], theirs[:, 0], theirs[:, k])) for k in (1, 2)
    )
    return float(np.median(cells)), float(cells.max()), float(metres.max())


def _lived(path: TrackPath) -> str:
    start_s, first, _ = path.points[0]
    stop_s, last, _ = path.points[-1]
    return f"track {path.track}, cell {first} at {start_s:.1f} s to cell {last} at {stop_s:.1f} s"


def _tracks(old: Golden, new: Golden, tolerance: Tolerance) -> list[Difference]:
    """Ids may be renumbered, so tracks are matched by where they go."""
    left = list(new.tracks)
    found = []
    for path in old.tracks:
        rivals = [
            (apart, other)
            for other in left
            if other.points[0][0] <= path.points[-1][0] and (apart := _apart(path, other))
        ]
        apart, other = min(rivals, key=lambda rival: rival[0][0], default=((np.inf, 0, 0), path))
        if apart[0] > NEAR:
            found.append(("vanished", _lived(path)))
            continue
        left.remove(other)
        late_s = max(abs(path.points[end][0] - other.points[end][0]) for end in (0, -1))
        # Without ranges there are only whole cells, which may flicker by one.
        in_cells = apart[0] > tolerance.cells or apart[1] > tolerance.cells + 1
        strayed = in_cells if np.isnan(apart[2]) else apart[2] > tolerance.range_m
        if strayed or late_s > tolerance.time_s:
            found.append(
                ("moved", f"{_lived(path)}; now {_lived(other)}, up to {apart[1]:.1f} cells away")
            )
    found += [("appeared", _lived(path)) for path in left]
    return [Difference("track", *each) for each in found]


def differences(old: Golden, new: Golden, tolerance: Tolerance) -> list[Difference]:
    detections = _detections(old, new, tolerance)
    allowed = len(detections) <= tolerance.share * len(old.detections)
    return ([] if allowed else detections) + _tracks(old, new, tolerance)


def causes(old: Golden, new: Golden) -> list[str]:
    """What else is different. A setting that only one side has is a release's, and is left out."""
    changed = [
        f"{key} from {value} to {new.options[key]}"
        for key, value in old.options.items()
        if new.options.get(key, value) != value
    ]
    changed += [
        f"{key} is now {new.options[key]}"
        for key in new.options.keys() - old.options.keys()
        if key.startswith("overrides.")
    ]
    found = []
    if old.input_sha256 != new.input_sha256:
        found.append("the input changed")
    if changed:
        found.append(f"the config changed: {', '.join(changed)}")
    if old.model != new.model:
        found.append(f"the model changed from {old.model} to {new.model}")
    return found
