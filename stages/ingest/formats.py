"""Opening a recording in any format."""

import importlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from ...pipeline.config import preset_names
from ...pipeline.errors import InputError, describe
from ..records.stream import MAX_CELLS, Block, Facts, Pol, Samples
from ..simulator.scenario import SCENARIOS
from .front_end.compression import Compression, MatchedFilter, RangeTransform, linear_chirp
from .readers.sigmf.metadata import DATA, META, open_recording
from .recording import Contents, Recording
from .source import Source

# By file extension. A reader is imported only when needed, to keep start-up quick.
READERS = {
    extension: reader
    for reader, extensions in {
        "ipix": ".cdf .nc .nc4",
        "numpy_files": ".npy .npz",
        "sigmf.files": ".sigmf-meta .sigmf-data .sigmf .sigmf.gz .sigmf.xz .sigmf.zip",
        "matlab": ".mat",
        "hdf5": ".h5 .hdf5 .hdf",
        "text": ".txt .csv .tsv .dat .zip .gz",
        "interleaved": ".bin .raw .iq .cfile .cf32 .fc32 .c64 .ci16 .sc16 .cs16 .ci8 .cs8 .cu8",
        "simulated": ".toml",
    }.items()
    for extension in extensions.split()
}


def _reader_for(path: Path) -> str | None:
    return READERS.get("".join(path.suffixes[-2:]).lower()) or READERS.get(path.suffix.lower())


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each format's library has its own ways to fail on a damaged file
        if isinstance(error, OSError) and error.filename:
            raise InputError(describe(error)) from None
        cause = describe(error).splitlines()[0]
        raise InputError(
            f"{path}: truncated, damaged or not really a {path.suffix} file ({cause})"
        ) from None


def open_source(source: Source) -> Recording:
    path = Path(source.location)
    reader = "interleaved" if source.raw or source.dtype else _reader_for(path)
    if source.location in preset_names(SCENARIOS):
        reader = "simulated"
    elif not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}")
    if reader is None:
        raise InputError(
            f"{path}: unknown format. These are read: {' '.join(READERS)}."
            " For raw samples, give --dtype and --cells"
        )

    @cache
    def contents_with(pol: Pol | None) -> Contents:
        return _contents(reader, path, msgspec.structs.replace(source, pol=pol))

    first = next(iter(source.pols), None)
    contents = contents_with(first)
    if contents.pols_apart:
        held = first or contents.pols[0]
        contents = replace(
            contents, read_pol=lambda pol: contents_with(first if pol == held else pol).read
        )
    return recording_of(source, contents)


def recording_of(source: Source, contents: Contents) -> Recording:
    if len(source.axis_pols) > 1 and (contents.pols_apart or not contents.pols):
        raise InputError(
            f"{source.location} holds no array of (pulses, cells, channels) for --channels to name"
        )
    if len(source.pols) > 1 and not contents.pols:
        raise InputError(f"{source.location} has one channel, so --pol cannot pick several")
    recording = Recording(source, contents, compression_for(source))
    _ = recording.channels  # a choice that cannot be met is refused at once
    return recording


def _contents(reader: str, path: Path, source: Source) -> Contents:
    """A reader of channels that are kept apart gives the one in `source.pol`, or else its first."""
    with _reading(path):
        contents = importlib.import_module(f".readers.{reader}", __package__).read(path, source)

    def read(start: int, stop: int, size: int) -> Iterator[Block]:
        with _reading(path):
            yield from contents.read(start, stop, size)

    return replace(contents, read=read)


def compression_for(source: Source) -> Compression:
    rate_hz = source.sample_rate_hz or 0.0
    if source.fmcw:
        return RangeTransform(*source.fmcw, rate_hz)
    if source.chirp:
        return MatchedFilter(linear_chirp(*source.chirp, rate_hz), rate_hz)
    if source.replica:
        return MatchedFilter(_read_replica(source.replica).astype(complex), rate_hz)
    return Compression()


def _read_replica(path: str) -> Samples:
    """It is read as a recording, which must have some PRF."""
    recording = open_source(Source(path, overrides={"prf_hz": 1000.0}))
    shape = recording.pulses, recording.stream.cells
    if min(shape) != 1 or not 2 <= max(shape) <= MAX_CELLS:
        raise InputError(
            f"{path}: a replica is one row or column of 2 to {MAX_CELLS:,} complex samples, and"
            f" this is {shape[0]:,} by {shape[1]:,}"
        )
    replica = recording.read().ravel()
    if not (np.isfinite(replica).all() and replica.any()):
        raise InputError(f"{path}: the replica is all zeros, or has NaN or infinite samples")
    return replica


def recording_run(location: str) -> Facts | None:
    """The `settings` and `journal` that `--record` keeps with a run's pulses, if it made them."""
    if _reader_for(path := Path(location)) != "sigmf.files":
        return None
    with _reading(path):
        return open_recording(path).metadata.info.seastare_run


def recorded_run(location: str) -> Facts:
    """The same, of a run that can be repeated."""
    run = recording_run(location)
    if not run or not run.get("journal"):
        cause = "spans or follows a restart" if run else "was not made by --record"
        raise InputError(f"{location} {cause}, so it cannot be replayed --as-run")
    return run


def files_of(location: str) -> list[Path]:
    """The files that a recording is read from."""
    path = Path(location)
    if location in preset_names(SCENARIOS):
        return [SCENARIOS / f"{location}.toml"]
    if path.suffix.lower() in (META, DATA):
        dataset = path.with_suffix(DATA)
        with suppress(InputError, OSError):  # opening it says what is wrong
            dataset = path.with_name(open_recording(path).dataset_name)
        return [path.with_suffix(META), dataset]
    return [path]


def recordings_in(folder: Path) -> list[str]:
    """One name for each recording directly in the folder."""
    datasets = {files_of(str(path))[1] for path in folder.glob(f"*{META}")}
    names = [
        str(path)
        for path in sorted(folder.iterdir())
        if _reader_for(path)
        and path not in datasets
        and path.is_file()
        and not path.name.lower().endswith((".truth.csv", ".sigmf-data"))
        and not path.name.startswith(".")
    ]
    if not names:
        raise InputError(f"{folder} holds no recordings")
    return names
