"""Folders of images, with a folder for each class."""

import math
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ....pipeline.errors import InputError
from ..archive import UNKNOWN
from ..filing import is_unsorted
from .images import BadImageError, Origin, Shape, levelled, read_image
from .settings import ShipSettings

SUFFIXES = {f".{each}" for each in "png jpg jpeg jfif tif tiff bmp gif webp pgm ppm".split()}  # noqa: SIM905
MAX_IMAGES = 200_000
MAX_CLASSES = 1000
MAX_TRAINING_BYTES = 4e9
MAX_ASPECT = 4.0
# JPEG leaves a little colour in a grey image, and less than this on average.
GREY_LEVELS = 1.0
Say = Callable[[str], object]


class Folder(NamedTuple):
    """`names` are relative to `root`, in order. `labels` is empty unless they were asked for."""

    root: Path
    names: list[Path]
    labels: NDArray[np.str_]

    def read(self, index: int) -> tuple[NDArray[Any], Origin]:
        try:
            with (self.root / self.names[index]).open("rb") as file:
                return read_image(file)
        except BadImageError as error:
            raise InputError(f"{self.root / self.names[index]}: {error}") from None

    def images(self) -> Iterator[NDArray[Any]]:
        return (self.read(index)[0] for index in range(len(self.names)))


def _files(root: Path) -> Iterator[Path]:
    """Through links, as a subset of a data set is often made, but never round in a circle."""

    def fail(error: OSError) -> None:
        raise error

    for here, folders, files in os.walk(root, onerror=fail, followlinks=True):
        path = Path(here)
        above = {each.resolve() for each in (path, *path.parents)}
        folders[:] = [
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and (path / name).resolve() not in above
        ]
        yield from (path.relative_to(root) / name for name in files if not name.startswith("."))


def list_images(root: Path, say: Say = lambda text: None) -> Folder:
    """Every image under a folder, or one file."""
    if root.is_file():
        return Folder(root.parent, [Path(root.name)], np.array([], str))
    names = []
    others = []
    for name in _files(root):
        if name.suffix.lower() in SUFFIXES:
            names.append(name)
        else:
            others.append(name)
        if len(names) > MAX_IMAGES:
            raise InputError(f"{root} has over {MAX_IMAGES:,} images: take it in parts")
    if not names:
        raise InputError(f"{root} has no images ({', '.join(sorted(SUFFIXES))})")
    if others:
        say(f"Files not named as images are left out: {len(others)}, such as {min(others)}.")
    return Folder(root, sorted(names), np.array([], str))


def list_labelled(root: Path, part: str, say: Say = lambda text: None) -> Folder:
    """An image's class is its top folder, in any letter case.

    Where the root is split into `train` and others, `part` is the one to read.
    """
    splits = {each.name.lower(): each for each in root.iterdir() if each.is_dir()}
    if "train" in splits:
        if part not in splits:
            raise InputError(f"{root} has train/ and no {part}/: name the folder of classes to use")
        root = splits[part]
        say(f"Using {root}.")
    found = list_images(root, say).names
    if not (names := [name for name in found if len(name.parts) > 1 and not is_unsorted(name)]):
        raise InputError(f"{root} needs a folder for each class, with its images inside")
    if loose := len(found) - len(names):
        say(f"Images that are in no class's folder are left out: {loose}.")
    spelt: dict[str, str] = {}
    tops = (name.parts[0].encode(errors="replace").decode().strip() for name in names)
    return Folder(root, names, np.array([spelt.setdefault(top.casefold(), top) for top in tops]))


def folds_of(folder: Folder, folds: int) -> NDArray[np.intp]:
    """Which fold holds each image out.

    Pictures of one vessel on both sides would flatter the threshold. So a folder inside a class
    stays whole, and a fold takes runs of neighbours in name order, not a random draw. Only a class
    that is all in one folder has it split, since it has nothing else to train on.
    """
    classes = np.unique(folder.labels).tolist()
    found = np.zeros(len(folder.names), np.intp)
    if not 2 <= len(classes) <= MAX_CLASSES or UNKNOWN in map(str.casefold, classes):
        raise InputError(
            f"{folder.root} needs 2 to {MAX_CLASSES} class folders, none called {UNKNOWN};"
            f" it has {len(classes)}: {', '.join(classes[:12])}"
        )
    for label in classes:
        names = [folder.names[row] for row in np.flatnonzero(folder.labels == label)]
        if len(names) < 2:
            raise InputError(
                f"the class {label!r} has only one image; it needs two, to train and to validate"
            )
        units = [name.parent if len(name.parts) > 2 else name for name in names]
        units = units if len(set(units)) > 1 else names
        ranks = {unit: rank for rank, unit in enumerate(dict.fromkeys(units))}
        runs = min(2 * folds, len(ranks))
        found[folder.labels == label] = [ranks[unit] * runs // len(ranks) % folds for unit in units]
    return found


class Survey(NamedTuple):
    """What a training folder holds. `aspect` is the median of width over height.

    `aspects_deg` has each vessel's angle to the radar, or NaN where its chip does not say.
    """

    origin: Origin
    aspect: float
    colour: bool
    aspects_deg: NDArray[np.float64]

    def shape(self, settings: ShipSettings, step: int) -> Shape:
        """As many pixels as a square of `settings.side`, in multiples of `step`."""
        aspect = (
            1 if settings.view == "overhead" else np.clip(self.aspect, 1 / MAX_ASPECT, MAX_ASPECT)
        )
        height, width = (
            step * max(round(settings.side * math.sqrt(aspect) ** power / step), 1)
            for power in (-1, 1)
        )
        return Shape(height, width, 3 if self.colour else 1)


def survey(folder: Folder) -> Survey:
    """Reads every image, so a bad one is found before training starts.

    Chips that do not state their kind are taken for SAR if they are grey and about square.
    """
    aspects = []
    colours = []
    aspects_deg = []
    stated = None
    for index, name in enumerate(folder.names):
        values, origin = folder.read(index)
        aspects.append(values.shape[1] / values.shape[0])
        sample = levelled(values)[::4, ::4]
        colours.append(values.ndim == 3 and np.ptp(sample, axis=2).mean() > GREY_LEVELS)
        aspects_deg.append(origin.aspect_deg)
        if origin.kind:
            stated = stated or (name, origin)
            if reason := stated[1].misfit(origin):
                raise InputError(
                    f"{folder.root} mixes sensors: {stated[0]} has {reason[0]},"
                    f" and {name} has {reason[1]}"
                )
    aspect = float(np.median(aspects))
    colour = bool(np.mean(colours) > 0.1)
    guess = Origin("camera" if colour or not 0.8 <= aspect <= 1.25 else "sar")
    origin = replace(stated[1], aspect_deg=None) if stated else guess
    return Survey(origin, aspect, colour, np.array(aspects_deg, float))
