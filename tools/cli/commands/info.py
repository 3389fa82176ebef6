import argparse

import msgspec

from ....stages.ingest.formats import open_source
from ....stages.records.stream import ALL_POLS
from ...notices import say
from ...source_options import add_file_options, source_from


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file")
    parser.add_argument("--json", action="store_true")
    add_file_options(parser)


def main(arguments: argparse.Namespace) -> None:
    recording = open_source(source_from(arguments, arguments.file))
    recording = recording.with_pol(recording.source.pol or ALL_POLS)
    contents, overrides = recording.contents, recording.source.overrides
    facts = {"format": contents.format, "pulses": contents.pulses, "cells": contents.cells}
    if (contents.facts | overrides).get("prf_hz") is None:
        facts |= {"prf_hz": None} | contents.facts | overrides
    else:
        stream = recording.stream
        facts |= {"pulses": recording.pulses, "seconds": stream.time_s(recording.pulses)}
        facts |= stream.as_dict()
    facts.pop("channels", None)
    if contents.pols:
        used, idle = recording.channels
        facts |= {"pols": contents.pols, "pol": ",".join(used)} | ({"idle": idle} if idle else {})
    facts = msgspec.to_builtins(facts | contents.details)
    if contents.pols_apart and recording.channels.used[1:]:
        facts.pop("variable", None)  # each channel has its own
    for note in contents.notes:
        say(note)
    if arguments.json:
        print(msgspec.json.encode(facts).decode())
        return
    for name, value in facts.items():
        value = ", ".join(map(str, value)) if isinstance(value, list | tuple) else value
        print(f"{name:15} {'unknown' if value is None else value}")
