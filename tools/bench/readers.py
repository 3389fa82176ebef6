"""How fast each binary format is read, from the page cache, opening included."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import h5py
import msgspec
import numpy as np
from scipy.io import netcdf_file, savemat

from ...stages.features.settings import WINDOW_S
from ...stages.records.stream import Samples
from ..api import open_recording
from .parts import best_seconds

IPIX_SHAPE = (131_072, 14, 4)


def _sigmf(path: Path, parts: Any, datatype: str) -> Path:
    parts.tofile(path.with_suffix(".sigmf-data"))
    info = {
        "core:datatype": datatype,
        "core:num_channels": parts.shape[1] // 2,
        "core:version": "1.2.0",
    }
    path.write_bytes(msgspec.json.encode({"global": info, "captures": [], "annotations": []}))
    return path


def _files(samples: Samples, path: Path) -> Iterator[tuple[str, Path]]:
    """Each is written over by the next of its kind."""
    np.save(npy := path.with_suffix(".npy"), samples)
    yield ".npy", npy
    np.savez(npz := path.with_suffix(".npz"), samples=samples)
    yield ".npz", npz
    for datatype, kind in (
        ("cf32_le", "<f4"),
        ("ci16_le", "<i2"),
        ("ci16_be", ">i2"),
        ("cu8", "u1"),
    ):
        parts = samples.view(np.float32).astype(kind)
        yield f"SigMF or raw, {datatype}", _sigmf(path.with_suffix(".sigmf-meta"), parts, datatype)
    with h5py.File(hdf5 := path.with_suffix(".h5"), "w") as file:
        file["samples"] = samples
    yield "HDF5", hdf5
    savemat(mat := path.with_suffix(".mat"), {"samples": samples})
    yield "MATLAB v5", mat
    for name, compression in (("MATLAB v7.3", None), ("MATLAB v7.3, compressed", "gzip")):
        with h5py.File(mat, "w", userblock_size=512) as file:
            stored = np.ascontiguousarray(samples.T).view([("real", "f4"), ("imag", "f4")])
            file.create_dataset("samples", data=stored, compression=compression)
        with mat.open("r+b") as header:
            header.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
        yield name, mat
    with netcdf_file(cdf := path.with_suffix(".cdf"), "w") as ipix:
        for name, size in zip("abc", IPIX_SHAPE, strict=True):
            ipix.createDimension(name, size)
        counts = np.resize(samples.real.astype("i1"), IPIX_SHAPE)
        ipix.createVariable("adc_data", "i1", tuple("abc"))[:] = counts
    yield "IPIX, 14 cells, corrected", cdf


def reader_rates(cells: int, seconds: float) -> dict[str, float]:
    """In the windows a second that the samples are worth."""
    counts = np.random.default_rng(0).integers(0, 100, (round(1000 * seconds), 2 * cells))
    rates = {}
    with tempfile.TemporaryDirectory() as folder:
        for name, path in _files(counts.astype(np.float32).view(np.complex64), Path(folder) / "a"):

            def read(path: Path = path) -> int:
                blocks = open_recording(path, prf_hz=1000).blocks()
                return sum(block.samples.copy().size for block in blocks)

            rates[name] = read() / (1000 * WINDOW_S / 2) / best_seconds(read, 0.2)
    return rates
