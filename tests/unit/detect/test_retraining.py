"""The detector's side of retraining: what it waits for, and what it gives up."""

import threading

import pytest
import zmq
from seastare.pipeline.links import Links
from seastare.pipeline.stage import Stage, Wiring
from seastare.pipeline.wire import Message
from seastare.stages.detect.detector import Detector
from seastare.stages.detect.retraining.remote import RemoteRetrainer
from seastare.stages.model.retraining import OutcomeBody, RetrainJob, RetrainOutcome
from seastare.stages.retrain.job import InlineRetrainer
from seastare.tools import api
from support import ROOT, simulated


class Parent:
    stopping, cause = False, None

    def tell(self, kind, value=None):
        pass


@pytest.mark.timeout(60)
@pytest.mark.parametrize("live", [True, False])
def test_only_a_replay_waits_for_a_retrainer_that_has_not_answered(live):
    endpoints = {name: f"inproc://{name}" for name in ("detect", "retrain", "verdicts", "publish")}
    model = api.load_model(ROOT / "tests/stored/detector-v1.json")
    with Links() as links:
        jobs = links.bind(zmq.PULL, endpoints["retrain"])
        retrainer = RemoteRetrainer(Stage(Wiring("detect", endpoints, links, Parent(), live)))
        answers = links.connect(zmq.PUSH, endpoints["verdicts"])
        retrainer.submit(RetrainJob(7, api.Stream(8, 1000), 1e-3, model, []))
        assert jobs.receive(10).pulse == 7
        answer = Message.of(OutcomeBody.of(RetrainOutcome(7, model, 0, "at last", {})), 7)
        if live:  # it has not answered, so a detector that waited would hang here
            assert retrainer.outcome(due=True) is None
            answers.send(answer)
            retrainer._read(10)
            assert retrainer.outcome(due=True) is None
            prepared = []
            retrainer.in_spare_time(prepared.append)
            assert prepared == [retrainer.outcome(due=False).model] != [None]
            return
        threading.Timer(0.3, answers.send, [answer]).start()
        assert retrainer.outcome(due=False) is None
        assert retrainer.outcome(due=True).reason == "at last"


def test_a_job_is_abandoned_when_its_sea_changes():
    settings = api.load_settings(retrain={"delay_s": 40})
    recording = simulated(70, 64, [{"state": "calm"}, {"state": "rough", "start_s": 36}], seed=12)
    stream = recording.stream
    own = settings.for_stream(stream)
    model = api.general_model(settings, stream.prf_hz)
    detector = Detector(own, stream, model, InlineRetrainer(own))
    for window in api.describe(recording, settings):
        detector.step(*window)
    events = [each for each in detector.findings.events if "signal" not in each.kind]
    kinds = [event.kind for event in events]
    assert kinds[:3] == ["retrain_triggered", "sea_changed", "model_rejected"]
    assert "the sea changed" in events[2].reason and "model_swapped" not in kinds
