"""A classifier's file: a zip of `card.json`, `arrays.npz` and ONNX networks. Nothing is pickled."""

import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np

from ...configs import FOLDER
from ...pipeline.errors import InputError, describe
from ...pipeline.files import replacing
from ...pipeline.wire import Arrays

UNKNOWN = "unknown"
MAX_UNPACKED_BYTES = 4 << 30
C = TypeVar("C")


class Family(NamedTuple, Generic[C]):
    """A kind of classifier: its `name` in files, its `title` in messages, and its card's type.

    `retired` are the settings that older cards hold, and that training no longer has.
    """

    name: str
    title: str
    version: int
    card: type[C]
    retired: tuple[str, ...] = ()


class Contents(NamedTuple):
    card: Any
    arrays: Arrays
    networks: dict[str, bytes]


class _Stamp(msgspec.Struct):
    format: str
    version: int


def session_of(onnx: bytes, threads: int = 1) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(onnx, options, ["CPUExecutionProvider"])


def write_archive(path: Path, contents: Contents) -> None:
    arrays = io.BytesIO()
    np.savez(arrays, allow_pickle=False, **contents.arrays)
    with replacing(path) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("card.json", msgspec.json.format(msgspec.json.encode(contents.card)))
        for name, onnx in contents.networks.items():
            archive.writestr(f"{name}.onnx", onnx)
        archive.writestr("arrays.npz", arrays.getvalue())


def read_card(name: str | Path, family: Family[C]) -> C:
    with _opened(name, family) as (_, card):
        return card


@contextmanager
def read_archive(name: str | Path, family: Family[Any]) -> Iterator[Contents]:
    """Try the model out inside the `with`, so that any fault gives the same clear message."""
    with _opened(name, family) as (archive, card):
        networks = {
            Path(each).stem: archive.read(each)
            for each in archive.namelist()
            if each.endswith(".onnx")
        }
        with np.load(io.BytesIO(archive.read("arrays.npz"))) as arrays:
            contents = Contents(card, dict(arrays), networks)
        yield contents


@contextmanager
def _opened(name: str | Path, family: Family[C]) -> Iterator[tuple[zipfile.ZipFile, C]]:
    """`simulator` names the family's bundled model."""
    path = FOLDER / "models" / f"{family.name}.zip" if str(name) == "simulator" else Path(name)
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_UNPACKED_BYTES:
                raise ValueError(f"it unpacks to over {MAX_UNPACKED_BYTES >> 30} GB")
            text = archive.read("card.json")
            stamp = msgspec.json.decode(text, type=_Stamp)
            if stamp != _Stamp(f"seastare-{family.name}", family.version):
                raise ValueError(
                    f"it is {stamp.format} version {stamp.version},"
                    f" and this release reads seastare-{family.name} version {family.version}"
                )
            card = msgspec.json.decode(text)
            for setting in family.retired:
                card["settings"].pop(setting, None)
            yield archive, msgspec.convert(card, family.card)
    except Exception as error:  # zip, NumPy and ONNX Runtime each fail in their own ways
        if isinstance(error, OSError) and error.filename:
            raise InputError(describe(error)) from None
        cause = describe(error).splitlines()[0]
        raise InputError(f"{path}: not a {family.title} model, or damaged ({cause})") from None
