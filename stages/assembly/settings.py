"""The settings of a whole run. `configs/presets/default.toml` shows them with comments."""

from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from ...configs import FOLDER
from ...pipeline.config import Section, Table, convert, merged, preset_names, read_toml
from ..classify.settings import ClassifySettings
from ..detect.settings import DetectorSettings
from ..ingest.source import Source
from ..publish.settings import OutputSettings
from ..track.areas.geojson import with_files_read

PRESETS = FOLDER / "presets"


class RunSettings(Section, frozen=True):
    """None of these changes a replay's results on a given device."""

    workers: Annotated[int, msgspec.Meta(ge=0, le=256)] = 0
    device: Literal["auto", "cpu", "cuda"] = "auto"
    block: Annotated[int, msgspec.Meta(ge=0, le=1 << 20)] = 0
    queue_s: Annotated[float, msgspec.Meta(gt=0, le=600)] = 2.0
    scores: bool = False
    # The folder of CURVE keys, for links that leave this machine.
    keys: str | None = None


class Network(Section, frozen=True):
    """A pipeline spread over hosts: its feed, its output folder, and where each socket listens."""

    source: Source
    out: str
    endpoints: dict[str, str]


class Settings(DetectorSettings, frozen=True):
    # Whether DC, hum, spurs, leakage and range sidelobes are removed.
    front_end: bool = True
    classify: ClassifySettings = msgspec.field(default_factory=ClassifySettings)
    output: OutputSettings = msgspec.field(default_factory=OutputSettings)
    network: Network | None = None
    run: RunSettings = msgspec.field(default_factory=RunSettings)


def _beside(folder: Path, paths: Any) -> Any:
    if isinstance(paths, dict):
        return {key: _beside(folder, path) for key, path in paths.items()}
    return paths and str(folder / paths)


def load_settings(config: str | Path = "default", **changes: Any) -> Settings:
    """A preset or TOML file, with `changes` such as `pfa=1e-4` or `features={"window": 256}`."""
    config = str(config)
    table = read_toml(config, PRESETS)
    folder = PRESETS if config in preset_names(PRESETS) else Path(config).parent
    table = with_files_read(table, folder)
    in_file = convert(table, Settings, config)
    if config not in preset_names(PRESETS):  # paths in a file are relative to it
        paths: Table = {"model": in_file.model, "run": {"keys": in_file.run.keys}}
        models = {name: getattr(in_file.classify, name) for name in ("hrrp_model", "ship_model")}
        paths["classify"] = {name: path for name, path in models.items() if path != "simulator"}
        paths["ais"] = {"source": in_file.ais.log}
        table = merged(table, _beside(Path(config).parent, paths))
    return changed_settings(convert(table, Settings, config), **changes)


def changed_settings(settings: Settings, **changes: Any) -> Settings:
    """Tables are laid over each other key by key, and None changes nothing."""
    table = merged(msgspec.to_builtins(settings), with_files_read(changes, Path()))
    return convert(table, Settings, "options")
