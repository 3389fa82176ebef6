"""The runs behind the figures for a scan's false tracks."""

import pytest
from scipy import stats
from seastare.stages.ingest.readers.simulated import simulated_recording
from seastare.stages.simulator.radar import Radar
from seastare.stages.simulator.scan.antenna import Antenna
from seastare.stages.simulator.scenario import Scenario, load_scenario
from seastare.stages.track.settings import TrackSettings
from seastare.tools import api
from seastare.tools.in_process import run_detector

pytestmark = [pytest.mark.figures, pytest.mark.timeout(4 * 3600)]
SECONDS = 600
ANTENNAS = [
    Antenna(sector_deg=(110, 140), rate_deg_per_s=4),
    Antenna(bearings_deg=(0, 30, 60), dwell_s=0.5),
    Antenna(bearings_deg=tuple(range(0, 360, 30)), dwell_s=3),
]


@pytest.mark.parametrize("per_hour", [1, 30])
def test_a_scan_of_an_empty_sea_keeps_to_the_set_rate_of_false_tracks(per_hour):
    settings = api.Settings(track=TrackSettings(false_tracks_per_hour=per_hour))
    counts = []
    for sea in ("bursty", "spiky", "rough"):
        for antenna in ANTENNAS:
            seas, seed = load_scenario(sea).sea, 500 + len(counts)
            scenario = Scenario(
                sea=seas, radar=Radar(cells=64), seconds=SECONDS, seed=seed, antenna=antenna
            )
            run = run_detector(simulated_recording(scenario), settings)
            counts.append(len({each.track for each in run.tracks if each.state == "confirmed"}))
    hours = len(counts) * SECONDS / 3600
    print(f"set {per_hour} an hour: {sum(counts)} false tracks in {hours} hours: {counts}")
    assert sum(counts) <= stats.poisson.ppf(0.975, per_hour * hours)
