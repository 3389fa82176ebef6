"""Why a table does not fit its type, in words for the person who typed it."""

import difflib
import re
from typing import Any

import msgspec
from msgspec import inspect

_BOUNDS = {"<=": "at most", ">=": "at least", "<": "less than", ">": "more than"}
_KINDS = {
    "float": "a number",
    "int": "a whole number",
    "bool": "true or false",
    "str": "text in quotes",
    "array": "a list in brackets",
    "object": "a table of settings",
    "datetime": "a time such as 2027-01-31T12:00:00Z",
}
MAX_SHOWN = 60
Step = str | int


def in_plain_words(error: msgspec.ValidationError, table: Any, kind: Any) -> str:
    """`error` came of converting `table` to `kind`."""
    fault, _, place = str(error).partition(" - at `$")
    steps: list[Step] = [key or int(index) for key, index in re.findall(r"\.(\w+)|\[(\d+)", place)]
    keys = [step for step in steps if isinstance(step, str)]
    name = f"`{'.'.join(keys)}`" if keys else "it"
    if steps and isinstance(steps[-1], int):
        name = f"each value in {name}"
    value = _value_at(table, steps)
    found = "" if "[...]" in place else f", not {_shown(value)}"

    if match := re.fullmatch(r"Object (contains unknown|missing required) field `(.*)`", fault):
        key = f"`{'.'.join([*keys, match[2]])}`"
        if match[1] == "missing required":
            return f"{key} must be given"
        likely = difflib.get_close_matches(match[2], _keys_of(_types_at(kind, steps)), 1)
        return f"there is no setting {key}" + (f". Did you mean `{likely[0]}`?" if likely else "")
    if match := re.fullmatch(r"Expected `\w+` ([<>]=?) (\S+)", fault):
        return f"{name} must be {_BOUNDS[match[1]]} {_shown(float(match[2]))}{found}"
    if match := re.match(r"Expected `(array|str)` of length ([<>]=)? ?(\d+)", fault):
        count = f"{_BOUNDS[match[2]]} {match[3]}" if match[2] else match[3]
        return f"{name} must hold {count} {'values' if match[1] == 'array' else 'characters'}"
    if fault.startswith("Invalid") and (choices := _choices_at(kind, steps)):
        return f"{name} must be one of {', '.join(choices)}{found}"
    if "RFC3339" in fault:
        return f"{name} must be {_KINDS['datetime']}{found}"
    if match := re.fullmatch(r"Expected `([\w |]+)`, got `\w+`", fault):
        wanted = [_KINDS.get(each, each) for each in match[1].split(" | ") if each != "null"]
        return f"{name} must be {' or '.join(wanted)}{found}"
    return f"{name}: {fault}" if keys else fault


def _shown(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if value.is_integer() and abs(value) < 1e7 else f"{value:.12g}"
    if value is None or isinstance(value, bool):
        return "empty" if value is None else str(value).lower()
    text = repr(value)
    return text if len(text) <= MAX_SHOWN else f"{text[:MAX_SHOWN]}..."


def _value_at(table: Any, steps: list[Step]) -> Any:
    for step in steps:
        try:
            table = table[step]
        except (KeyError, IndexError, TypeError):
            return None
    return table


def _members(kind: inspect.Type) -> list[inspect.Type]:
    match kind:
        case inspect.UnionType(types=types):
            return [member for each in types for member in _members(each)]
        case inspect.Metadata(type=inner):
            return _members(inner)
        case _:
            return [kind]


def _inside(kind: inspect.Type, step: Step) -> list[inspect.Type]:
    match kind:
        case inspect.StructType(fields=fields):
            return [field.type for field in fields if field.encode_name == step]
        case inspect.CollectionType(item_type=item):
            return [item]
        case inspect.TupleType(item_types=items) if isinstance(step, int):
            return list(items[step : step + 1])
        case _:
            return []


def _types_at(kind: Any, steps: list[Step]) -> list[inspect.Type]:
    types = _members(inspect.type_info(kind))
    for step in steps:
        types = [
            each for outer in types for inner in _inside(outer, step) for each in _members(inner)
        ]
    return types


def _keys_of(types: list[inspect.Type]) -> list[str]:
    structs = (each for each in types if isinstance(each, inspect.StructType))
    return [field.encode_name for each in structs for field in each.fields]


def _choices_at(kind: Any, steps: list[Step]) -> list[str]:
    """Of a literal, or of the tag that tells a union's members apart."""
    literals = (each for each in _types_at(kind, steps) if isinstance(each, inspect.LiteralType))
    structs = (each for each in _types_at(kind, steps[:-1]) if isinstance(each, inspect.StructType))
    tags = [each.tag for each in structs if [each.tag_field] == steps[-1:]]
    return [str(choice) for choice in (*tags, *(v for each in literals for v in each.values))]
