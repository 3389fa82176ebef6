"""A classifier's file: a zip of `card.json`, `arrays.npz` and ONNX networks. Nothing is pickled."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np

from ...configs import FOLDER
from ...pipeline.errors import InputError, describe
from ...pipeline.files import replacing

UNKNOWN = "unknown"
MAX_UNPACKED_BYTES = 4 << 30


class Contents(NamedTuple):
    card: Any
    arrays: dict[str, Any]
    networks: dict[str, bytes]


class _Stamp(msgspec.Struct):
    format: str
    version: int


def session_of(onnx: bytes, threads: int = 1) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    return onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])


def write_archive(path: Path, contents: Contents) -> None:
    np.savez(arrays := io.BytesIO(), allow_pickle=False, **contents.arrays)
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("card.json", msgspec.json.format(msgspec.json.encode(contents.card)))
        for name, onnx in contents.networks.items():
            archive.writestr(f"{name}.onnx", onnx)
        archive.writestr("arrays.npz", arrays.getvalue())


@contextmanager
def read_archive(
    name: str | Path, family: str, version: int, card: type, title: str
) -> Iterator[Contents]:
    """`simulator` names the family's bundled model.

    Try the model out inside the `with`, so that any fault gives the same clear message.
    """
    path = FOLDER / "models" / f"{family}.zip" if str(name) == "simulator" else Path(name)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB")
            stamp = msgspec.json.decode(text := archive.read("card.json"), type=_Stamp)
            if stamp != _Stamp(f"seastare-{family}", version):
                raise ValueError(
                    f"it is {stamp.format} version {stamp.version},"
                    f" and this release reads seastare-{family} version {version}"
                )
            networks = {
                Path(each).stem: archive.read(each)
                for each in archive.namelist()
                if each.endswith(".onnx")
            }
            with np.load(io.BytesIO(archive.read("arrays.npz"))) as arrays:
                contents = Contents(msgspec.json.decode(text, type=card), dict(arrays), networks)
        yield contents
    except Exception as error:  # zip, NumPy and ONNX Runtime each fail in their own ways
        if isinstance(error, OSError) and error.filename:
            raise InputError(describe(error)) from None
        cause = describe(error).splitlines()[0]
        raise InputError(f"{path}: not a {title} model, or damaged ({cause})") from None
