"""Reading GeoJSON (RFC 7946): polygons for masks and zones, and lines too for a coast."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from ....pipeline.config import Table
from ....pipeline.errors import InputError, describe
from ...records.areas import MAX_AREAS, MAX_CORNERS, MAX_NAME, Area, Corner, Polygon, corners_in
from ...records.commands import SpanKind

MAX_AREA_BYTES = 2_000_000
TOO_LARGE = "Clip it to the radar's water, or simplify it"
# Seven decimals of a degree are about a centimetre.
DECIMALS = 7
_Position = Annotated[list[float], msgspec.Meta(min_length=2)]
Line = tuple[Corner, ...]


class _Object(msgspec.Struct, tag_field="type", tag=lambda name: name.removeprefix("_")):
    pass


class _Point(_Object):
    pass


class _MultiPoint(_Object):
    pass


class _LineString(_Object):
    coordinates: list[_Position]


class _MultiLineString(_Object):
    coordinates: list[list[_Position]]


class _Polygon(_Object):
    coordinates: list[list[_Position]]


class _MultiPolygon(_Object):
    coordinates: list[list[list[_Position]]]


class _GeometryCollection(_Object):
    geometries: "list[_Geometry]"


_Geometry = (
    _Point
    | _MultiPoint
    | _LineString
    | _MultiLineString
    | _Polygon
    | _MultiPolygon
    | _GeometryCollection
)


class _Feature(_Object):
    geometry: _Geometry | None = None
    properties: Table | None = None


class _FeatureCollection(_Object):
    features: list[_Feature]


class Feature(NamedTuple):
    """The rings of `polygons` are closed. Points are left out."""

    name: str
    unmatched_only: bool
    polygons: list[Polygon]
    lines: list[Line]


def read_limited(path: Path, limit_bytes: int) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(limit_bytes + 1)
    except OSError as error:
        raise InputError(f"{path}: {describe(error)}") from None


def features_in(data: bytes, origin: str, limit_bytes: int) -> list[Feature]:
    """`origin` names the file in an error."""
    if len(data) > limit_bytes:
        raise InputError(f"{origin} is over {limit_bytes / 1e6:g} MB. {TOO_LARGE}")
    try:
        whole = msgspec.convert(json.loads(data), _FeatureCollection | _Feature | _Geometry)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{origin} is not valid GeoJSON: {error}") from None
    if not isinstance(whole, _FeatureCollection):
        whole = _FeatureCollection([whole if isinstance(whole, _Feature) else _Feature(whole)])
    return [_feature_of(each, origin) for each in whole.features]


def areas_in(data: bytes, origin: str, kind: SpanKind) -> list[Area]:
    """A file is one mask. Its guard zones are one for each name that its features have."""
    stem = Path(origin).stem[:MAX_NAME]
    named: dict[tuple[str, bool], list[Polygon]] = {}
    for feature in features_in(data, origin, MAX_AREA_BYTES):
        if any(len(line) < 4 or line[0] != line[-1] for line in feature.lines):
            raise InputError(f"{origin} has a line that encloses nothing. Draw it as a polygon")
        key = (feature.name or stem, feature.unmatched_only) if kind == "zones" else (stem, False)
        named.setdefault(key, []).extend([*feature.polygons, *((line,) for line in feature.lines)])
    areas = [
        Area(polygons=tuple(polygons), name=name, unmatched_only=unmatched_only)
        for (name, unmatched_only), polygons in named.items()
        if polygons
    ]
    if not areas:
        raise InputError(f"{origin} holds no polygon")
    if len(areas) > MAX_AREAS:
        raise InputError(f"{origin} names {len(areas):,} zones, and the limit is {MAX_AREAS}")
    if corners_in(areas) > MAX_CORNERS:
        raise InputError(
            f"{origin} has {corners_in(areas):,} corners, and the limit is {MAX_CORNERS:,}."
            f" {TOO_LARGE}"
        )
    return areas


def read_areas(path: Path, kind: SpanKind) -> list[Area]:
    return areas_in(read_limited(path, MAX_AREA_BYTES), str(path), kind)


def with_files_read(settings: Table, folder: Path) -> Table:
    """In a run's settings, put the areas of each `geojson` file in the place of its name.

    The run may be on another host, and a recording keeps its settings, so no path is passed on.
    """
    if not isinstance(track := settings.get("track"), dict):
        return settings
    track = dict(track)
    kinds: dict[str, SpanKind] = {"mask_areas": "masks", "zone_areas": "zones"}
    for key, kind in kinds.items():
        if isinstance(entries := track.get(key), list | tuple):
            track[key] = [area for each in entries for area in _tables_of(each, folder, kind)]
    return settings | {"track": track}


def _tables_of(entry: object, folder: Path, kind: SpanKind) -> list[object]:
    """Keys beside `geojson` apply to each of the file's areas."""
    if not (isinstance(entry, dict) and "geojson" in entry):
        return [entry]
    others = {key: value for key, value in entry.items() if key != "geojson"}
    areas = read_areas(folder / str(entry["geojson"]), kind)
    return [msgspec.to_builtins(area) | others for area in areas]


def _feature_of(feature: _Feature, origin: str) -> Feature:
    properties = {key.lower(): value for key, value in (feature.properties or {}).items()}
    name = str(properties.get("name") or "").encode(errors="replace").decode().strip()
    only = str(properties.get("unmatched_only") or False).strip().lower()
    if only not in ("true", "yes", "1", "false", "no", "0"):
        raise InputError(f"{origin}: `unmatched_only` must be true or false")
    found = Feature(name[:MAX_NAME], only in ("true", "yes", "1"), [], [])
    for part in _parts(feature.geometry):
        if isinstance(part, _LineString):
            found.lines.append(_line(part.coordinates, origin))
        else:
            found.polygons.append(tuple(_ring(ring, origin) for ring in part.coordinates))
    return found


def _parts(geometry: _Geometry | None) -> Iterator[_LineString | _Polygon]:
    match geometry:
        case _LineString() | _Polygon() if geometry.coordinates:
            yield geometry
        case _MultiLineString(lines):
            yield from map(_LineString, filter(None, lines))
        case _MultiPolygon(polygons):
            yield from map(_Polygon, filter(None, polygons))
        case _GeometryCollection(geometries):
            for each in geometries:
                yield from _parts(each)


def _line(positions: list[list[float]], origin: str) -> Line:
    for longitude, latitude, *_ in positions:
        if not (abs(longitude) <= 360 and abs(latitude) <= 90):
            is_swapped = abs(longitude) <= 90 and abs(latitude) <= 360
            advice = "GeoJSON puts the longitude first" if is_swapped else "Save it as WGS 84"
            raise InputError(
                f"{origin}: [{longitude:.10g}, {latitude:.10g}] is no longitude and latitude."
                f" {advice}"
            )
    return tuple((round(each[0], DECIMALS), round(each[1], DECIMALS)) for each in positions)


def _ring(positions: list[list[float]], origin: str) -> Line:
    ring = _line(positions, origin)
    if len(set(ring)) < 3:
        raise InputError(f"{origin} has a polygon with fewer than three corners")
    return ring if ring[0] == ring[-1] else (*ring, ring[0])
