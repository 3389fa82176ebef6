"""Writing a recording to a file, a block at a time."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

import numpy as np

from ...pipeline.errors import InputError
from ...pipeline.files import replacing, write_npy_header
from ..records.stream import Facts
from .recording import Recording

Advance = Callable[[int], object]


def _write_samples(recording: Recording, file: IO[bytes], advance: Advance) -> None:
    shape = (recording.pulses, *recording.stream.pulse_shape)
    write_npy_header(file, np.dtype(np.complex64), shape)
    for block in recording.blocks():
        file.write(np.ascontiguousarray(block.samples).data)
        advance(len(block.samples))


def _header_of(recording: Recording) -> Facts:
    """With a bearing for each pulse, if the antenna turns."""
    facts = recording.stream.as_dict()
    if (bearings_deg := recording.bearings_deg()) is not None:
        facts["bearing_deg"] = bearings_deg
    return facts


def check_suffix(path: Path) -> None:
    if path.suffix.lower() not in (".npy", ".npz"):
        raise InputError(f"{path}: the name must end in .npz or .npy")


def write_recording(recording: Recording, path: Path, advance: Advance) -> None:
    """An .npz keeps the stream's header beside `samples`; an .npy has the samples alone."""
    check_suffix(path)
    with replacing(path) as file:
        if path.suffix.lower() == ".npy":
            _write_samples(recording, file, advance)
            return
        with zipfile.ZipFile(file, "w") as archive:
            with archive.open("samples.npy", "w", force_zip64=True) as member:
                _write_samples(recording, member, advance)
            for name, value in _header_of(recording).items():
                if value is not None:
                    with archive.open(f"{name}.npy", "w") as member:
                        np.save(member, value)
