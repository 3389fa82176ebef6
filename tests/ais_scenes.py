"""Track reports made up from a scenario's truth, and its AIS, with no radar between."""

import numpy as np
from pyais import encode_dict
from seastare.stages.ais.identifier import Identifier
from seastare.stages.ais.settings import AisSettings
from seastare.stages.simulator.ais.sending import heard_in
from seastare.stages.simulator.scan.motion import path_of
from support import report

# Every character of AIS's six-bit text that means something to a spreadsheet, a page, a sentence,
# a terminal or a path.
HOSTILE_NAME = '=<B>[/B]",*\\$!../^+'


def sentences(sentence_type="VDM", **fields):
    return encode_dict(fields, sentence_type=sentence_type)


class Canned:
    """An AIS source."""

    trouble = None

    def __init__(self, heard):
        self.waiting = list(heard)[::-1]

    def take(self, now_s):
        while self.waiting and self.waiting[-1].due_s <= now_s:
            yield self.waiting.pop()

    def why_silent(self):
        return "it was canned"


def made_up_reports(scenario, revisit_s=7):
    """A list for each second. With no antenna, the bearing is the beam's, and all are seen."""
    rng, radar = np.random.default_rng(scenario.seed), scenario.radar
    time_s = np.arange(scenario.seconds)
    seconds = [[] for _ in time_s]
    for number, target in enumerate(scenario.target):
        path = path_of(target, radar, time_s)
        for now in range(int(target.start_s) + 3, len(time_s)):
            if now >= target.stop_s or target.scr_db < -50:
                break
            phase = (now + number) % revisit_s if scenario.antenna else 0
            if not phase or now == int(target.start_s) + 3:
                errors, seen_s = rng.normal(0, [8, 0.3, 0.4]), now
            more = {"bearing_deg": radar.bearing_deg}
            if scenario.antenna:
                more = {
                    "bearing_deg": path.bearing_deg[now] + errors[1],
                    "bearing_sd_deg": 0.3,
                    "course_deg": path.course_deg[now],
                    "ground_speed_mps": path.ground_speed_mps,
                }
            range_m = radar.first_range_m + path.cell[now] * radar.cell_spacing_m + errors[0]
            speed_mps = path.speed_mps[now] + errors[2]
            seconds[now].append(
                report(number, now, range_m=range_m, speed_mps=speed_mps, observed_s=seen_s, **more)
            )
    return seconds


def identified(scenario, heard=None):
    """The labelled reports, the events, and the identifier as it ends."""
    source = Canned(heard_in(scenario) if heard is None else heard)
    identifier, stream = Identifier(AisSettings("canned"), source), scenario.stream()
    lines, events = [], []
    for now, reports in enumerate(made_up_reports(scenario)):
        events += identifier.step(round(now * stream.prf_hz), stream, reports).events
        lines += identifier.label(reports)
    return lines, events, identifier
