"""Typed TOML: a preset or a path in, a checked struct out."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, TypeVar

import msgspec

from .errors import InputError
from .refusals import in_plain_words

T = TypeVar("T")
# A TOML table, before it is checked.
Table = dict[str, Any]

# The upper bounds keep out infinity, which TOML and `float` both accept.
Positive = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
NonNegative = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Finite = Annotated[float, msgspec.Meta(ge=-1e12, le=1e12)]
Share = Annotated[float, msgspec.Meta(ge=0, le=1)]


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A table of settings. A key that it does not declare is refused by name."""


def preset_names(folder: Path) -> list[str]:
    return sorted(path.stem for path in folder.glob("*.toml"))


def read_toml(preset_or_path: str, presets: Path) -> Table:
    """The table in a preset from the folder `presets`, or else in the file at that path."""
    names = preset_names(presets)
    path = presets / f"{preset_or_path}.toml" if preset_or_path in names else Path(preset_or_path)
    if not path.is_file():
        raise InputError(f"{preset_or_path}: neither a file nor a preset ({', '.join(names)})")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not valid UTF-8 TOML: {error}") from None


def convert(table: Any, kind: type[T], origin: str) -> T:
    """Check `table` against `kind`; an error names `origin` and the key."""
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{origin}: {in_plain_words(error, table, kind)}") from None


def merged(base: Table, changes: Table) -> Table:
    """`base` with `changes` laid over it, table by table. None changes nothing."""
    result = dict(base)
    for key, value in changes.items():
        if isinstance(value, dict) and isinstance(result.get(key, {}), dict):
            result[key] = merged(result.get(key, {}), value)
        elif value is not None:
            result[key] = value
    return result
