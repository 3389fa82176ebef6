"""A finished run's detections and tracks, set against a simulation's truth."""

import numpy as np

from ...stages.assembly.settings import Settings
from ...stages.features.layout import guard_cells
from ...stages.ingest.recording import Recording
from ...stages.ingest.truth import Presence
from ...stages.records.results import Classification, ClassifierName, Detection, TrackReport
from ...stages.records.stream import degrees_apart
from ...stages.records.window import columns_of
from .labels import label
from .rates import measure, rate_text

# A row with only affected cells, such as a bird's, claims a track as if it were this much farther.
UNSURE_CELLS = 1.5
# Where the truth gives a bearing, a target's track lies within this of it.
SAME_TARGET_DEG = 3.0


def _is_in_view(line: TrackReport, row: Presence) -> bool:
    """In a scan a track may be confirmed after the beam has moved on from its latest plot."""
    ours, theirs = line.bearing_deg, row.bearing_deg
    if ours is not None and theirs is not None and degrees_apart(ours, theirs) > SAME_TARGET_DEG:
        return False
    moments_s = line.time_s, line.observed_s or line.time_s
    return any(row.start_s - 1 <= moment_s <= row.stop_s + 1 for moment_s in moments_s)


def tracks_by_target(
    tracks: list[TrackReport], truth: list[Presence], guard: int
) -> dict[str, dict[int, float]]:
    """For each target, its confirmed tracks and when each was confirmed. False ones go under ''."""
    found: dict[str, dict[int, float]] = {}
    seen: set[int] = set()
    for line in tracks:
        if line.state == "confirmed" and line.track not in seen:
            seen.add(line.track)
            distances = [
                (abs(line.cell - cell) + (0 if row.cells else UNSURE_CELLS), row.target)
                for row in truth
                if _is_in_view(line, row)
                for cell in row.cells or row.affected or ()
            ]
            distance, name = min(distances, default=(guard + 1, ""))
            found.setdefault(name if distance <= guard else "", {})[line.track] = line.time_s
    return found


def truth_report(
    recording: Recording,
    settings: Settings,
    pulses: int,
    detections: list[Detection],
    tracks: list[TrackReport],
    classifications: list[Classification],
) -> str:
    settings = settings.for_stream(recording.stream)
    stream, window, hop = recording.stream, settings.features.window, settings.hop_pulses
    truth = recording.contents.truth() if recording.contents.truth else []
    guard = guard_cells(settings.features, stream.cell_spacing_m)
    planned = columns_of([each for each in recording.planned(window, hop) if each.stop <= pulses])
    pulse = planned["pulse"]
    passed = np.zeros((len(pulse), stream.cells), np.float32)
    for line in detections:
        passed[min(np.searchsorted(pulse, line.pulse), len(pulse) - 1), line.cell] = 1
    labels = label(truth, pulse, stream, planned["pulses"], guard)
    counted = np.ones(len(pulse), bool)
    result = measure(
        passed, 0.5, labels, counted, pulse / stream.prf_hz, max(window / hop, 1), settings.pfa
    )
    matched = tracks_by_target(tracks, truth, guard)
    classes = {
        "by its profile": final_classes(tracks, classifications, truth, guard, "hrrp"),
        "by its image": final_classes(tracks, classifications, truth, guard, "ship"),
        "in the end": final_classes(tracks, classifications, truth, guard, "fused"),
    }
    lines = [
        f"Against the simulator's truth, from a cold start: Pfa {rate_text(result.pfa, '.2g')}."
    ]
    for name, pd in result.pd_by_target.items():
        appeared = min(row.start_s for row in truth if row.target == name)
        ids = matched.get(name, {})
        tracked = "not confirmed"
        if ids:
            delay_s = max(min(ids.values()) - appeared, 0)
            tracked = f"confirmed after {delay_s:.1f} s as track {', '.join(map(str, ids))}"
        called = "".join(
            f", called {label} {words}"
            for words, found in classes.items()
            for label in found.get(name, ())
        )
        lines.append(f"  {name}: Pd {pd:.2f}, {tracked}{called}")
    if any(line.trained_on == "simulator" for line in classifications):
        lines.append("  (classes are from a model trained on simulated vessels)")
    return "\n".join([*lines, f"  false confirmed tracks: {len(matched.get('', {}))}"])


def final_classes(
    tracks: list[TrackReport],
    classifications: list[Classification],
    truth: list[Presence],
    guard: int,
    classifier: ClassifierName = "hrrp",
) -> dict[str, list[str]]:
    """For each target, the class that each of its tracks ended with, by that classifier."""
    last = {line.track: line.label for line in classifications if line.classifier == classifier}
    matched = tracks_by_target(tracks, truth, guard)
    return {name: [last[track] for track in ids if track in last] for name, ids in matched.items()}
