"""One image: read from a file, made ready for the network, and saved with what it is."""

import warnings
from pathlib import Path
from typing import IO, Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps, PngImagePlugin, UnidentifiedImageError

from ....pipeline.config import Positive
from ....pipeline.files import replacing
from ..settings import SPACING_TOLERANCE
from .settings import Kind, View

Pixels = NDArray[np.uint8]
FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF", "WEBP", "PPM")
MAX_PIXELS = 64_000_000
# The note in a saved chip that says what one of its counts is worth in the sensor's units.
UNIT_NOTE = "seastare-unit"
SAVED_SIDE = 1024
# The carrier sets the Doppler scale, which varies more than this with the sea anyway.
CARRIER_TOLERANCE = 0.15
# Each is (transposed, flipped left to right, flipped top to bottom).
SYMMETRIES: dict[View, tuple[tuple[int, int, int], ...]] = {
    "fixed": ((0, 0, 0),),
    "side": ((0, 0, 0), (0, 1, 0)),
    "range-doppler": ((0, 0, 0), (0, 1, 0), (0, 0, 1), (0, 1, 1)),
    "overhead": tuple((t, x, y) for t in (0, 1) for x in (0, 1) for y in (0, 1)),
}


class BadImageError(Exception):
    """It cannot be read, or is no image."""


class OversizedError(BadImageError):
    pass


class Origin(msgspec.Struct, frozen=True, omit_defaults=True):
    """What made a chip. Saved chips carry this, and a model takes it from those it trains on.

    A simulated chip also has the angle from its vessel's bow to the radar.
    """

    kind: Kind | None = None
    cell_spacing_m: Positive | None = None
    rf_ghz: Positive | None = None
    simulated: bool = False
    aspect_deg: float | None = None

    def misfit(self, other: "Origin") -> tuple[str, str] | None:
        """The first thing that both state and that differs: this one's, and the other's."""
        if self.kind and other.kind and self.kind != other.kind:
            return f"{self.kind} chips", f"{other.kind} chips"
        for ours, theirs, tolerance, words in (
            (self.cell_spacing_m, other.cell_spacing_m, SPACING_TOLERANCE, "cells of {:g} m"),
            (self.rf_ghz, other.rf_ghz, CARRIER_TOLERANCE, "a carrier of {:g} GHz"),
        ):
            if ours and theirs and abs(theirs / ours - 1) > tolerance:
                return words.format(ours), words.format(theirs)
        return None


class Shape(NamedTuple):
    height: int
    width: int
    channels: int


def checked(values: NDArray[Any]) -> NDArray[Any]:
    """An image as (rows, columns) or (rows, columns, 3), in its own units."""
    if values.ndim == 3 and values.shape[2] == 1:
        values = values[..., 0]
    if values.shape[2:] not in ((), (3,)) or values.ndim < 2 or not values.size:
        raise BadImageError(f"its shape is {values.shape}, not (rows, columns) or (.., 3)")
    if values.dtype.kind not in "uif" or not np.isfinite(values).all():
        raise BadImageError("its values are not all finite real numbers")
    return values


def levelled(values: NDArray[Any]) -> NDArray[Any]:
    """With 255 for the brightest value, so that 8, 12 and 16 bits and floating point are alike."""
    low, high = min(float(values.min()), 0), float(values.max())
    if (low, high) == (0, 255) and values.dtype == np.uint8:
        return values
    return ((values - np.float64(low)) * (255 / (high - low or 1))).astype(np.float32)


def read_image(file: IO[bytes], most_pixels: int = MAX_PIXELS) -> tuple[NDArray[Any], Origin]:
    """Upright and `checked`, with anything transparent black.

    It takes an open file because, given a path, Pillow scrambles a plain TIFF that needs turning.
    """
    too_large = OversizedError(f"it has over {most_pixels // 1_000_000} million pixels")
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=FORMATS) as opened:
            if opened.width * opened.height > most_pixels:
                raise too_large
            origin = msgspec.json.decode(opened.info.get("seastare", "{}"), type=Origin)
            image = ImageOps.exif_transpose(opened)
            deep = image.mode.startswith(("I", "F"))
            if image.has_transparency_data and not deep:
                black = Image.new("RGBA", image.size, "black")
                image = Image.alpha_composite(black, image.convert("RGBA"))
            values = np.asarray(image if deep or image.mode == "L" else image.convert("RGB"))
            if UNIT_NOTE in opened.info:
                values = values * np.float32(opened.info[UNIT_NOTE])
    except (OversizedError, Image.DecompressionBombError):
        raise too_large from None
    except UnidentifiedImageError:
        raise BadImageError(f"it is damaged, or none of {', '.join(FORMATS)}") from None
    except Exception as error:  # each decoder has its own ways to fail on a damaged file
        raise BadImageError(f"it cannot be read ({error})") from None
    return checked(values), origin


def _resized(values: NDArray[Any], height: int, width: int) -> NDArray[np.float32]:
    planes = np.atleast_3d(values).transpose(2, 0, 1)
    images = (Image.fromarray(plane.astype(np.float32)) for plane in planes)
    resized = [image.resize((width, height), Image.Resampling.BICUBIC) for image in images]
    return np.stack([np.asarray(image) for image in resized]).clip(0, 255)


def prepare(values: NDArray[Any], shape: Shape, gamma: float) -> Pixels:
    """An image levelled, and stretched to (channels, height, width)."""
    planes = _resized(levelled(values), shape.height, shape.width)
    if len(planes) != shape.channels:
        planes = planes.mean(0, keepdims=True).repeat(shape.channels, 0)
    return np.rint(255 * (planes / 255) ** gamma).astype(np.uint8)


def thumbnail(values: NDArray[Any], side: int) -> Pixels:
    """An image levelled, as bytes, and shrunk if need be to fit in `side` by `side`."""
    values = levelled(values)
    image = Image.fromarray(
        values if values.dtype == np.uint8 else np.rint(values).astype(np.uint8)
    )
    image.thumbnail((side, side))
    return np.asarray(image)


def turned(pixels: Pixels, symmetry: tuple[int, int, int]) -> Pixels:
    """One of SYMMETRIES, on the last two axes."""
    transposed, across, down = symmetry
    pixels = pixels.swapaxes(-1, -2) if transposed else pixels
    return pixels[..., :: -1 if down else 1, :: -1 if across else 1]


def save_chip(path: Path, chip: NDArray[Any], origin: Origin) -> None:
    """A grey SAR chip keeps its size and units, in 16 bits. Any other is kept as a thumbnail."""
    notes = PngImagePlugin.PngInfo()
    if origin.kind == "sar" and chip.ndim == 2:
        chip = chip - np.float64(min(chip.min(), 0))
        unit = float(chip.max() or 1) / 0xFFFF
        notes.add_text(UNIT_NOTE, repr(unit))
        chip = np.rint(chip / unit).astype(np.uint16)
    else:
        chip = thumbnail(chip, SAVED_SIDE)
    notes.add_text("seastare", msgspec.json.encode(origin).decode())
    with replacing(path) as file:
        Image.fromarray(chip).save(file, "PNG", pnginfo=notes)
