"""Each bearing's thresholds, on made-up scores."""

import tracemalloc

import msgspec
import numpy as np
import pytest
from seastare.stages.detect.place import Place
from seastare.stages.detect.retraining.usual_length import UsualLength
from seastare.stages.detect.sectors.compass import SavedSector
from seastare.stages.detect.settings import DetectorSettings
from seastare.stages.features.extractor import Features
from seastare.stages.model.pretrained import general_model
from seastare.stages.records.status import Status
from seastare.stages.records.stream import Stream
from seastare.stages.records.window import Window

CELLS, PFA = 128, 1e-2


class Scan:
    """Clutter scores are exponential above a floor, which is relative to the neutral score."""

    def __init__(self, beamwidth_deg=1.5):
        stream = Stream(
            CELLS, 1000.0, cell_spacing_m=15, bearing_deg=0, beamwidth_deg=beamwidth_deg
        )
        settings = DetectorSettings().for_stream(stream)
        self.model = general_model(settings, 1000)
        self.place = Place(settings, stream, self.model, PFA)
        self.rng = np.random.default_rng(0)
        self.pulse, self.changes = 0, []

    def look(self, bearing_deg, floor=-5.0, pulses=496, swept_deg=0.0):
        """Returns the share of the cells that passed."""
        window = Window(self.pulse, pulses, float(bearing_deg), swept_deg, self.pulse)
        self.pulse += pulses
        values = np.zeros((CELLS, len(self.model.features.names)), np.float32)
        features = Features(values, np.ones((CELLS, 3), np.float32) * np.float32([1, 20, 1]))
        scores = (self.model.neutral + floor + self.rng.exponential(size=CELLS)).astype(np.float32)
        self.place.turn_to(window)
        decision = self.place.sector.decide(features, scores, np.ones(CELLS, bool))
        if change := self.place.step(window, decision).change:
            self.changes.append(change)
        return decision.alarms.mean()


def test_each_bearing_holds_the_rate_on_its_own_sea_and_turning_is_no_change():
    scan, floors = Scan(), {358: -9, 2: -4, 6: -6.5}
    rates = np.array([[scan.look(*each) for each in floors.items()] for _ in range(80)])
    assert rates[5:].mean(0) == pytest.approx(PFA, rel=0.35) and not scan.changes
    status = scan.place.add_to(Status())
    assert status.scanning and [sector.bearing_deg for sector in status.sectors] == [2, 6, 358]
    assert [each.measured_pfa for each in status.sectors] == pytest.approx([PFA] * 3, rel=0.5)
    assert status.measured_windows == sum(each.measured_windows for each in status.sectors)


def test_a_sweep_holds_the_rate_from_its_second_pass_by_borrowing():
    scan, bearings_deg = Scan(), np.arange(0, 30, 0.75)
    rates = [[scan.look(each, -9, 368, 1.47) for each in bearings_deg] for _ in range(4)]
    assert np.mean(rates[1:]) == pytest.approx(PFA, rel=0.3)
    assert not any(sector.provisional for sector in scan.place.add_to(Status()).sectors)


def test_a_sweep_holds_the_rate_on_its_first_pass_over_a_worse_sea():
    scan, bearings_deg = Scan(), np.arange(0, 30, 0.75)
    floors = (-9, -9, -9, -7.5)
    rates = [[scan.look(each, floor, 368, 1.47) for each in bearings_deg] for floor in floors]
    assert np.mean(rates[-1]) == pytest.approx(PFA, rel=0.4)


def test_a_restarted_scan_has_each_bearings_threshold_at_once():
    before, floors = Scan(), {10: -9, 50: -4}
    for _ in range(40):
        for each in floors.items():
            before.look(*each)
    saved = msgspec.json.encode(before.place.compass.save())
    after = Scan()
    after.place.compass.restore(msgspec.json.decode(saved, type=list[SavedSector]), fresh=True)
    for each in floors.items():
        after.look(*each)
    old, new = ([row.threshold for row in each.place.compass.status()] for each in (before, after))
    assert new == pytest.approx(old, abs=0.3) and new[1] - new[0] > 4


def test_360_bearings_take_a_bounded_share_of_memory_each():
    """All of a sector's memory is set aside when it opens, whether it is used yet or not."""
    tracemalloc.start()
    scan = Scan(beamwidth_deg=0.2)
    for bearing_deg in np.arange(0, 360, 0.9):
        scan.look(bearing_deg)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert 300 < len(scan.place.compass) <= 360 and held < 550e6
    assert len(scan.place.compass.save()) <= 24


def test_the_usual_length_follows_a_scan_but_not_a_stray_window():
    usual = UsualLength(512)
    assert [usual.add(pulses) for pulses in (200, 368, 368, 368, 512)] == [0, 0, 0, 1, 0]
    assert not any(usual.add(pulses) for pulses in [368, 512] * 100) and usual.pulses == 368
