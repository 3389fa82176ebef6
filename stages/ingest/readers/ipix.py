"""McMaster University's IPIX netCDF files: Dartmouth 1993 and Grimsby 1998."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import netcdf_file

from ....pipeline.errors import InputError
from ..recording import Contents, chosen_pulses, sliced
from ..source import Source

ADC_NAMES = ("adc_like_I", "adc_like_Q", "adc_cross_I", "adc_cross_Q")
# Transmit index, and whether the cross-polar receiver is meant.
CHANNELS = {"hh": (0, False), "hv": (0, True), "vv": (1, False), "vh": (1, True)}
# No antenna turns this far between pulses, so such a reading is corrupt.
MAX_STEP_DEG = 2.0
AZIMUTH_PULSES = 128


def _text(file: Any, name: str) -> str:
    return bytes(getattr(file, name, b"")).decode("latin-1").strip("\0 ")


def _number(file: Any, name: str) -> float | None:
    """As the decimal that its float32 was written from."""
    value = float(str(file.variables[name].data.flat[0])) if name in file.variables else np.nan
    return value if np.isfinite(value) else None


def _turn_deg(degrees: Any) -> Any:
    return (degrees + 180) % 360 - 180


def _pointing(azimuth: NDArray[Any]) -> NDArray[np.float64]:
    """The azimuth of each AZIMUTH_PULSES, from sound readings only; empty if there are none."""
    azimuth = np.where(np.abs(azimuth) <= 720, azimuth.astype(float), np.nan)
    stretches = azimuth[: len(azimuth) // AZIMUTH_PULSES * AZIMUTH_PULSES].reshape(
        -1, AZIMUTH_PULSES
    )
    middle = np.sort(stretches, 1)[:, AZIMUTH_PULSES // 2]
    sound = np.mean(np.abs(_turn_deg(np.diff(stretches))) < MAX_STEP_DEG, 1) > 0.75
    if not sound.any():
        return np.empty(0)
    index = np.arange(len(middle))
    return np.interp(index, index[sound], np.unwrap(middle[sound], period=360))


def _longest_dwell(pointing: NDArray[np.float64], width_deg: float) -> range:
    best, start = range(0), 0
    for index, azimuth in enumerate(pointing):
        if abs(azimuth - pointing[start]) > width_deg / 2:
            start = index
        best = max(best, range(start, index + 1), key=len)
    return range((best.start + 1) * AZIMUTH_PULSES, (best.stop - 1) * AZIMUTH_PULSES)


def _bearing(file: Any, source: Source, pulses: int, prf_hz: float) -> float | None:
    """Refuses a stretch over which the beam moves by half its width."""
    if "azimuth_angle" not in file.variables:
        return None
    azimuth, chosen = file.variables["azimuth_angle"].data, chosen_pulses(source, pulses, prf_hz)
    pointing = _pointing(azimuth.reshape(-1)[chosen.start : chosen.stop])
    if not len(pointing):
        return None
    width_deg = (_number(file, "antenna_beamwidth") or 0.9) / 2
    if np.ptp(pointing) > width_deg:
        dwell = _longest_dwell(_pointing(azimuth), width_deg)
        advice = f"its longest is --start {dwell.start / prf_hz:g} --stop {dwell.stop / prf_hz:g}"
        raise InputError(
            f"{source.location}: the antenna scans over {np.ptp(pointing):.1f} degrees. Pick out a"
            f" dwell with --start and --stop, in seconds; {advice if dwell else 'it has none'}"
        )
    return round(float(np.median(pointing)) % 360, 2)


def _channel(
    file: Any, source: Source, counts: NDArray[Any]
) -> tuple[str, list[str], NDArray[Any]]:
    """The polarisation chosen, those on offer, and its counts (pulses, cells, ADCs)."""
    sent = (0, 1) if counts.ndim == 4 and counts.shape[1] > 1 else None
    sent = sent or (int(_text(file, "TX_polarization").upper() == "V"),)
    both = counts.shape[-1] >= 4
    offered = [pol for pol, (tx, cross) in CHANNELS.items() if tx in sent and (both or not cross)]
    pol = source.pol or offered[0]
    if pol not in offered:
        raise InputError(f"{source.location} has no {pol}; --pol may be {' or '.join(offered)}")
    return pol, offered, counts[:, sent.index(CHANNELS[pol][0])] if counts.ndim == 4 else counts


def _adc_pair(file: Any, source: Source, pol: str, adcs: int) -> tuple[list[int], tuple[str, ...]]:
    stated = [int(n) for name in ADC_NAMES if (n := _number(file, name)) is not None]
    order = list(source.adc_order or stated or range(adcs))
    if len(set(order)) != min(adcs, 4) or not set(order) <= set(range(adcs)):
        raise InputError(
            f"{source.location}: --adc-order needs each of 0 to {adcs - 1} once, as like I, like Q,"
            f" cross I, cross Q; found {order}"
        )
    pair = order[2:4] if CHANNELS[pol][1] else order[:2]
    note = (
        f"{source.location} does not state its ADC order: {pol} is taken from ADCs {pair[0]} (I)"
        f" and {pair[1]} (Q). --adc-order 2,3,0,1 swaps like and cross."
    )
    return pair, () if stated or source.adc_order else (note,)


def _facts(file: Any) -> dict[str, Any]:
    facts: dict[str, Any] = {
        "prf_hz": _number(file, "PRF"),
        "rf_ghz": _number(file, "RF_frequency"),
    }
    if "range" in file.variables and len(ranges := file.variables["range"].data.reshape(-1)):
        facts["first_range_m"] = round(float(ranges[0]), 2)
        if len(ranges) > 1:
            facts["cell_spacing_m"] = round(float(np.median(np.diff(ranges))), 3)
    latitude, west = _number(file, "radar_lat"), _number(file, "radar_lon")
    if latitude is not None and west is not None:
        facts["site"] = (latitude, -west)
    try:
        started = datetime.strptime(_text(file, "Data_collection_date"), "%Y/%m/%d %H:%M:%S")
    except ValueError:
        return facts
    return facts | {"start_time": started.replace(tzinfo=UTC)}


def read(path: Path, source: Source) -> Contents:
    with path.open("rb") as handle, netcdf_file(handle, mmap=False) as file:
        if "adc_data" not in file.variables:
            raise InputError(f"{path}: a netCDF file, but not IPIX's: it has no adc_data")
        counts = file.variables["adc_data"].data
        if counts.ndim not in (3, 4) or counts.shape[-1] < 2:
            raise InputError(f"{path}: adc_data is {counts.shape}, not (sweeps, [tx,] cells, ADCs)")
        # NetCDF-3 has only signed bytes, but the ADC's are unsigned.
        counts = counts.view(np.uint8) if counts.dtype == np.int8 else counts
        pol, offered, counts = _channel(file, source, counts)
        (i, q), notes = _adc_pair(file, source, pol, counts.shape[-1])
        if counts.size and (counts[::7, :, i] == counts[0, 0, i]).all():
            raise InputError(f"{path}: its {pol} channel is idle, every sample the same")
        facts = _facts(file)
        if prf_hz := source.overrides.get("prf_hz") or facts["prf_hz"]:
            facts["bearing_deg"] = _bearing(file, source, len(counts), prf_hz)
        details = {"campaign": _text(file, "Campaign"), "pol": pol, "pols": offered, "adcs": [i, q]}

    def rows(pulses: slice) -> NDArray[np.complex64]:
        samples = np.empty(counts[pulses].shape[:2], np.complex64)
        samples.real, samples.imag = counts[pulses, :, i], counts[pulses, :, q]
        return samples

    pulses, cells = counts.shape[:2]
    return Contents(
        "IPIX netCDF", pulses, cells, sliced(rows), facts, details, notes, raw_counts=True
    )
