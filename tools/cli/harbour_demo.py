"""What the harbour demo tells at its end."""

from ...stages.records.results import TrackReport
from ...stages.simulator.ais.truth import lines_by_target
from ...stages.simulator.scenario import Scenario


def ais_report(scenario: Scenario, tracks: list[TrackReport]) -> str:
    """Each vessel, and what its tracks last said."""
    text = ["Against the simulator's truth:"]
    for target, lines in zip(scenario.target, lines_by_target(tracks, scenario), strict=True):
        last = {line.track: line for line in lines}
        said = [f"track {track}, {_verdict(line)}" for track, line in last.items()]
        name = target.ais.name if target.ais else "the boat with no AIS"
        text.append(f"  {name}: {'; '.join(said) or 'not confirmed'}")
    return "\n".join(text)


def _verdict(line: TrackReport) -> str:
    if line.ais == "matched":
        return f"matched with {line.name or line.mmsi}"
    return line.ais or "undecided"
