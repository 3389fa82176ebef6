"""McMaster University's IPIX netCDF files: Dartmouth 1993 and Grimsby 1998."""

from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.io import netcdf_file

from ....pipeline.errors import InputError
from ...records.stream import SAME_BEARING_DEG, Facts, Pol, turn_deg
from ..channels import named_channels
from ..recording import Contents, chosen_pulses, sliced
from ..source import Source
from .pointing import Pointing, follow

ADC_NAMES = ("adc_like_I", "adc_like_Q", "adc_cross_I", "adc_cross_Q")
# Transmit index, and whether the cross-polar receiver is meant.
CHANNELS: dict[Pol, tuple[int, bool]] = {
    "hh": (0, False),
    "hv": (0, True),
    "vh": (1, True),
    "vv": (1, False),
}
# No antenna turns this far between pulses, so such a reading is corrupt.
MAX_STEP_DEG = 2.0
AZIMUTH_PULSES = 128
BEAMWIDTH_DEG = 0.9
ATTRIBUTES = ("Campaign", "Data_collection_date", "TX_polarization")


class _Netcdf(NamedTuple):
    variables: dict[str, NDArray[Any]]
    attributes: dict[str, bytes | str]


def _classic(path: Path) -> _Netcdf:
    with path.open("rb") as handle, netcdf_file(handle, mmap=False) as file:
        variables = {name: each.data for name, each in file.variables.items()}
        return _Netcdf(variables, {name: getattr(file, name, b"") for name in ATTRIBUTES})


def _netcdf4(path: Path) -> _Netcdf | None:
    """None unless it is IPIX's."""
    import h5py

    with h5py.File(path) as file:
        if "adc_data" not in file:
            return None
        datasets = {name: each for name, each in file.items() if isinstance(each, h5py.Dataset)}
        variables = {name: np.asarray(each) for name, each in datasets.items()}
        return _Netcdf(variables, {name: file.attrs.get(name, b"") for name in ATTRIBUTES})


def _text(file: _Netcdf, name: str) -> str:
    value = np.ravel(file.attributes[name])[0]
    return (value.decode("latin-1") if isinstance(value, bytes) else str(value)).strip("\0 ")


def _number(file: _Netcdf, name: str) -> float | None:
    """As the decimal that its float32 was written from."""
    value = float(str(file.variables[name].flat[0])) if name in file.variables else np.nan
    return value if np.isfinite(value) else None


def _pointing(azimuth: NDArray[Any]) -> NDArray[np.float64]:
    """The azimuth of each AZIMUTH_PULSES, from sound readings only; empty if there are none."""
    azimuth = np.where(np.abs(azimuth) <= 720, azimuth.astype(float), np.nan)
    stretches = azimuth[: len(azimuth) // AZIMUTH_PULSES * AZIMUTH_PULSES].reshape(
        -1, AZIMUTH_PULSES
    )
    middle = np.sort(stretches, 1)[:, AZIMUTH_PULSES // 2]
    sound = np.mean(np.abs(turn_deg(np.diff(stretches))) < MAX_STEP_DEG, 1) > 0.75
    if not sound.any():
        return np.empty(0)
    index = np.arange(len(middle))
    return np.interp(index, index[sound], np.unwrap(middle[sound], period=360))


def _sound_azimuths(azimuth: NDArray[Any], margin_deg: float) -> NDArray[np.float64]:
    """NaN for each reading that is not within the antenna's travel at about that time."""
    pointing = _pointing(azimuth)
    nearby = sliding_window_view(np.pad(pointing, (1, 2), "edge"), 3)
    stretch = np.arange(len(azimuth)) // AZIMUTH_PULSES
    middle_deg = (nearby.max(1) + nearby.min(1))[stretch] / 2
    reach_deg = np.ptp(nearby, 1)[stretch] / 2 + margin_deg
    azimuth = np.where(np.abs(azimuth) <= 720, azimuth.astype(float), np.nan)
    return np.where(np.abs(turn_deg(azimuth - middle_deg)) <= reach_deg, azimuth.round(2), np.nan)


def _beamwidth_deg(file: _Netcdf) -> float:
    stated = _number(file, "antenna_beamwidth")
    return stated if stated and 0.1 <= stated <= 180 else BEAMWIDTH_DEG


def _bearing(file: _Netcdf, source: Source, pulses: int, prf_hz: float) -> Pointing:
    """A beam that stays within half its width has one bearing."""
    if "azimuth_angle" not in file.variables:
        return Pointing()
    azimuth = file.variables["azimuth_angle"].reshape(-1)
    chosen = chosen_pulses(source, pulses, prf_hz)
    pointing = _pointing(azimuth[chosen.start : chosen.stop])
    if not len(pointing):
        return Pointing()
    if np.ptp(pointing) <= _beamwidth_deg(file) / 2:
        return Pointing(round(float(np.median(pointing)) % 360, 2))
    return follow(_sound_azimuths(azimuth, SAME_BEARING_DEG / 2), source, prf_hz)


def _channel(
    file: _Netcdf, source: Source, counts: NDArray[Any]
) -> tuple[Pol, tuple[Pol, ...], NDArray[Any]]:
    """The polarisation chosen, those on offer, and its counts (pulses, cells, ADCs)."""
    sent = (0, 1) if counts.ndim == 4 and counts.shape[1] > 1 else None
    sent = sent or (int(_text(file, "TX_polarization").upper() == "V"),)
    both = counts.shape[-1] >= 4
    offered: tuple[Pol, ...] = tuple(
        pol for pol, (tx, cross) in CHANNELS.items() if tx in sent and (both or not cross)
    )
    offered = offered if 0 in sent else offered[::-1]  # the like channel leads
    pol = named_channels(source, offered)[0]
    return pol, offered, counts[:, sent.index(CHANNELS[pol][0])] if counts.ndim == 4 else counts


def _adc_pair(
    file: _Netcdf, source: Source, pol: Pol, adcs: int
) -> tuple[list[int], tuple[str, ...]]:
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


def _facts(file: _Netcdf) -> Facts:
    facts: Facts = {
        "prf_hz": _number(file, "PRF"),
        "rf_ghz": _number(file, "RF_frequency"),
        "beamwidth_deg": _beamwidth_deg(file),
    }
    if "range" in file.variables and len(ranges := file.variables["range"].reshape(-1)):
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
    with path.open("rb") as handle:
        magic = handle.read(4)
    if magic == b"CDF\5":
        raise InputError(f"{path} is netCDF's CDF-5, which is not read. Convert it to netCDF-4")
    file = _netcdf4(path) if magic == b"\x89HDF" else _classic(path)
    if file is None:
        from . import hdf5

        return replace(hdf5.read(path, source), format="netCDF-4")
    if "adc_data" not in file.variables:
        raise InputError(f"{path}: a netCDF-3 file, but not IPIX's: it has no adc_data")
    counts = file.variables["adc_data"]
    if counts.ndim not in (3, 4) or counts.shape[-1] < 2:
        raise InputError(f"{path}: adc_data is {counts.shape}, not (sweeps, [tx,] cells, ADCs)")
    # NetCDF-3 has only signed bytes, but the ADC's are unsigned.
    counts = counts.view(np.uint8) if counts.dtype == np.int8 else counts
    pol, offered, counts = _channel(file, source, counts)
    (i, q), notes = _adc_pair(file, source, pol, counts.shape[-1])
    facts = _facts(file)
    pointing = Pointing()
    if prf_hz := source.overrides.get("prf_hz") or facts["prf_hz"]:
        pointing = _bearing(file, source, len(counts), prf_hz)
    facts["bearing_deg"] = pointing.bearing_deg
    details = {"campaign": _text(file, "Campaign"), "adcs": [i, q]}

    def rows(pulses: slice) -> NDArray[np.complex64]:
        samples = np.empty(counts[pulses].shape[:2], np.complex64)
        samples.real, samples.imag = counts[pulses, :, i], counts[pulses, :, q]
        return samples

    pulses, cells = counts.shape[:2]
    return Contents(
        "IPIX netCDF",
        pulses,
        cells,
        sliced(rows),
        facts,
        details,
        notes + pointing.notes,
        raw_counts=True,
        changes=pointing.changes,
        pols=offered,
        pols_apart=True,
    )
