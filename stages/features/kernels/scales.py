"""From metres and seconds to pulses and bins: the one place where a radar's figures come in."""

import math
from typing import NamedTuple

from ...numerics.lanes import LANES
from ...records.stream import Stream
from ..bands import band_of, carrier_ghz, hz_per_mps
from ..settings import MIN_WINDOW, FeatureSettings
from . import constants as c
from .fft import fast_size, power_of_two

# The smooth clutter spectrum is kept at about one bin in this many.
_LEVEL_STEP_BINS = 8


class Scales(NamedTuple):
    presum: int  # pulses summed into one sample for the paper's spectrum and image
    slices: int
    surround_hz: tuple[float, float]
    segments: int  # stretches of the window that are searched for lines, each on its own
    segment: int  # pulses in one
    segment_size: int  # the same, zero-padded for its transform
    fast_hz_per_s: float
    slow_hz_per_s: float
    slow_bins: int  # either side of zero Doppler
    smooth_bins: int
    same_line_turns: float
    levels: int
    filters: int
    filter_half_bins: int
    speed_per_turn: float  # the features' unit of Doppler, for one turn a pulse
    bins_per_mps: float  # of a segment, at the band's usual carrier; 0 for version 1


def scales_for(settings: FeatureSettings, stream: Stream) -> Scales:
    if settings.version == 1:
        return _in_pulses(settings, stream.prf_hz)
    return _physical(settings, stream.prf_hz, carrier_ghz(stream))


def _whole_rows(count: float) -> int:
    return math.ceil(count / LANES) * LANES


def _physical(settings: FeatureSettings, prf_hz: float, rf_ghz: float) -> Scales:
    """The same spans in seconds and metres a second at any PRF, so one model serves a whole band.

    The lines and the filters cover all the Doppler that the PRF holds.
    """
    window, window_s = settings.window, settings.window / prf_hz
    to_hz = hz_per_mps(band_of(rf_ghz).usual_ghz)
    paper_samples = max(c.PAPER_SPAN_MPS * to_hz * window_s, MIN_WINDOW)
    presum = min(round(window / paper_samples), window // MIN_WINDOW) if settings.chirps else 1
    sliced_samples = min(paper_samples, c.PAPER_SLICED_HZ * window_s)
    coherent_s = c.COHERENT_S * min(2 / to_hz / c.COHERENT_WAVELENGTH_M, 1) ** 0.5
    segments = max(min(round(window_s / coherent_s), window // MIN_WINDOW), 1)
    size = fast_size(window // segments)
    bins_per_mps = to_hz * size / prf_hz
    half_bins = round(c.FILTER_HALF_MPS * bins_per_mps)
    return Scales(
        presum=max(presum, 1),
        # The same count at every PRF, since the image's features are sums over its slices.
        slices=max(round(sliced_samples / settings.slice_step), 4),
        surround_hz=(c.PEAK_SURROUND_MPS[0] * to_hz, c.PEAK_SURROUND_MPS[1] * to_hz),
        segments=segments if settings.chirps else 0,
        segment=window // segments,
        segment_size=size,
        fast_hz_per_s=c.FAST_MPS2 * to_hz,
        slow_hz_per_s=c.SLOW_MPS2 * to_hz,
        slow_bins=min(math.ceil(c.FLOATER_MPS * bins_per_mps), c.CORE),
        smooth_bins=min(max(round(c.SMOOTH_MPS * bins_per_mps), c.LEAST_SMOOTH_BINS), c.CORE),
        same_line_turns=c.SAME_LINE_BINS / size,
        levels=_whole_rows(size / _LEVEL_STEP_BINS),
        filters=_whole_rows(size / max(half_bins, 1)) if settings.has_bank else 0,
        filter_half_bins=half_bins,
        speed_per_turn=prf_hz / hz_per_mps(rf_ghz),
        bins_per_mps=bins_per_mps,
    )


def _in_pulses(settings: FeatureSettings, prf_hz: float) -> Scales:
    """Version 1: X band's figures in hertz at any carrier, and no filter bank."""
    window = settings.window
    segment = min(window, max(MIN_WINDOW, 2 ** round(math.log2(c.COHERENT_S * prf_hz))))
    return Scales(
        presum=1,
        slices=window // settings.slice_step,
        surround_hz=(5.0, 50.0),
        segments=round(window / segment + 0.25) if settings.chirps else 0,
        segment=segment,
        segment_size=power_of_two(segment),
        fast_hz_per_s=64.0,
        slow_hz_per_s=110.0,
        slow_bins=c.CORE,
        smooth_bins=7,
        same_line_turns=c.SAME_LINE_BINS / 512,
        levels=64,
        filters=0,
        filter_half_bins=0,
        speed_per_turn=prf_hz,
        bins_per_mps=0.0,
    )
