"""Follows tutorial.md in a temporary folder, and renews its pictures and its sample output.

Run it from anywhere. The picture of the report needs `chromium` on the PATH.
"""

import io
import json
import re
import shlex
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import numpy as np
from matplotlib.figure import Figure
from PIL import Image
from scipy.signal import spectrogram
from seastare.stages.publish.files.results import read_lines
from seastare.stages.records.results import Detection, TrackReport
from seastare.tools import api

PAGE = Path(__file__).with_name("tutorial.md")
FLOATER_CELL = 8
# The sample lines are the boat's, at about this time. It is then far beyond the floater.
SAMPLE_S, BOAT_BEYOND_CELL = 60, 20


def blocks(language: str) -> list[str]:
    return re.findall(f"```{language}\n(.*?)```", PAGE.read_text(), re.S)


def follow(folder: Path) -> dict[str, str]:
    """Does in `folder` what the page tells its reader to do. Returns what each command printed."""
    (folder / "harbour.toml").write_text(blocks("toml")[0])
    printed = {}
    for line in blocks("sh"):
        _, command, *options = shlex.split(line)
        words = [sys.executable, "-P", "-m", "seastare.tools", command, *options]
        printed[command] = subprocess.check_output(words, cwd=folder, text=True)
    return printed


def save_small(png: bytes, name: str) -> None:
    image = Image.open(io.BytesIO(png)).convert("RGB")
    image.quantize(64, Image.Quantize.FASTOCTREE).save(PAGE.with_name(name), optimize=True)


def save_figure(figure: Figure, name: str) -> None:
    figure.savefig(png := io.BytesIO(), dpi=90)
    save_small(png.getvalue(), name)


def draw_sea(folder: Path) -> None:
    recording = api.open_recording(folder / "sea.npz")
    stream, samples = recording.stream, recording.read()
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)

    power = (np.abs(samples) ** 2).reshape(-1, 500, stream.cells).mean(1)
    extent = (0, len(samples) / stream.prf_hz, -0.5, stream.cells - 0.5)
    left.imshow(10 * np.log10(power.T), extent=extent, origin="lower", aspect="auto")
    left.set(title="Echo power, in decibels", xlabel="Time, s", ylabel="Range cell")

    doppler_hz, time_s, spectra = spectrogram(
        samples[:30_000, FLOATER_CELL], stream.prf_hz, "hann", 512, 384,
        detrend=False, return_onesided=False,
    )  # fmt: skip
    order = np.argsort(doppler_hz)
    level_db = 10 * np.log10(spectra[order] / spectra.max())
    right.pcolormesh(time_s, doppler_hz[order], level_db, vmin=-35)
    right.set(title=f"Spectrum of cell {FLOATER_CELL}", xlabel="Time, s", ylabel="Doppler, Hz")
    right.set_ylim(-100, 150)
    save_figure(figure, "tutorial-sea.png")


def draw_results(results: Path, detections: list[Detection], tracks: list[TrackReport]) -> None:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    left, right = figure.subplots(1, 2)

    places = np.array([(each.time_s, each.range_m) for each in detections])
    left.plot(*places.T, ".", color="tab:orange", markersize=4)
    for number in sorted({each.track for each in tracks}):
        path = np.array([(each.time_s, each.range_m) for each in tracks if each.track == number])
        left.plot(*path.T, "k", linewidth=1)
        left.annotate(f"track {number}", path[len(path) // 2], (0, 12), textcoords="offset points")
    left.set(title="Detections and confirmed tracks", xlabel="Time, s", ylabel="Range, m")

    scores = np.load(results / "scores.npz")
    prf_hz = detections[-1].pulse / detections[-1].time_s
    right.plot(scores["pulse"] / prf_hz, scores["score"][:, FLOATER_CELL], label="score")
    passed = [(each.time_s, each.threshold) for each in detections if each.cell == FLOATER_CELL]
    right.plot(*np.transpose(passed), "k--", label="threshold")
    right.set(title=f"Score of cell {FLOATER_CELL}", xlabel="Time, s", ylabel="Score")
    right.legend(loc="lower right")
    save_figure(figure, "tutorial-results.png")


def photograph_report(results: Path) -> None:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1000, "height": 800})
        page.goto((results / "report.html").as_uri())
        save_small(page.screenshot(), "tutorial-report.png")


def sample_line(records: list[Detection] | list[TrackReport]) -> str:
    record = next(
        each for each in records if each.time_s > SAMPLE_S and each.cell > BOAT_BEYOND_CELL
    )
    fields = json.loads(msgspec.json.encode(record), parse_float=lambda text: round(float(text), 3))
    return textwrap.fill(json.dumps(fields, separators=(", ", ":")), 110, subsequent_indent=" ")


def renew_samples(detection: str, track: str, evaluation: str) -> None:
    """Each replaces the first block under its heading that is not a command."""
    text = PAGE.read_text()
    for heading, sample in (("4", detection), ("5", track), ("6", evaluation.rstrip())):
        block = re.search(rf"^## {heading}\. .*?\n\n```(?:json)?\n(.*?)\n```", text, re.S | re.M)
        assert block, heading
        text = text[: block.start(1)] + sample + text[block.end(1) :]
    PAGE.write_text(text)


def main() -> None:
    with TemporaryDirectory() as name:
        printed = follow(Path(name))
        results = Path(name) / "results"
        detections = read_lines(results, "detections", Detection)
        reports = read_lines(results, "tracks", TrackReport)
        confirmed = [each for each in reports if each.state == "confirmed"]
        strongest_first = sorted(detections, key=lambda each: (each.pulse, -each.score))
        renew_samples(sample_line(strongest_first), sample_line(confirmed), printed["evaluate"])
        draw_sea(Path(name))
        draw_results(results, detections, confirmed)
        photograph_report(results)


if __name__ == "__main__":
    main()
