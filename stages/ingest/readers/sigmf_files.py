"""SigMF recordings: a channel for each range cell, or one channel of fast time."""

import warnings
from datetime import datetime
from pathlib import Path
from typing import Any

import sigmf
from sigmf.error import SigMFError

from ....pipeline.errors import InputError
from ...records.stream import LIGHT_MPS
from ..datatypes import component_type
from ..recording import Contents
from ..source import Source
from .interleaved import Run, reader, whole_pulses

# One channel sampled faster than this is fast time, and no radar's PRF.
FAST_TIME_HZ = 100_000


def open_metadata(path: Path) -> Any:
    with warnings.catch_warnings(action="ignore"):  # what matters of them is checked below
        try:
            return sigmf.fromfile(str(path), skip_checksum=True)
        except SigMFError as error:
            raise InputError(f"{path}: not a readable SigMF recording ({error})") from None


def _layout(path: Path, info: dict[str, Any], source: Source) -> tuple[int, int, dict[str, Any]]:
    """The cells, the samples that SigMF counts in a pulse, and what the sample rate implies."""
    channels, rate = info.get("core:num_channels", 1), info.get("core:sample_rate")
    if channels > 1:
        if source.cells not in (None, channels):
            raise InputError(f"{path} has {channels} channels, but --cells is {source.cells}")
        return channels, 1, {"prf_hz": rate}
    cells = source.cells or info.get("seastare:samples_per_pulse")
    if (
        cells is None
        and rate
        and (rate > FAST_TIME_HZ or rate != source.overrides.get("prf_hz", rate))
    ):
        raise InputError(
            f"{path} has one channel at {rate:g} samples a second. Give --cells N, the samples in"
            " a pulse"
        )
    cells = cells or 1
    spacing_m = LIGHT_MPS / 2 / rate if rate and rate > 10 * FAST_TIME_HZ else None
    # A gated receiver keeps part of each pulse interval, so a fast rate does not give the PRF.
    prf_hz = rate / cells if rate and rate / cells <= FAST_TIME_HZ / 5 else None
    return cells, cells, {"prf_hz": prf_hz, "cell_spacing_m": spacing_m}


def _runs(path: Path, meta: Any, sample_bytes: int, per_pulse: int) -> list[Run]:
    """Stretches of whole pulses. The first sample recorded starts a pulse."""
    info, captures = meta.get_global_info(), meta.get_captures() or [{"core:sample_start": 0}]
    archived = path.suffix.lower() == ".sigmf"
    size = (meta.data_size_bytes if archived else Path(meta.data_file).stat().st_size) or 0
    size -= info.get("core:trailing_bytes", 0) + sum(
        c.get("core:header_bytes", 0) for c in captures
    )
    count = whole_pulses(path, size, sample_bytes, "its datatype or channel count is wrong")
    # Indices should count from core:offset, but some writers count from the start of the file.
    base = min(info.get("core:offset", 0), captures[0]["core:sample_start"])
    starts = [0, *(capture["core:sample_start"] - base for capture in captures[1:]), count]
    if starts != sorted(starts):
        raise InputError(f"{path}: its captures are out of order, or its data is truncated")
    stretches: list[list[int]] = []  # global index, samples, byte offset
    skipped, shift = meta.data_offset if archived else 0, 0
    for capture, start, stop in zip(captures, starts, starts[1:], strict=False):
        skipped += capture.get("core:header_bytes", 0)
        shift = (
            capture.get("core:global_index", capture["core:sample_start"] + shift)
            - capture["core:sample_start"]
        )
        index, offset = start + shift, skipped + start * sample_bytes
        last = stretches[-1] if stretches else None
        if last and index < last[0] + last[1]:
            raise InputError(f"{path}: core:global_index goes backwards at sample {start}")
        if last and (index, offset) == (last[0] + last[1], last[2] + last[1] * sample_bytes):
            last[1] += stop - start
        else:
            stretches.append([index, stop - start, offset])
    runs = []
    for index, samples, offset in stretches:
        partial = (stretches[0][0] - index) % per_pulse
        pulse = (index + partial - stretches[0][0]) // per_pulse
        runs.append(
            Run(pulse, max(samples - partial, 0) // per_pulse, offset + partial * sample_bytes)
        )
    return runs


def read(path: Path, source: Source) -> Contents:
    meta = open_metadata(path)
    if not isinstance(meta, sigmf.SigMFFile) or meta.data_file is None:
        raise InputError(f"{path}: its .sigmf-data file is missing")
    info, first = meta.get_global_info(), (meta.get_captures() or [{}])[0]
    if (component := component_type(info["core:datatype"])) is None:
        raise InputError(
            f"{path}: {info['core:datatype']} is real-valued; the detector needs I and Q"
        )
    cells, per_pulse, facts = _layout(path, info, source)
    runs = _runs(path, meta, 2 * component.itemsize * cells // per_pulse, per_pulse)
    origin = info.get("seastare:first_pulse", 0)
    if frequency_hz := first.get("core:frequency"):
        facts["rf_ghz"] = frequency_hz / 1e9
    if place := first.get("core:geolocation") or info.get("core:geolocation"):
        facts["site"] = place["coordinates"][1::-1]
    if "core:datetime" in first:
        facts["start_time"] = datetime.fromisoformat(first["core:datetime"])
    facts |= info.get("seastare:header", {})
    pulses = max(run.pulse + run.pulses for run in runs)
    details = {
        "datatype": info["core:datatype"],
        "lost_pulses": pulses - sum(run.pulses for run in runs),
    }
    read = reader(Path(meta.data_file), component, cells, runs)
    return Contents("SigMF", pulses, cells, read, facts, details, origin=origin)
