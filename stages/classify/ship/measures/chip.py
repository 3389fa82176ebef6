"""Plain measures of a radar chip: its levels, its hull's size and layout, and its texture.

They are taken from the chip as it came, in its own pixels and units, so that the vessel's size and
radar cross-section count. A network needs thousands of examples to learn as much.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from ..isar import DYNAMIC_DB

Image = NDArray[np.float64]
# A larger chip is averaged down to this many pixels a side.
MAX_SIDE = 256
# The background is taken to be no further under the peak than this.
DEEPEST_DB = 70.0
# The brightest pixel, the fourth brightest, and so on.
RANKS = np.array([1, 4, 16, 40, 100, 250])
# A hull's level is that of this many pixels, so that one glint does not set it.
HULL_PIXELS = 25
ALONG_STEP, ACROSS_PIXELS, STATIONS = 0.5, 8, 40
# Texture is also measured along and across the hull, this far to each side of its axis.
TURNED_PIXELS = 12
# On the ground, the steps across the hull are this many times those along it.
GROUND_STEP = 1.5
# The pixel shapes that are tried. The prior settles it where all the hulls lie one way.
ROW_SPACINGS, SQUARE_PRIOR = np.geomspace(1 / 8, 8, 61), 0.002
# Texture is measured again with every hull stretched to this many pixels, whatever its size.
STRETCHED_PIXELS = 48
# The hull ends where its echo has fallen by this much.
END_DB = 7.0
RIPPLE_CYCLES_PER_PIXEL = (0.023, 0.078, 0.14, 0.22, 0.33, 0.5)
# The widths of Gaussian filters, in pixels, and the derivatives taken down and across.
FINE_SCALES, COARSE_SCALES = (0.7, 1.4, 2.8), (2.0, 5.0)
EDGES = ((0, 1), (1, 0), (0, 2), (2, 0))
TINY = 1e-30


class Level(NamedTuple):
    """Of a chip, in decibels of its own units."""

    background_db: float
    peak_db: float


class _Hull(NamedTuple):
    """`centre` is (row, column). `spreads`, and the columns of `axes`, are along and across."""

    area: float
    centre: Image
    spreads: Image
    axes: Image


def amplitudes_of(image: NDArray[Any], in_decibels: bool) -> Image:
    """Grey, above zero, and at most MAX_SIDE a side. An ISAR chip's bytes are `in_decibels`."""
    values = np.atleast_3d(image).mean(2, dtype=float)
    values -= min(values.min(), 0)
    if in_decibels:
        values = 10 ** ((values / (values.max() or 1) - 1) * DYNAMIC_DB / 20)
    if (step := -(-max(values.shape) // MAX_SIDE)) > 1:
        values = np.sqrt(ndimage.uniform_filter(values**2, step)[::step, ::step].clip(0))
    return np.maximum(values, (values.max() or 1) * 10 ** (-DEEPEST_DB / 20))


def _decibels(amplitude: Any) -> Any:
    return 20 * np.log10(amplitude)


def level_of(amplitudes: Image) -> Level:
    return Level(float(_decibels(np.median(amplitudes))), float(_decibels(amplitudes.max())))


def _hull_of(level_db: Image) -> _Hull:
    """The largest patch that stands over half way from the background to the hull's level."""
    smooth = ndimage.gaussian_filter(level_db, 1.0)
    ordered = np.sort(smooth, None)
    floor, top = np.median(ordered), ordered[-HULL_PIXELS:][0]
    weights = ((smooth - floor) / (top - floor + 1e-6) - 0.5).clip(0, 0.4)
    if not weights.any():
        weights += 1
    labelled: Any = ndimage.label(ndimage.binary_dilation(weights > 0, iterations=3))
    patches = labelled[0]
    weights *= patches == np.bincount(patches.ravel(), weights.ravel()).argmax()
    places = np.argwhere(weights)
    weights = weights[weights > 0]
    centre = np.average(places, 0, weights)
    apart = places - centre
    variances, axes = np.linalg.eigh((apart.T * weights) @ apart / weights.sum() + np.eye(2) / 12)
    return _Hull(float(weights.sum()), centre, np.sqrt(variances[::-1]), axes[:, ::-1])


def _size(hull: _Hull) -> list[float]:
    """Pixels need not be square, so the heading and the size on each axis count too."""
    on_axes = np.linalg.norm(hull.axes * hull.spreads, axis=1)
    return [abs(hull.axes[0, 0]), np.log(hull.area), *np.log(hull.spreads), *on_axes]


def _stations(line_db: Image) -> list[float]:
    """How the ends, where a deckhouse may stand, compare with the middle."""
    levels = np.interp(np.linspace(0, len(line_db) - 1, STATIONS), np.arange(len(line_db)), line_db)
    if levels[: STATIONS // 4].max() < levels[-STATIONS // 4 :].max():
        levels = levels[::-1]
    bright, middle, dim = np.split(levels, [round(0.22 * STATIONS), round(0.85 * STATIONS)])
    return [
        *np.percentile(middle, (10, 50, 90)),
        bright.max() - np.median(middle),
        dim.max() - np.median(middle),
        bright.max() - middle.max(),
        bright.mean() - middle.mean(),
        middle.std(),
        abs(float(levels.argmax()) - (STATIONS - 1) / 2),
    ]


def _ripple(line_db: Image) -> list[float]:
    """Hatches, cranes and stacks repeat along a hull."""
    tapered = (line_db - line_db.mean()) * np.hanning(len(line_db))
    length = max(256, len(line_db))
    power = np.abs(np.fft.rfft(tapered, length)) ** 2 / len(line_db)
    edges = np.rint(np.array(RIPPLE_CYCLES_PER_PIXEL) * ALONG_STEP * length).astype(int)
    return [np.log(band.mean() + 1e-3) for band in np.split(power, edges)[1:-1]]


def _strip(amplitudes: Image, background: float, hull: _Hull, along: Image, side: int) -> Image:
    """The chip turned to the hull's axis, at those places `along` it and `side` pixels each way."""
    grid = np.stack(np.meshgrid(along, np.arange(-side, side + 1)))
    places = hull.centre[:, None, None] + np.tensordot(hull.axes, grid, 1)
    return ndimage.map_coordinates(amplitudes, places, order=1, cval=background)


def _layout(amplitudes: Image, background: float, hull: _Hull) -> list[float]:
    """The hull's length, and its echo along and across it."""
    length, width = hull.spreads
    steps = round((2.6 * length + 2) / ALONG_STEP)
    along = ALONG_STEP * np.arange(-steps, steps + 1)
    across = np.arange(-ACROSS_PIXELS, ACROSS_PIXELS + 1)
    strip = _strip(amplitudes, background, hull, along, ACROSS_PIXELS)
    deck = strip[np.abs(across) <= max(round(1.5 * width), 1)]
    line_db = 10 * np.log10((deck**2).mean(0) + 0.2 * background**2)
    smooth_db = ndimage.gaussian_filter1d(line_db, 1.5)
    core_db = np.median(smooth_db[np.abs(along) < 1.5 * length + 0.5])
    end_db = min(max(core_db - END_DB, (core_db + _decibels(background) + 2) / 2), core_db)
    first, last = np.flatnonzero(smooth_db >= end_db)[[0, -1]]
    line_db = line_db[first : last + 1]
    section_db = _decibels(strip[:, first : last + 1] + background / 2).mean(1)
    falling_db = (section_db + section_db[::-1])[ACROSS_PIXELS:] / 2 - section_db.max()
    pixels = ALONG_STEP * len(line_db)
    return [
        pixels,
        *pixels * np.abs(hull.axes[:, 0]),
        *_stations(line_db),
        *_ripple(line_db),
        *falling_db[[0, 1, 2, 3, 5]],
    ]


def _energy(values: Image, scale: float, order: Any) -> Image:
    """The square of a Gaussian derivative, of that `order` down and across."""
    return ndimage.gaussian_filter(values, scale, order) ** 2


def _log_mean(values: Image) -> float:
    return float(np.log(values.mean() + TINY))


def _texture(values: Image) -> list[float]:
    """The energy of edges and blobs of each size, and how few points hold it."""
    found = []
    for scale in FINE_SCALES:
        for order in (*EDGES, (1, 1), (0, 0)):
            energy = _energy(values, scale, order)
            found += [_log_mean(energy), _log_mean(energy**2) / 2 - _log_mean(energy)]
    return found


def _pattern(values: Image) -> list[float]:
    """How the fine detail is itself laid out, which needs no outline of the hull."""
    found = []
    for scale in FINE_SCALES[:2]:
        for order in EDGES:
            energy = _energy(values, scale, order)
            whole = _log_mean(energy**2)
            found += [
                _log_mean(_energy(energy, coarse, bend)) - whole
                for coarse in COARSE_SCALES
                for bend in ((0, 0), (0, 2), (2, 0))
            ]
    return found


def _on_the_ground(hull: _Hull, row_spacing: float) -> _Hull:
    """With axes that are square on the ground, and in steps of the finer pixel spacing."""
    spacings = np.array([[row_spacing], [1]]) / min(row_spacing, 1)
    down, right = hull.axes[:, 0] * spacings[:, 0]
    axes = np.array([[down, -right], [right, down]]) / np.hypot(down, right)
    return hull._replace(axes=axes * (1, GROUND_STEP) / spacings)


def _deck_texture(
    amplitudes: Image, background: float, hull: _Hull, row_spacing: float
) -> list[float]:
    """Texture along and across the hull: in pixels, on the ground, and at a set length."""
    pixels = max(amplitudes.shape)
    along = np.arange(pixels) - (pixels - 1) / 2
    found = []
    for frame in (hull, _on_the_ground(hull, row_spacing)):
        turned = np.sqrt(_strip(amplitudes, background, frame, along, TURNED_PIXELS))
        found += [*_texture(turned), *_pattern(turned)]
    along = (2.2 * hull.spreads[0] + 2) * np.linspace(-1, 1, STRETCHED_PIXELS)
    return found + _texture(np.sqrt(_strip(amplitudes, background, hull, along, ACROSS_PIXELS)))


def _level_db(amplitudes: Image) -> Image:
    return _decibels(amplitudes + np.median(amplitudes) / 2)


def row_spacing_of(chips: Iterable[Image]) -> float:
    """The rows' spacing over the columns': the one that makes the hulls' shapes most alike.

    A SAR's pixels are seldom square, and ships of any size are about as slender as each other.
    """
    hulls = (_hull_of(_level_db(chip)) for chip in chips)
    outlines = np.array([hull.axes * hull.spreads for hull in hulls])

    def misfit(row_spacing: float) -> float:
        lengths, widths = np.linalg.svdvals(outlines * [[row_spacing], [1]]).T
        return np.log(lengths / widths).var() + SQUARE_PRIOR * np.log(row_spacing) ** 2

    return min(ROW_SPACINGS.tolist(), key=misfit)


def measure(amplitudes: Image, row_spacing: float = 1.0) -> NDArray[np.float64]:
    """One row of measures, for `amplitudes_of` a chip."""
    background = float(np.median(amplitudes))
    level_db = _level_db(amplitudes)
    hull = _hull_of(level_db)
    ordered = np.sort(level_db, None)
    return np.array(
        [
            _decibels(background),
            *ordered[-RANKS.clip(1, len(ordered))],
            *_size(hull),
            *_layout(amplitudes, background, hull),
            *_texture(amplitudes),
            *_texture(np.log(np.maximum(amplitudes / (3 * background), 1))),
            *_pattern(np.sqrt(amplitudes)),
            *_deck_texture(amplitudes, background, hull, row_spacing),
        ]
    )
