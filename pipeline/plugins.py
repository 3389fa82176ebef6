"""Finding a user's own code by its name: `module:object`, or an entry point's."""

import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from .errors import InputError, describe

# Objects that a program in this process has handed over, which may be in no module.
_handed_over: dict[str, Any] = {}


def hand_over(plugin: Any) -> str:
    """A name by which `load` finds `plugin`. That of a function or class serves anywhere."""
    if isinstance(plugin, str):
        return plugin
    named = plugin if hasattr(plugin, "__qualname__") else type(plugin)
    name = base = f"{named.__module__}:{named.__qualname__}"
    # Two lambdas, or two instances of one class, have the same name. A function that is defined
    # again, as in a notebook, takes its old self's place.
    if named is not plugin or "<" in name:
        number = 1
        while _handed_over.get(name, plugin) is not plugin:
            number += 1
            name = f"{base}-{number}"
    _handed_over[name] = plugin
    return name


def short_name(name: str) -> str:
    return name.rpartition(":")[2].rpartition(".")[2]


def installed(group: str) -> list[str]:
    return sorted(entry_points(group=group).names)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """What goes wrong within is the plug-in's fault, and is told in one line that names it."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = describe(error).splitlines()[0]
        raise InputError(f"the plug-in {name} failed: {cause}") from error


def load(name: str, group: str) -> Any:
    """Call only with a name that the user gave, and never with one read from a data file."""
    if name in _handed_over:
        return _handed_over[name]
    if ":" not in name:
        if name not in installed(group):
            raise InputError(
                f"no plug-in {name} is installed under {group}. Name your own as module:object"
            )
        with blaming(name):
            return entry_points(group=group)[name].load()
    module = name.partition(":")[0]
    if module == "__main__":
        raise InputError(
            f"the plug-in {name} is in the main script, which other processes cannot import."
            " Move it to a module"
        )
    if module.endswith(".py") or "/" in module:
        raise InputError(
            f"the plug-in {name} names a file. Name its module, as in {Path(module).stem}:"
            f"{short_name(name)}, with the file in the working folder or on PYTHONPATH"
        )
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)  # last, so that nothing there can stand in for a library
    with blaming(name):
        return pkgutil.resolve_name(name)
