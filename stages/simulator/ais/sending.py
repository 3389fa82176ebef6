"""A scenario's AIS as a receiver hears it: at the rates of ITU-R M.1371, late and with losses."""

import heapq
import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyais import encode_msg
from pyais import messages as ais

from ...ais.decoding import KNOT_MPS
from ...ais.lines import Heard
from ...records.geodesy import chart_position
from ..scan.motion import path_of
from ..scenario import Scenario, Target
from .settings import Transponder

LOG_HEADING = "# seastare simulated this AIS.\r\n"
STILL_INTERVAL_S, STATIC_INTERVAL_S = 180.0, 360.0
# The errors of a fix, and of the speed and course that go with it.
FIX_SD_M, SPEED_SD_MPS, COURSE_SD_DEG = 3.0, 0.05, 1.5
# For a target that has no length, and the share of its length that is its beam.
USUAL_LENGTH_M, BEAM_SHARE = 8.0, 0.16
NO_HEADING, NO_COURSE = 511, 360.0


def interval_s(target: Target, transponder: Transponder) -> float:
    """Between two reports of its position. A class A vessel that does not move is at anchor."""
    knots = (target.ground_speed_mps or abs(target.speed_mps)) / KNOT_MPS
    if transponder.station == "aid" or not knots:
        return STILL_INTERVAL_S
    if transponder.station == "class_b":
        return 30.0 if knots > 2 else STILL_INTERVAL_S
    if knots > 23 or (knots > 14 and target.turn_deg_per_s):
        return 2.0
    if knots > 14:
        return 6.0
    return 10 / 3 if target.turn_deg_per_s else 10.0


def heard_in(scenario: Scenario) -> Iterator[Heard]:
    """In the order of arrival. A vessel sends before its echo starts too, and after it stops."""
    senders = []
    for number, target in enumerate(scenario.target):
        if target.ais:
            rng = np.random.default_rng([scenario.seed, 2, number])
            sender = _Sender(scenario, target, target.ais, rng)
            senders.append(sorted(sender.heard(), key=lambda heard: heard.due_s))
    return heapq.merge(*senders, key=lambda heard: heard.due_s)


def write_log(scenario: Scenario, path: Path) -> None:
    with path.open("w", encoding="ascii", newline="") as file:
        file.write(LOG_HEADING)
        file.writelines(heard.as_line() for heard in heard_in(scenario))


class _Sender:
    def __init__(
        self, scenario: Scenario, target: Target, transponder: Transponder, rng: np.random.Generator
    ) -> None:
        self._scenario = scenario
        self._target = target
        self._transponder = transponder
        self._rng = rng
        start = scenario.stream().moment(0)
        assert start is not None
        self._start_s = start.timestamp()
        self._length_m = target.length_m or USUAL_LENGTH_M

    def heard(self) -> Iterator[Heard]:
        for time_s in self._times(interval_s(self._target, self._transponder)):
            yield from self._received(self._position(time_s), time_s)
        for time_s in self._times(STATIC_INTERVAL_S):
            for message in self._static_data():
                yield from self._received(message, time_s)

    def _times(self, every_s: float) -> list[float]:
        """Fixes are made on the seconds of UTC."""
        first_s = self._rng.uniform(0, every_s) - self._scenario.ais.lead_s
        times_s = np.arange(first_s, self._scenario.seconds, every_s)
        return (np.floor(self._start_s + times_s) - self._start_s).tolist()

    def _received(self, message: ais.Payload, time_s: float) -> list[Heard]:
        reception, rng = self._scenario.ais, self._rng
        if rng.random() < reception.lost_share:
            return []
        delay_s = rng.uniform(min(reception.delay_s), max(reception.delay_s))
        heard_s = round(self._start_s + time_s + delay_s, 3)
        channel = "AB"[rng.integers(2)]
        sentences = encode_msg(message, sentence_type="VDM", radio_channel=channel)
        return [Heard(heard_s, heard_s, sentence) for sentence in sentences]

    def _position(self, time_s: float) -> ais.Payload:
        transponder, rng = self._transponder, self._rng
        path = path_of(self._target, self._scenario.radar, np.array([time_s]))
        heading_deg = float(path.course_deg[0])
        aft_m = (transponder.antenna_share - 0.5) * self._length_m
        antenna = complex(path.north_m[0], path.east_m[0]) - aft_m * _towards(heading_deg)
        latitude, longitude = self._on_chart(antenna + complex(*rng.normal(0, FIX_SD_M, 2)))
        fix = {
            "mmsi": transponder.mmsi,
            "lat": latitude,
            "lon": longitude,
            "second": round(self._start_s + time_s) % 60,
        }
        if transponder.station == "aid":
            return ais.MessageType21.create(**fix, name=transponder.name)
        bias_deg = self._scenario.ais.bearing_bias_deg
        speed_mps = abs(path.ground_speed_mps + rng.normal(0, SPEED_SD_MPS))
        course_deg = round(heading_deg - bias_deg + rng.normal(0, COURSE_SD_DEG), 1) % 360
        motion = {
            "speed": min(round(speed_mps / KNOT_MPS, 1), 102.2),
            "course": course_deg if path.ground_speed_mps else NO_COURSE,
        }
        if transponder.station == "class_b":
            return ais.MessageType18.create(**fix, **motion, heading=NO_HEADING)
        return ais.MessageType1.create(**fix, **motion, heading=round(heading_deg - bias_deg) % 360)

    def _on_chart(self, place: complex) -> tuple[float, float]:
        """`place` is north + j east, as the radar sees it."""
        reception, site = self._scenario.ais, self._scenario.radar.site
        assert site is not None
        bearing_deg = math.degrees(math.atan2(place.imag, place.real)) - reception.bearing_bias_deg
        range_m = abs(place) - reception.range_bias_m
        return chart_position(site, range_m, bearing_deg)[:2]

    def _static_data(self) -> list[ais.Payload]:
        mmsi, name, ship_type = (
            self._transponder.mmsi,
            self._transponder.name,
            self._transponder.ship_type,
        )
        to_bow = min(round(self._transponder.antenna_share * self._length_m), 511)
        to_side = min(max(round(BEAM_SHARE * self._length_m / 2), 1), 63)
        hull = {
            "to_bow": to_bow,
            "to_stern": min(round(self._length_m) - to_bow, 511),
            "to_port": to_side,
            "to_starboard": to_side,
        }
        match self._transponder.station:
            case "class_a":
                return [
                    ais.MessageType5.create(mmsi=mmsi, shipname=name, ship_type=ship_type, **hull)
                ]
            case "class_b":
                return [
                    ais.MessageType24.create(mmsi=mmsi, partno=0, shipname=name),
                    ais.MessageType24.create(mmsi=mmsi, partno=1, ship_type=ship_type, **hull),
                ]
            case "aid":
                return []


def _towards(bearing_deg: float) -> complex:
    return complex(math.cos(math.radians(bearing_deg)), math.sin(math.radians(bearing_deg)))
