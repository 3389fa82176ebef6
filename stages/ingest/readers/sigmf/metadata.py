"""A SigMF recording's metadata and its dataset, from a pair of files or from an archive."""

import hashlib
import tarfile
import zipfile
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Annotated, NamedTuple

import msgspec

from .....pipeline.errors import InputError
from .....pipeline.files import cache_folder
from ....records.stream import Bearing, Facts

META, DATA = ".sigmf-meta", ".sigmf-data"
# The hash of a dataset larger than this is checked once, and not by every process that opens it.
REMEMBERED_BYTES = 64 << 20
MAX_METADATA_BYTES = 1 << 30
Count = Annotated[int, msgspec.Meta(ge=0)]


def _key(name: str) -> str:
    own = name.removeprefix("seastare_")
    return f"core:{name}" if own == name else f"seastare:{own}"


class Point(msgspec.Struct):
    coordinates: list[float]  # longitude first


class Capture(msgspec.Struct, rename=_key):
    sample_start: Count = 0
    global_index: Count | None = None
    header_bytes: Count = 0
    datetime: str | None = None
    frequency: float | None = None
    geolocation: Point | None = None
    seastare_header: Facts | None = None
    seastare_bearing_deg: Bearing | None = None


class Global(msgspec.Struct, rename=_key):
    datatype: str
    sample_rate: float | None = None
    num_channels: Annotated[int, msgspec.Meta(ge=1)] = 1
    offset: Count = 0
    trailing_bytes: Count = 0
    dataset: str | None = None
    sha512: str | None = None
    geolocation: Point | None = None
    seastare_samples_per_pulse: Annotated[int, msgspec.Meta(ge=1)] | None = None
    seastare_first_pulse: Count = 0
    seastare_header: Facts | None = None
    seastare_run: Facts | None = None


class Metadata(msgspec.Struct):
    info: Global = msgspec.field(name="global")
    captures: list[Capture] = []


class Member(NamedTuple):
    """A file, on disk or in an archive."""

    size: int
    open: Callable[[], IO[bytes]]


class SigmfRecording(NamedTuple):
    metadata: Metadata
    dataset_name: str
    dataset: Member | None


def _on_disk(path: Path) -> Member | None:
    return Member(path.stat().st_size, partial(path.open, "rb")) if path.is_file() else None


def _archived(path: Path) -> dict[str, Member]:
    if path.suffix.lower() == ".zip":
        zipped = zipfile.ZipFile(path)
        return {
            each.filename: Member(each.file_size, partial(zipped.open, each))
            for each in zipped.infolist()
        }
    tar = tarfile.open(path)  # noqa: SIM115

    def extracted(member: tarfile.TarInfo) -> IO[bytes]:
        file = tar.extractfile(member)
        assert file is not None
        return file

    return {each.name: Member(each.size, partial(extracted, each)) for each in tar if each.isfile()}


def _decoded(path: Path, member: Member) -> Metadata:
    if member.size > MAX_METADATA_BYTES:
        raise InputError(f"{path}: its metadata is over {MAX_METADATA_BYTES >> 30} GiB")
    try:
        with member.open() as file:
            table = msgspec.json.decode(file.read().decode("utf-8-sig"))
        return msgspec.convert(table, Metadata, strict=False)
    except (msgspec.MsgspecError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not a readable SigMF recording ({error})") from None


def _dataset_name(metadata: Metadata, meta_name: str) -> str:
    """SigMF keeps a dataset in the same folder as its metadata."""
    return PurePosixPath(metadata.info.dataset or meta_name[: -len(META)] + DATA).name


def _chosen(path: Path, members: dict[str, Member], wanted: str | None) -> PurePosixPath:
    names = [PurePosixPath(name) for name in members if name.endswith(META)]
    names = [name for name in names if not name.name.startswith("._")]  # macOS's resource forks
    if not names:
        raise InputError(f"{path}: the archive holds no {META} file")
    listing = ", ".join(str(name.with_suffix("")) for name in names)
    if wanted:
        names = [n for n in names if wanted in (n.stem, n.name, str(n), str(n.with_suffix("")))]
    if len(names) != 1:
        raise InputError(f"{path} holds the recordings {listing}. Choose one with --variable")
    return names[0]


def open_recording(path: Path, wanted: str | None = None) -> SigmfRecording:
    """`wanted` names one of an archive's recordings."""
    if path.suffix.lower() in (META, DATA):
        meta_path = path if path.suffix.lower() == META else path.with_suffix(META)
        if (meta := _on_disk(meta_path)) is None:
            raise InputError(f"{path}: its {META} file is missing")
        metadata = _decoded(path, meta)
        name = _dataset_name(metadata, meta_path.name)
        return SigmfRecording(metadata, name, _on_disk(path.with_name(name)))
    members = {str(PurePosixPath(name)): each for name, each in _archived(path).items()}
    chosen = _chosen(path, members, wanted)
    metadata = _decoded(path, members[str(chosen)])
    name = _dataset_name(metadata, chosen.name)
    dataset = members.get(str(chosen.with_name(name)))
    return SigmfRecording(metadata, name, dataset or members.get(str(chosen.with_suffix(DATA))))


def check_hash(path: Path, recording: SigmfRecording) -> None:
    expected, dataset = recording.metadata.info.sha512, recording.dataset
    if not expected or dataset is None:
        return
    on_disk = path.with_name(recording.dataset_name) if path.suffix.lower() == META else path
    stat = on_disk.stat()
    version = f"{expected} {stat.st_dev} {stat.st_ino} {stat.st_size} {stat.st_ctime_ns}"
    passed = cache_folder() / "verified" / hashlib.sha256(version.encode()).hexdigest()
    if dataset.size > REMEMBERED_BYTES and passed.exists():
        return
    digest = hashlib.sha512()
    with dataset.open() as file:
        while piece := file.read(1 << 20):
            digest.update(piece)
    if digest.hexdigest() != expected.lower():
        raise InputError(
            f"{path}: {recording.dataset_name} does not match its core:sha512, so it is damaged or"
            " has been changed. To read it as it is, remove that field"
        )
    if dataset.size > REMEMBERED_BYTES:
        with suppress(OSError):
            passed.parent.mkdir(parents=True, exist_ok=True)
            passed.touch()
