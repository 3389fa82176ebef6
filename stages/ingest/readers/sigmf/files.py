"""SigMF recordings: a channel for each range cell, or channels of fast time."""

from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from .....pipeline.errors import InputError
from ....records.stream import LIGHT_MPS, MAX_CELLS, Block, Facts, Pol
from ...datatypes import component_type
from ...headers import HeaderChange
from ...recording import Contents
from ...source import Source, pols_in
from ..interleaved import Dataset, Piece, cut_short_note
from .captures import Stretch, Timing, first_indices, gated_pulses, stretches_of, time_of
from .metadata import Capture, Global, check_hash, open_recording

# A channel sampled faster than this is fast time, and no radar's PRF.
FAST_TIME_HZ = 100_000
# More channels than this are range cells, and not receivers.
MAX_RECEIVERS = 8
# A rate that would give a higher PRF than this must be a gated receiver's.
MAX_DERIVED_PRF_HZ = 20_000


class Layout(NamedTuple):
    """A pulse is `per_pulse` of SigMF's samples. `channel` is None where the channels are cells."""

    cells: int
    per_pulse: int
    channel: int | None
    prf_hz: float | None
    notes: tuple[str, ...] = ()
    # Of each capture, where there is one for each pulse.
    capture_pulses: list[int] | None = None


def _pols(info: Global, source: Source) -> tuple[Pol, ...]:
    """SigMF's channels run through these fastest, and then through the cells if it has those."""
    stated = (info.seastare_header or {}).get("channels")
    pols = source.axis_pols or (pols_in(",".join(stated), "its `channels`") if stated else ())
    return pols if pols[1:] else ()


def _channels_are_cells(info: Global, source: Source) -> bool:
    channels, rate_hz = info.num_channels, info.sample_rate or 0
    cells = source.cells or info.seastare_samples_per_pulse
    if (
        channels > MAX_RECEIVERS
        or cells == channels
        or (info.seastare_header or {}).get("channels")
    ):
        return True
    if cells or rate_hz > FAST_TIME_HZ:
        return False
    return channels > 1 or not rate_hz or source.overrides.get("prf_hz", rate_hz) == rate_hz


def _cells_between_pulses(path: Path, rate_hz: float, source: Source, samples: int) -> int:
    """What a typed PRF implies, if the file is whole pulses of that length."""
    cells = rate_hz / (source.overrides.get("prf_hz") or float("inf"))
    whole = cells.is_integer() and 1 <= cells <= MAX_CELLS and samples % cells == 0
    if rate_hz > FAST_TIME_HZ and whole:
        return int(cells)
    raise InputError(
        f"{path} is fast time, at {rate_hz:g} samples a second. Give --cells N, the samples in a"
        " pulse"
    )


def _fast_time(path: Path, info: Global, source: Source, stretches: list[Stretch]) -> Layout:
    rate_hz, channel = info.sample_rate or 0, source.channel or 0
    if channel >= info.num_channels:
        raise InputError(f"{path} has {info.num_channels} channels, which --channel counts from 0")
    notes = []
    if (pols := _pols(info, source)) and (len(pols) != info.num_channels or source.channel):
        raise InputError(
            f"{path} has {info.num_channels} channels. --channels must name them all, and then"
            " --pol picks among them"
        )
    if info.num_channels > 1 and source.channel is None and not pols:
        notes.append(
            f"{path} has {info.num_channels} channels of fast time. Channel 0 is read, and"
            " --channel picks another."
        )
    cells, length = source.cells or info.seastare_samples_per_pulse, stretches[0].samples
    if rate_hz and cells in (None, length) and (gated := gated_pulses(stretches, rate_hz)):
        notes.append(f"{path} has a capture for each pulse, {gated[1]:g} a second.")
        return Layout(length, length, channel, gated[1], tuple(notes), gated[0])
    if cells is None:
        cells = _cells_between_pulses(path, rate_hz, source, sum(s.samples for s in stretches))
        notes.append(
            f"{path}: a pulse is taken as {cells} samples, the sample rate over the PRF. If the"
            " receiver is gated, give --cells."
        )
    prf_hz = rate_hz / cells if 0 < rate_hz / cells <= MAX_DERIVED_PRF_HZ else None
    if prf_hz and "prf_hz" not in source.overrides:
        notes.append(
            f"{path} does not state its PRF. It is derived as {prf_hz:g} Hz, the sample rate over"
            f" {cells} cells. If the receiver is gated, that is wrong: give --prf."
        )
    return Layout(cells, cells, channel, prf_hz, tuple(notes))


def _layout(path: Path, info: Global, source: Source, stretches: list[Stretch]) -> Layout:
    if not _channels_are_cells(info, source):
        return _fast_time(path, info, source, stretches)
    rate_hz, pols = info.sample_rate or 0, _pols(info, source)
    channels, left_over = divmod(info.num_channels, len(pols) or 1)
    if left_over:
        raise InputError(f"{path}: {info.num_channels} channels are not {len(pols)} for each cell")
    if source.cells not in (None, channels):
        raise InputError(f"{path} has {channels} channels, but --cells is {source.cells}")
    if source.channel is not None:
        raise InputError(f"{path}: its channels are range cells, so --channel does not apply")
    return Layout(channels, 1, None, rate_hz if 0 < rate_hz <= FAST_TIME_HZ else None)


def _timing(info: Global, source: Source, layout: Layout) -> Timing | None:
    typed_hz = source.overrides.get("prf_hz")
    if layout.channel is None:
        prf_hz = layout.prf_hz or typed_hz
        return Timing(1, prf_hz, prf_hz) if prf_hz else None
    if prf_hz := typed_hz or layout.prf_hz:
        return Timing(layout.cells, prf_hz, info.sample_rate or layout.cells * prf_hz)
    return None


def _stated(capture: Capture | Global) -> Facts:
    facts: Facts = {}
    if isinstance(capture, Capture) and capture.frequency:
        facts["rf_ghz"] = capture.frequency / 1e9
    if capture.geolocation:
        facts["site"] = capture.geolocation.coordinates[1::-1]
    return facts


def _changes(captures: list[Capture], pulses: list[int], first: Facts) -> tuple[HeaderChange, ...]:
    changes = []
    stated = _stated(captures[0])
    for capture, pulse in zip(captures[1:], pulses[1:], strict=True):
        news = {
            name: value
            for name, value in _stated(capture).items()
            if value != stated.get(name, first.get(name))
        }
        stated |= news
        if capture.seastare_bearing_deg is not None:
            news["bearing_deg"] = capture.seastare_bearing_deg
        if news := news | (capture.seastare_header or {}):
            changes.append(HeaderChange(pulse, news))
    return tuple(changes)


def read(path: Path, source: Source) -> Contents:
    recording = open_recording(path, source.variable)
    info, stored = recording.metadata.info, recording.dataset
    if stored is None:
        raise InputError(f"{path}: its samples, {recording.dataset_name}, are missing")
    if (component := component_type(info.datatype)) is None:
        raise InputError(f"{path}: {info.datatype} is real-valued; the detector needs I and Q")
    check_hash(path, recording)
    sample_bytes = 2 * component.itemsize * info.num_channels
    stretches = stretches_of(path, recording.metadata, stored.size, sample_bytes)
    captures = [each.capture for each in stretches]
    layout = _layout(path, info, source, stretches)
    per_pulse, timing = layout.per_pulse, _timing(info, source, layout)
    if layout.capture_pulses:
        indices = [pulse * per_pulse for pulse in layout.capture_pulses]
    else:  # a run's own recording counts its pulses, whatever became of its clock
        indices = first_indices(path, stretches, None if info.seastare_run else timing)

    # The first capture starts a pulse. Whole pulses that are stored before it lead up to it.
    lead_in_bytes = stretches[0].offset - captures[0].header_bytes
    lead_in, skipped_bytes = divmod(lead_in_bytes, per_pulse * sample_bytes)
    indices = [index + lead_in * per_pulse for index in indices]
    pieces = [Piece(0, lead_in_bytes - skipped_bytes, skipped_bytes)] + [
        Piece(index * sample_bytes, each.samples * sample_bytes, each.offset)
        for each, index in zip(stretches, indices, strict=True)
    ]
    dataset = Dataset(stored.open, component, per_pulse * info.num_channels, pieces)

    facts = {"prf_hz": layout.prf_hz} | _stated(info) | _stated(captures[0])
    if layout.channel is not None and (info.sample_rate or 0) > 10 * FAST_TIME_HZ:
        facts["cell_spacing_m"] = LIGHT_MPS / 2 / (info.sample_rate or 1)
    for capture, index in zip(captures, indices, strict=True):
        if timing and (time := time_of(capture)):
            facts["start_time"] = time - timedelta(seconds=timing.seconds(index))
            break
    facts |= (info.seastare_header or {}) | (captures[0].seastare_header or {})
    if captures[0].seastare_bearing_deg is not None:
        facts["bearing_deg"] = captures[0].seastare_bearing_deg

    lost_pulses = dataset.pulses - sum(map(len, dataset.runs))
    details = {"datatype": info.datatype, "captures": len(captures), "lost_pulses": lost_pulses}
    details["channels"] = "range cells" if layout.channel is None else "fast time"
    last = pieces[-1]
    stored_end = last.position + stored.size - info.trailing_bytes - last.offset
    notes = layout.notes + cut_short_note(path, stored_end % (per_pulse * sample_bytes))
    if lost_pulses:
        notes += (f"{path}: {lost_pulses} pulses are missing between its captures.",)

    pols = _pols(info, source)

    def blocks(start: int, stop: int, size: int) -> Iterator[Block]:
        for pulse, samples in dataset.read(start, stop, size):
            if pols:
                samples = samples.reshape(len(samples), layout.cells, len(pols))
            elif layout.channel is not None:
                samples = samples[:, layout.channel :: info.num_channels]
            yield Block(pulse, samples)

    return Contents(
        "SigMF",
        dataset.pulses,
        layout.cells,
        blocks,
        facts,
        details,
        notes,
        origin=info.seastare_first_pulse,
        changes=_changes(captures, [-(-index // per_pulse) for index in indices], facts),
        pols=pols,
    )
