"""Made-up windows of a scanning beam, for testing tracks in the plane without a detector."""

from itertools import count
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from seastare.stages.records.stream import turn_deg
from seastare.stages.records.window import Window
from seastare.stages.track.echoes import NEPERS_PER_DB, Echoes
from seastare.stages.track.plane.tracker import PlaneTracker
from seastare.stages.track.settings import TrackSettings
from tracking import radar, scales_of

STREAM = replace(radar(), beamwidth_deg=1.5, site=(44.0, -63.0))
LEVEL = 9.0


class Craft(NamedTuple):
    """At `range_m` and `bearing_deg` at time 0. The waves sway its Doppler by `sway_mps`.

    A hull is `long_m` along the beam and `wide_m` across it.
    """

    range_m: float
    bearing_deg: float
    course_deg: float = 0.0
    speed_mps: float = 0.0
    scr_db: float = 10.0
    sway_mps: float = 0.7
    turn_deg_per_s: float = 0.0
    long_m: float = 0.0
    wide_m: float = 0.0
    flutter: float = -2.0
    start_s: float = 0.0
    stop_s: float = np.inf

    def place(self, time_s):
        """North + j east."""
        turned_deg = self.turn_deg_per_s * time_s
        chord_m = self.speed_mps * time_s * np.sinc(turned_deg / 360)
        start = self.range_m * np.exp(1j * np.radians(self.bearing_deg))
        return start + chord_m * np.exp(1j * np.radians(self.course_deg + turned_deg / 2))


def gaussian_db(beams):
    return -24 * beams**2


def uniform_db(beams):
    """A uniform aperture, with its sidelobes."""
    return 40 * np.log10(np.abs(np.sinc(0.886 * beams)) + 1e-6)


def steps(bearings_deg, dwell_s, seconds):
    dwell = round(1000 * dwell_s)
    pulses = min(dwell, 512)
    for index, first in enumerate(range(0, round(1000 * seconds), dwell)):
        for pulse in range(first, first + dwell - pulses + 1, 256):
            yield Window(pulse, pulses, bearings_deg[index % len(bearings_deg)], 0.0, first)


def sweeps(first_deg, width_deg, seconds, rate=4.0, one_way=False, beam_deg=1.5):
    pulses, leg = min(round(1000 * beam_deg / rate), 512), round(1000 * width_deg / rate)
    for index, first in zip(count(), range(0, round(1000 * seconds), leg)):
        is_back = index % 2 and not one_way
        for pulse in range(first, first + leg - pulses + 1, pulses // 2):
            along_deg = (pulse + pulses / 2 - first) * rate / 1000
            bearing_deg = first_deg + (width_deg - along_deg if is_back else along_deg)
            yield Window(pulse, pulses, bearing_deg % 360, rate * pulses / 1000, first)


def seen(windows, crafts=(), seed=0, stream=STREAM, bursts_per_s=0.01, pattern_db=gaussian_db):
    """Each window with its echoes. The sea's bursts are brief, but as plain as targets."""
    rng, scales, cells = np.random.default_rng(seed), scales_of(stream), stream.cells
    phases = rng.uniform(0, 7, len(crafts))
    bursts, dwell = [], None
    for window in windows:
        time_s = window.pulse / 1000
        evidence = 0.7 * rng.exponential(size=cells) - 2.1
        power_db = rng.normal(-12, 3, cells)
        anywhere_mps = scales.blind_speed_mps * rng.random(cells)
        speed_mps = np.where(rng.random(cells) < 0.5, rng.normal(1, 0.7, cells), anywhere_mps)
        flutter = np.zeros(cells)
        bursts = [each for each in bursts if each[0] > time_s and window.dwell == dwell]
        dwell = window.dwell
        for _ in range(rng.poisson(bursts_per_s * cells * window.pulses / 2000)):
            bursts.append((time_s + 0.5 * rng.random(), rng.integers(cells), *rng.normal(size=2)))
        echoes = [(cell, 3 + 4 * size, 1.8 + 0.3 * rush, 0) for _, cell, size, rush in bursts]
        for craft, phase in zip(crafts, phases, strict=True):
            if not craft.start_s <= time_s < craft.stop_s:
                continue
            place = craft.place(time_s)
            off_deg = abs(turn_deg(np.angle(place, deg=True) - window.bearing_deg))
            off_deg = max(off_deg - np.degrees(craft.wide_m / 2 / abs(place)), 0)
            smear_deg = np.array([-0.25, 0, 0.25]) * window.swept_deg
            gains_db = pattern_db((off_deg + smear_deg) / stream.beam_deg).clip(-99)
            scr_db = craft.scr_db + 10 * np.log10(np.mean(10 ** (gains_db / 10)))
            closing_mps = (abs(place) - abs(craft.place(time_s + 0.01))) / 0.01
            closing_mps += craft.sway_mps * np.sin(0.9 * time_s + phase)
            for along_m in np.arange(-craft.long_m / 2, craft.long_m / 2 + 1, scales.spacing_m):
                cell = round((abs(place) + along_m - stream.first_range_m) / scales.spacing_m)
                echoes.append((cell, scr_db + rng.normal(0, 2), closing_mps, craft.flutter))
        for cell, scr_db, closing_mps, wings in echoes:
            if 0 <= cell < cells and scr_db > power_db[cell]:
                evidence[cell] = min((scr_db + 8) / 2, 20) + rng.normal()
                power_db[cell], speed_mps[cell], flutter[cell] = scr_db, closing_mps, wings
        doppler_hz = scales.folded_hz(speed_mps * scales.hz_per_mps)
        values = evidence, doppler_hz, power_db * NEPERS_PER_DB, flutter
        yield window, Echoes(*(each.astype(np.float32) for each in values), loud=power_db > 11)


def plane_tracker(stream=STREAM, **settings):
    return PlaneTracker(TrackSettings(**settings), stream, 512, 256, guard=2)


def lives_of(feed, tracker=None):
    """The reports of each confirmed track, from its confirmation on."""
    tracker, by_id = tracker or plane_tracker(), {}
    for window, echoes in feed:
        for report in tracker.step(window, echoes, LEVEL):
            if report.state == "confirmed" or report.track in by_id:
                by_id.setdefault(report.track, []).append(report)
    return list(by_id.values())


def miss_m(report, craft):
    return abs(complex(report.north_m, report.east_m) - craft.place(report.time_s))
