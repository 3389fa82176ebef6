"""The harbour demo: what it needs besides its scenario, and what it tells at its end."""

import argparse
from pathlib import Path

from ...stages.publish.files.results import read_events, read_lines
from ...stages.records.events import AlarmRaised
from ...stages.records.results import TrackReport
from ...stages.simulator.ais.truth import lines_by_target
from ...stages.simulator.scenario import SCENARIOS, load_scenario

NAME = "harbour"


def prepare(arguments: argparse.Namespace, scratch: Path) -> str:
    """Fill in the options that were not given. Returns what is about to be shown."""
    from ...stages.simulator.ais.sending import write_log

    if arguments.config == "default":
        arguments.config = NAME
    if arguments.coastline is None:
        arguments.coastline = SCENARIOS / f"{NAME}.geojson"
    if arguments.ais is None:
        log = scratch / f"{NAME}.ais.nmea"
        write_log(load_scenario(NAME), log)
        arguments.ais = str(log)
    return "Scanning an invented harbour's approach. One of the five targets has no AIS."


def report(out: Path) -> str:
    """Each vessel with what its tracks last said, and then the alarms."""
    scenario = load_scenario(NAME)
    by_target = lines_by_target(read_lines(out, "tracks", TrackReport), scenario)
    text = ["Against the simulator's truth:"]
    for target, lines in zip(scenario.target, by_target, strict=True):
        last = {line.track: line for line in lines}
        said = [f"track {track}, {_verdict(line)}" for track, line in last.items()]
        name = target.ais.name if target.ais else "the boat with no AIS"
        text.append(f"  {name}: {'; '.join(said) or 'not confirmed'}")
    alarms = [event for event in read_events(out) if isinstance(event, AlarmRaised)]
    text += [f"Alarm at {alarm.time_s:.0f} s: {alarm.reason}." for alarm in alarms]
    return "\n".join(text)


def _verdict(line: TrackReport) -> str:
    if line.ais == "matched":
        return f"matched with {line.name or line.mmsi}"
    return line.ais or "undecided"
