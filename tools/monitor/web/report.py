"""One self-contained page for a finished run. Its files are read a piece at a time."""

import base64
import io
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from matplotlib import style
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from tornado.template import Template

from ....pipeline.errors import InputError
from ....stages.publish.files.folder import rotated
from ....stages.publish.files.inventory import number_of
from ....stages.records.stream import Stream
from ..overview import shown

Record = dict[str, Any]
TEMPLATE = Path(__file__).with_name("static") / "report.template.html"
TABLE_ROWS, TRAIL_POINTS = 1000, 200
TIME_BINS, RANGE_BINS = 600, 256
PIECE_BYTES = 4 << 20
_MARKS = {"retrain_triggered": ":", "model_swapped": "-", "model_rejected": "--"}
ORANGE, SKY = "#ffb000", "#56b4e9"


class _Detection(msgspec.Struct):
    time_s: float
    cell: int
    threshold: float


def _pieces(folder: Path, name: str, since: int, kind: Any = Record) -> Iterator[list[Any]]:
    """Of this run's lines, those that were rotated out too."""
    latest, decoder = folder / f"{name}.jsonl", msgspec.json.Decoder(kind)
    for path in (*(each for each in rotated(latest) if number_of(each) >= since), latest):
        with path.open("rb") as file:
            while data := file.read(PIECE_BYTES) + file.readline():
                try:
                    yield decoder.decode_lines(data)
                except msgspec.DecodeError as error:
                    raise InputError(f"{path} is damaged: {error}") from None


class _Run:
    def __init__(self, folder: Path, summary: Record) -> None:
        self._folder, self._since, self.summary = folder, summary["first_rotated"], summary
        self.events: deque[Record] = deque(maxlen=TABLE_ROWS)
        self.event_count = 0
        self.moved = False
        for piece in self.pieces("events"):
            self.events.extend(piece)
            self.event_count += len(piece)
            self.moved |= any(event["event"] == "geometry_changed" for event in piece)
        self.tracks: dict[int, Record] = {}
        for line in (line for piece in self.pieces("tracks") for line in piece):
            if line["state"] == "confirmed":
                self._follow(line)
        for line in (line for piece in self.pieces("classifications") for line in piece):
            if track := self.tracks.get(line["track"]):
                track[line["classifier"]] = line

    def pieces(self, name: str, kind: Any = Record) -> Iterator[list[Any]]:
        return _pieces(self._folder, name, self._since, kind)

    def _follow(self, line: Record) -> None:
        track = self.tracks.setdefault(
            line["track"], {"first": line, "trail": [], "lines": 0, "every": 1}
        )
        if track["lines"] % track["every"] == 0:
            track["trail"].append((line["time_s"], line["cell"]))
        if len(track["trail"]) > TRAIL_POINTS:
            track["trail"], track["every"] = track["trail"][::2], 2 * track["every"]
        track["last"], track["lines"] = line, track["lines"] + 1


def _picture(run: _Run, stream: Stream) -> str:
    last_s = run.summary["time_s"] + run.summary["window"] / stream.prf_hz
    first_s = min(max(last_s - run.summary["pulses_in"] / stream.prf_hz - 1, 0), last_s - 1)
    windows = round((last_s - first_s) * stream.prf_hz / run.summary["hop"])
    shape = min(RANGE_BINS, stream.cells), max(min(TIME_BINS, windows), 1)
    limits = (-0.5, stream.cells - 0.5), (first_s, last_s)
    counts, thresholds = np.zeros(shape), np.full(shape[1], np.nan)
    for piece in run.pieces("detections", _Detection):
        time_s, cell, threshold = np.array([*map(msgspec.structs.astuple, piece)]).reshape(-1, 3).T
        counts += np.histogram2d(cell, time_s, shape, limits)[0]
        columns = (time_s - first_s) / (last_s - first_s) * shape[1]
        thresholds[columns.astype(int).clip(0, shape[1] - 1)] = threshold
    # Only cells are common to all of a run in which the geometry changed.
    metres = stream.range_m(0) is not None and not run.moved
    place = (lambda cell: stream.range_m(cell) or 0.0) if metres else float

    with style.context("dark_background"):
        figure = Figure((11, 6.5), 100, layout="constrained", facecolor="#0b0f14")
        sea, level = figure.subplots(2, sharex=True, height_ratios=(4, 1))
        image = sea.imshow(
            np.where(counts > 0, counts, np.nan),
            "cividis",
            norm="linear",
            vmin=-counts.max() / 2,
            vmax=max(counts.max(), 2),
            origin="lower",
            aspect="auto",
            interpolation="nearest",
            extent=(*limits[1], *map(place, limits[0])),
        )
        figure.colorbar(image, ax=sea, label="Detections in a bin", pad=0.01).ax.set_ylim(0)
        tracks = list(run.tracks.items())[-TABLE_ROWS:]
        trails = [[(s, place(cell)) for s, cell in track["trail"]] for _, track in tracks]
        sea.add_collection(LineCollection(trails, colors=SKY, linewidths=1), autolim=False)
        for (number, _), trail in list(zip(tracks, trails, strict=True))[-40:]:
            sea.annotate(f"track {number}", trail[0], (2, 6), textcoords="offset points", color=SKY)
        sea.set_ylabel("Range (m)" if metres else "Range (cells)")
        level.plot(
            np.linspace(first_s, last_s, shape[1]), thresholds, ".", color=ORANGE, markersize=3
        )
        for kind, dashes in _MARKS.items():
            if times := [event["time_s"] for event in run.events if event["event"] == kind]:
                line = {"colors": "w", "linestyles": dashes, "label": kind.replace("_", " ")}
                level.vlines(times, 0, 1, transform=level.get_xaxis_transform(), **line)
                level.legend(
                    fontsize=8, ncols=3, loc="lower left", bbox_to_anchor=(0, 1), frameon=False
                )
        level.set(xlabel="Time from the stream's start (s)", ylabel="Threshold (score)")
        figure.savefig(file := io.BytesIO(), format="png", facecolor=figure.get_facecolor())
    return base64.b64encode(file.getvalue()).decode()


def _facts(summary: Record) -> list[tuple[str, str]]:
    fates = (
        f"{summary[f'pulses_{fate}']:,} {fate}" for fate in ("processed", "dropped", "rejected")
    )
    facts = {
        "Pulses": f"{summary['pulses_in']:,}: {', '.join(fates)}"
        + "; interrupted" * summary["interrupted"],
        "Detections": f"{summary['detections']:,} in {summary['windows_tested']:,} windows",
        "Stage restarts": ", ".join(f"{name}: {n}" for name, n in summary["restarts"].items())
        or "none",
    }
    if header := summary["header"]:
        low, high = summary["measured_pfa_interval"] or (None, None)
        facts |= {
            "Radar": ", ".join(
                f"{key} {value}" for key, value in header.items() if value is not None
            ),
            "Pfa": f"{summary['pfa']:g} set; {shown(summary['measured_pfa'], '.2g')} measured"
            f" (95%: {shown(low, '.2g')} to {shown(high, '.2g')}) on the last"
            f" {summary['measured_windows']:,} windows that were taken for clutter",
            "Threshold": f"{summary['threshold']:.2f}" + " (provisional)" * summary["provisional"],
            "Model": f"{summary['model']}, from the {summary['model_origin']};"
            f" scene difficulty {shown(summary['difficulty'], '.2f')} (0 easy, 1 hard)",
        }
    return list(facts.items())


def _track_row(track: Record) -> list[str]:
    first, last = track["first"], track["last"]
    where = (
        f"cell {e['cell']}" if e["range_m"] is None else f"{e['range_m']:,.0f} m"
        for e in (first, last)
    )
    row = [str(last["track"]), f"{first['time_s']:.1f} to {last['time_s']:.1f}", " to ".join(where)]
    row.append("stationary" if last["stationary"] else shown(last["speed_mps"], "+.1f"))
    for answer in map(track.get, ("hrrp", "ship")):
        row.append(answer["label"] if answer else "")
        if answer and answer["label"] != "unknown":
            row[-1] += f" {answer['confidence']:.0%}"
            row[-1] += " (simulator-trained)" * (answer["trained_on"] == "simulator")
    return row


def report_page(folder: Path) -> bytes:
    if not (path := folder / "summary.json").is_file():
        raise InputError(f"{folder} has no summary.json, so it holds no finished run")
    try:
        summary = msgspec.json.decode(path.read_bytes(), type=Record)
        run, header = _Run(folder, summary), summary["header"]
        tracks = [_track_row(track) for track in list(run.tracks.values())[-TABLE_ROWS:]]
        events = [
            (f"{e['time_s']:.1f}", e["event"].replace("_", " "), e["reason"]) for e in run.events
        ]
        columns = "Track", "Time s", "Range", "Closing m/s", "By range profile", "By image"
        return Template(TEMPLATE.read_text()).generate(
            title=summary["source"],
            facts=_facts(summary),
            picture=header and _picture(run, msgspec.convert(header, Stream)),
            tables=[
                ("Confirmed tracks", columns, tracks, len(run.tracks)),
                ("Events", ("Time s", "Event", "Reason"), events, run.event_count),
            ],
            settings=msgspec.json.format(msgspec.json.encode(summary["settings"])),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{folder} does not hold a run's results, or they are damaged: {error}"
        ) from None
