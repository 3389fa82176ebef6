"""Times, places and tracks, in an operator's words."""

from datetime import UTC, datetime, timedelta

from ....stages.publish.history.entries import ClockName, Conditions, Story
from ....stages.records.results import Classification, TrackReport
from ....stages.records.status import Interval
from ....stages.records.stream import Stream

CLOCKS: dict[ClockName, str] = {
    "radar": "UTC, by the radar's clock",
    "machine": "UTC, by the receiving machine's clock",
    "none": "from the start of the stream, since the source gives no clock",
}
EVIDENCE = {"hrrp": "range profile", "ship": "image", "motion": "motion", "ais": "AIS"}
# With no clock, a larger time is no time into a recording, but one at which an operator acted.
LONGEST_RECORDING_S = 1e9
# Slower than this, a course is only noise.
STILL_MPS = 0.25
_EPOCH = datetime.fromtimestamp(0, UTC)


def time_words(at: float, clock: ClockName, dated: bool = True) -> str:
    if clock == "none" and at < LONGEST_RECORDING_S:
        minutes, seconds = divmod(round(max(at, 0), 1), 60)
        hours = f"{minutes // 60:.0f}:{minutes % 60:02.0f}" if minutes >= 60 else f"{minutes:.0f}"
        return f"{hours}:{seconds:04.1f}"
    return format(_EPOCH + timedelta(seconds=at), "%Y-%m-%d %H:%M:%S" if dated else "%H:%M:%S")


def duration_words(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s" if seconds < 10 else f"{seconds:.0f} s"
    minutes = round(seconds / 60)
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60:,} h {minutes % 60} min"


def span_words(span: Interval, in_metres: bool) -> str:
    ends = f"{span[0]:,.0f} to {span[1]:,.0f}"
    return f"{ends} m" if in_metres else f"cells {ends}"


def place_words(report: TrackReport, scanned: bool) -> str:
    words = f"cell {report.cell}" if report.range_m is None else f"{report.range_m:,.0f} m"
    if report.bearing_deg is None or not scanned:
        return words
    return f"{words} on {report.bearing_deg:05.1f}°"


def arc_words(first_deg: float, width_deg: float) -> str:
    if width_deg >= 360:
        return "all round"
    return f"{first_deg:05.1f}° to {(first_deg + width_deg) % 360:05.1f}°"


def ais_words(report: TrackReport) -> str:
    if report.ais != "matched":
        return "NO AIS" if report.ais else ""
    kind = report.vessel_type and report.vessel_type.replace("_", " ")
    return ", ".join(filter(None, [report.name, kind, f"MMSI {report.mmsi}"]))


def motion_words(report: TrackReport) -> str:
    if report.bird or report.stationary:
        return "bird" if report.bird else "stationary"
    if report.ground_speed_mps is not None and report.ground_speed_mps < STILL_MPS:
        return "still"
    if report.course_deg is not None and report.ground_speed_mps is not None:
        return f"course {report.course_deg:03.0f}° at {report.ground_speed_mps:.1f} m/s"
    if report.speed_mps is None:
        return "speed unknown"
    if abs(report.speed_mps) < 0.05:
        return "holding its range"
    return f"{'closing' if report.speed_mps > 0 else 'opening'} at {abs(report.speed_mps):.1f} m/s"


def where_words(held: Conditions) -> str:
    header, parts = held.header, ["Scanning" if held.scanning else "Staring"]
    if header.site:
        north, east = header.site
        parts.append(
            f"from {abs(north):.5f}° {'N' if north >= 0 else 'S'},"
            f" {abs(east):.5f}° {'E' if east >= 0 else 'W'}"
        )
    if header.bearing_deg is not None:
        parts.append(f"on bearing {header.bearing_deg:g}°")
    near_m, far_m = header.range_m(0), header.range_m(header.cells - 1)
    if near_m is None or far_m is None:
        return " ".join([*parts, f"over {header.cells:,} cells of unknown range"])
    return " ".join([*parts, f"over {span_words((near_m, far_m), True)}"])


def radar_words(header: Stream) -> str:
    size = f" of {header.cell_spacing_m:.4g} m" if header.cell_spacing_m else ""
    carrier = f", at {header.rf_ghz:g} GHz" if header.rf_ghz else ""
    return f"{header.cells:,} range cells{size}, {header.prf_hz:,g} pulses a second{carrier}"


def answer_words(answer: Classification) -> str:
    label = "UNKNOWN" if answer.label == "unknown" else f"{answer.label} {answer.confidence:.0%}"
    trained = ", simulator-trained" if answer.trained_on == "simulator" else ""
    if answer.doubt:
        return f"{label} ({answer.doubt})"
    basis = (answer.basis or answer.classifier).split()
    return f"{label} (by {', '.join(EVIDENCE.get(word, word) for word in basis)}{trained})"


def evidence_words(story: Story, going: bool) -> str:
    """A track rests on many windows, so no single one speaks for it."""
    if not (story.windows or story.recent_windows):
        return "None of its windows has been counted"
    if going:
        count = f"{story.recent_detected} of its last {story.recent_windows}"
    else:
        count = f"{story.detected:,} of its {story.windows:,}"
    text = f"Detected in {count} windows"
    if story.best_margin is not None:
        text += f", at best {story.best_margin:.1f} over the threshold"
    if story.windows and story.detected < story.windows / 2:
        text += ". It is faint, and is held by summing windows"
    return text


def story_lines(story: Story, going: bool) -> list[tuple[float, str]]:
    """What happened to it, each with its time."""
    confirmed, observed = story.confirmed, story.observed
    text = f"Confirmed at {place_words(confirmed, story.scanned)}"
    if confirmed.evidence is not None and confirmed.confirmation_level is not None:
        kinds = {"slow": "a faint, lasting echo", "scan": "an echo seen at several visits"}
        kind = kinds.get(confirmed.confirmed_by or "", "a clear echo")
        text += (
            f", on {kind}: its evidence summed to {confirmed.evidence:.1f},"
            f" and {confirmed.confirmation_level:.1f} was needed"
        )
    lines = [(story.confirmed_at, text)]
    if confirmed.age_s:
        lines.insert(0, (story.start, "First suspected"))
    shown = {answer.classifier for answer in story.latest_answers()}
    lines += [
        (each.at, f"Taken for {answer_words(each.latest)}")
        for each in story.answers
        if each.latest.classifier in shown
    ]
    lines.append(
        (
            story.stop,
            f"Last observed at {place_words(observed, story.scanned)}, {motion_words(observed)}",
        )
    )
    if observed.ais:
        matched = f"On AIS as {ais_words(observed)}"
        unmatched = "No vessel on AIS accounts for it"
        lines.append((story.stop, matched if observed.ais == "matched" else unmatched))
    if story.ended_at is not None:
        lines.append((story.ended_at, "Ended"))
    elif not going:
        lines.append((max(at for at, _ in lines), "Its run stopped"))
    return sorted(lines, key=lambda line: line[0])
