"""The command line's options as keywords: `--window-s 0.3` is `window_s=0.3`."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ...pipeline.errors import InputError
from ...pipeline.plugins import hand_over
from ...stages.assembly.settings import Settings, changed_settings, load_settings
from ...stages.ingest.source import Source
from ...stages.model.model import Model, save_model
from ..options import add_pipeline_options, settings_from
from ..parser import Parser
from ..source_options import add_file_options, source_from

AddOptions = Callable[[argparse.ArgumentParser], None]
Keywords = dict[str, Any]


def _actions(*groups: AddOptions) -> dict[str, argparse.Action]:
    """By the option's name, and by its setting's where that differs, as `prf_hz` does."""
    parser = Parser(add_help=False)
    for add in groups:
        add(parser)
    by_setting = {action.dest: action for action in parser._actions}
    return by_setting | {_name_of(action): action for action in parser._actions}


def _name_of(action: argparse.Action) -> str:
    return action.option_strings[0].removeprefix("--").replace("-", "_")


def _as_parsed(action: argparse.Action, value: Any) -> Any:
    """Text is read as the command line reads it. Other values are taken as they are."""
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    if not isinstance(value, str | Path):
        return list(value) if isinstance(value, range) else value
    try:
        parsed = action.type(str(value)) if callable(action.type) else str(value)
    except (argparse.ArgumentTypeError, ValueError) as error:
        raise InputError(f"{_name_of(action)}: {error}") from None
    if action.choices and parsed not in action.choices:
        choices = ", ".join(map(str, action.choices))
        raise InputError(f"{_name_of(action)}: {value!r} is not one of {choices}")
    return parsed


def _value(name: str, action: argparse.Action, value: Any) -> Any:
    if action.nargs == 0:  # a flag, whose name may be its setting's opposite
        return bool(value) == action.const if name == _name_of(action) else bool(value)
    if action.nargs == "?" and isinstance(value, bool):
        return action.const if value else None
    if action.dest in ("feature", "compare"):
        several = value if isinstance(value, list | tuple) else [value]
        return ",".join(map(hand_over, several)).split(",") if several else []
    if isinstance(action, argparse._AppendAction):
        return [
            _as_parsed(action, each) for each in (value if isinstance(value, list) else [value])
        ]
    return _as_parsed(action, value)


def parsed(keywords: Keywords, *groups: AddOptions) -> argparse.Namespace:
    """What a command with these `groups` of options would make of the same words."""
    actions = _actions(*groups)
    arguments = argparse.Namespace(**{action.dest: action.default for action in actions.values()})
    for name, value in keywords.items():
        if name not in actions:
            hints = "".join(
                f"; did you mean `{like}`?" for like in get_close_matches(name, actions, 1)
            )
            raise InputError(f"this call has no option `{name}`{hints}")
        if value is not None:
            setattr(arguments, actions[name].dest, _value(name, actions[name], value))
    return arguments


def taken(keywords: Keywords, *groups: AddOptions) -> Keywords:
    """Remove from `keywords` those of these `groups`, and return them."""
    names = keywords.keys() & _actions(*groups).keys()
    return {name: keywords.pop(name) for name in names}


def _taken_fields(keywords: Keywords, record: type[msgspec.Struct], group: AddOptions) -> Keywords:
    """Remove from `keywords` the fields of `record` that `group` has no option for."""
    fields = set(record.__struct_fields__) - _actions(group).keys()
    return {name: keywords.pop(name) for name in fields & keywords.keys()}


def taken_for_source(keywords: Keywords) -> Keywords:
    """Remove from `keywords` all that `source_for` takes, and return them."""
    return taken(keywords, add_file_options) | _taken_fields(keywords, Source, add_file_options)


def source_for(location: str | Path, keywords: Keywords) -> Source:
    """A field of `Source` that has no option, such as `speed`, is taken too."""
    options = dict(keywords)
    others = _taken_fields(options, Source, add_file_options)
    return source_from(parsed(options, add_file_options), location, **others)


def settings_for(base: Settings | None, keywords: Keywords) -> Settings:
    """A table of the config file, such as `features={...}`, is taken too."""
    if base and "config" in keywords:
        raise InputError("give either settings or `config`")
    options = dict(keywords)
    tables = _taken_fields(options, Settings, add_pipeline_options)
    if unused := options.keys() & {"out", "overwrite"}:
        raise InputError(f"this call has no option `{min(unused)}`")
    arguments = parsed(options, add_pipeline_options)
    base = changed_settings(base or load_settings(arguments.config), **tables)
    return settings_from(arguments, base)


@contextmanager
def settings_in_use(base: Settings | None, keywords: Keywords) -> Iterator[Settings]:
    """`model` may be a `Model`. It has a file for as long as the settings are in use."""
    if not isinstance(model := keywords.get("model"), Model):
        yield settings_for(base, keywords)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / f"model-{model.id}.json"
        save_model(model, path)
        yield settings_for(base, keywords | {"model": path})
