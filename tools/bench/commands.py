"""Each command and Python call that has no benchmark of its own, on a small and a large input."""

import importlib.util
import shlex
import time
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import api
from .whole import Command


class Size(NamedTuple):
    cells: int
    seconds: int
    rows: int
    profiles: int
    vessels: int


SIZES = {"small": Size(14, 40, 300, 20, 4), "large": Size(1024, 60, 20_000, 2000, 40)}
# Each runs in one folder, on what those before it wrote.
COMMANDS = {
    "simulate": "simulate floater --cells {cells} --seconds {seconds} --seed 99 --out sea.npz",
    "info": "info sea.npz",
    "features": "features sea.npz --out features.npz",
    "train": "train sea.npz --target-cells 5-7 --out sea.json",
    "replay": "replay sea.npz --out results",
    "replay, of text": "replay sea.txt --prf 1000 --out from-text",
    "report": "report results",
    "evaluate": "evaluate sea.npz",
    "regress --update": "regress suite.toml --update",
    "regress": "regress suite.toml",
    "separability": "separability table.csv --label 30",
    "select": "select table.csv --keep 5 --drop 30",
    "keys": "keys keys",
    "hrrp simulate": "hrrp simulate --count {profiles} --out profiles.npz",
    "hrrp evaluate": "hrrp evaluate simulator profiles.npz",
    "hrrp predict": "hrrp predict simulator profiles.npz --out profiles.csv",
    "hrrp train": "hrrp train profiles.npz --config quick --epochs 1 --out hrrp.zip",
    "ship simulate": "ship simulate --count {vessels} --out chips",
    "ship evaluate": "ship evaluate simulator chips",
    "ship predict": "ship predict simulator chips --out chips.csv",
    "ship train": "ship train chips --epochs 1 --out ship.zip",
}


def _write_inputs(size: Size) -> None:
    rng = np.random.default_rng(size.rows)
    labels = rng.integers(2, size=size.rows)
    values = rng.normal(size=(size.rows, 30)) + labels[:, None] * rng.random(30)
    np.savetxt("table.csv", np.column_stack([values, labels]), "%.6g", ",")
    np.savetxt("sea.txt", rng.normal(size=(5 * size.rows, 28)), "%.5g")
    Path("suite.toml").write_text('[[case]]\nfile = "sea.npz"\n')


def _calls() -> Iterator[tuple[str, Callable[[], object]]]:
    recording = api.open_recording("sea.npz")
    model = api.load_model("sea.json")
    yield "open_recording, read", lambda: api.open_recording("sea.npz").read()
    samples = recording.read()
    yield "from_array", lambda: api.from_array(samples, 1000).stream
    yield "features", lambda: api.features(recording)
    table = api.features(recording)
    yield "Model.score", lambda: model.score(table.values)
    yield "save_model, load_model", lambda: (api.save_model(model, "m"), api.load_model("m"))
    yield "train", lambda: api.train([recording], target_cells=[5, 6, 7])
    yield "detect", lambda: api.detect(recording)
    yield "evaluate", lambda: api.evaluate(recording)
    yield "replay", lambda: api.replay("sea.npz", "from-python")


def command_figures(folder: Path) -> dict[str, dict[str, float]]:
    """Seconds, by name and size. The classifiers train for one epoch, where torch is installed."""
    figures: dict[str, dict[str, float]] = {}
    for label, size in SIZES.items():
        (folder / label).mkdir()
        with chdir(folder / label):
            _write_inputs(size)
            for name, line in COMMANDS.items():
                if "--epochs" not in line or importlib.util.find_spec("torch"):
                    words = shlex.split(line.format(**size._asdict()))
                    figures.setdefault(name, {})[label] = Command(*words).finish()
            for name, call in _calls():
                start = time.perf_counter()
                call()
                figures.setdefault(f"api: {name}", {})[label] = time.perf_counter() - start
    return figures
