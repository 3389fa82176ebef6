"""Scoring, calibration, tracking and retraining decisions, one window at a time in pulse order."""

from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from ...pipeline.errors import InputError
from ..assembly.settings import Settings
from ..features.extractor import Features
from ..features.layout import guard_cells
from ..features.patches import patch_cells
from ..features.signal_checks import PROBE_COLUMNS, SignalChecks
from ..model.model import Model
from ..model.pretrained import general_model
from ..model.tail import Tail
from ..records.stream import Samples, Stream
from ..track.plots import Looks
from ..track.settings import TrackSettings, spans_in_cells
from ..track.tracker import Tracker
from ..track.zones import Guard
from .clutter_sample import Retrainer
from .commands import Acknowledge, Command, Retrain, RollBack, SetMasks, SetPfa, SetZones
from .recovery.checkpoint import Orders
from .recovery.journal import command_entry, model_entry, verdict_entry
from .retrain_policy import RetrainPolicy
from .signal_faults import SignalWatch
from .threshold.control import FalseAlarmControl

Record = dict[str, Any]


@dataclass
class Results:
    """The lines of the result files, the models that came into use, and the run's journal."""

    detections: list[Record] = field(default_factory=list)
    tracks: list[Record] = field(default_factory=list)
    events: list[Record] = field(default_factory=list)
    models: list[Model] = field(default_factory=list)
    journal: list[Record] = field(default_factory=list)


def configured_orders(settings: Settings) -> Orders:
    track = settings.track
    return Orders(settings.pfa, (track.mask_m, track.mask_cells), (track.zone_m, track.zone_cells))


class Detector:
    """Results gather in `results` until `take_results`."""

    def __init__(
        self, settings: Settings, stream: Stream, model: Model, retrainer: Retrainer | None = None
    ) -> None:
        self.settings, self.stream = settings, stream
        window, hop = settings.features.window, settings.hop_pulses
        guard, step_s = guard_cells(settings.features, stream.cell_spacing_m), hop / stream.prf_hz
        self.control = FalseAlarmControl(model, stream.cells, step_s, guard, settings.pfa)
        self._retraining = RetrainPolicy(
            settings, stream, model, retrainer if settings.retraining else None
        )
        self.tracker = Tracker(settings.track, stream, window, hop, guard)
        self._false_track_share = (
            settings.track.false_tracks_per_hour * step_s / 3600 / self.tracker.places
        )
        self.results = Results(models=[model])
        self._keeps_journal = settings.output.record is not None
        if self._keeps_journal:
            self.results.journal.append(model_entry(model))
        self.pulse = self.windows_tested = self.detections = self.steps = 0
        self.guard, self.earlier_age_s = Guard(), 0.0
        self._signal = SignalWatch(stream.cells, window, hop, stream.prf_hz)
        self.set_orders(configured_orders(settings))
        self.applied_threshold = self.threshold

    @property
    def model(self) -> Model:
        return self._retraining.current.model

    @property
    def model_age_s(self) -> float:
        since = self._retraining.since
        own_s = 0.0 if since is None else self.stream.time_s(max(self.pulse - since, 0))
        return own_s + self.earlier_age_s

    @property
    def clutter_cells(self) -> NDArray[np.bool_]:
        return self.control.clutter_cells & ~self.masked

    @property
    def provisional(self) -> bool:
        """Whether the threshold has yet to be set on anything but simulated clutter."""
        if self.settings.frozen:
            return self.model.origin == "simulator"
        return not self.control.calibrated

    def step(
        self,
        pulse: int,
        features: Features,
        patch: Samples | None = None,
        checks: SignalChecks | None = None,
    ) -> NDArray[np.float32]:
        """Take the window that starts at `pulse`; return its scores, -inf where a cell is dead.

        `patch` holds the raw samples of the cells that `patch_cells` names, if there are any.
        """
        self.pulse, control, retraining = pulse, self.control, self._retraining
        if verdict := retraining.verdict(pulse):
            if self._keeps_journal:
                self.results.journal.append(verdict_entry(self.steps, verdict))
            self._note_model(retraining.apply(verdict, pulse))
        live = features.live
        scores = np.where(live, self.model.score(features.values), np.float32(-np.inf))
        usable = live & ~self.masked
        self.applied_threshold = self.threshold
        alarms = usable & (scores > self.threshold)
        if checks is not None:
            heeded = live | self.masked
            checks = checks._replace(flags=checks.flags * ~self.masked)
            time_s = self.stream.time_s(pulse)
            for event in self._signal.observe(time_s, checks, heeded, control.steady):
                self.note(**event)
            if self._signal.floods(alarms, self.tracker.occupied, control.pfa):
                scores[:], usable[:], alarms[:] = -np.inf, False, False
        self._report(alarms, scores, features)
        self.windows_tested += int(np.count_nonzero(usable))

        evidence = control.evidence(scores, usable)
        looks = Looks(evidence, features.doppler_hz, features.log_power)
        self.results.tracks += self.tracker.step(pulse, looks, self._confirmation_level)
        if self._zones or self.guard.inside:
            for event in self.guard.check(self.tracker.tracks, self._zones, self.stream, pulse):
                self.note(**event)
        totals, tracked = self.tracker.totals, self.tracker.occupied
        admitted, change = control.observe(
            features, scores, usable, alarms, evidence, totals, tracked
        )

        if patch is not None and retraining.enabled and not self._signal.untypical:
            window, hop = self.settings.features.window, self.settings.hop_pulses
            cells = patch_cells(pulse, window, hop, self.stream.cells)
            retraining.sample.offer(self.steps, cells, patch)
        if admitted:
            retraining.sample.admit(admitted)
        if change:
            self.note("sea_changed", change.reason, trigger=change.trigger)
            retraining.sample.forget_before(change.since)
            retraining.want(change.trigger, change.reason)
        if self.steps % control.second == 0:
            self._set_levels()
            if event := retraining.trigger(pulse, control.pfa):
                self.note(**event)
        self.steps += 1
        return scores

    def obey(self, command: Command) -> str:
        """Carry out a command from the next window on. Returns what was done, which is logged."""
        match command:
            case Retrain():
                if not self._retraining.enabled:
                    raise InputError("retraining is off in this run")
                self._retraining.want("operator", "the operator asked")
                done = "retraining starts as soon as there is enough clutter"
            case RollBack():
                if not (event := self._retraining.roll_back(self.pulse + self.settings.hop_pulses)):
                    raise InputError("there is no earlier model to roll back to")
                self._note_model(event)
                done = f"rolled back to model {self.model.id}"
            case SetPfa(pfa):
                self.set_orders(replace(self.orders, pfa=pfa))
                done = f"Pfa set to {pfa:g}"
            case SetMasks(mask_m, mask_cells):
                self.set_orders(replace(self.orders, masks=(mask_m, mask_cells)))
                done = f"{self.masked.sum()} cells masked"
            case SetZones(zone_m, zone_cells):
                self.set_orders(replace(self.orders, zones=(zone_m, zone_cells)))
                done = f"guard zones: {len(self._zones)}"
            case Acknowledge(alarms):
                done = self.guard.acknowledge(alarms)
        if self._keeps_journal:
            self.results.journal.append(command_entry(self.steps, command))
        self.note("command", done, command=msgspec.to_builtins(command))
        return done

    def set_orders(self, orders: Orders) -> None:
        """Nothing changes if they are refused."""
        names = "mask_m", "mask_cells", "zone_m", "zone_cells"
        track = TrackSettings(**dict(zip(names, (*orders.masks, *orders.zones), strict=True)))  # pyright: ignore
        self.masked, self._zones = track.masked(self.stream), track.zones(self.stream).tolist()
        self._masks = spans_in_cells(*orders.masks, self.stream, "mask").tolist()
        self.tracker.end_masked(self.masked)
        self.orders, self.control.pfa = orders, orders.pfa
        self._set_levels()

    def finish(self) -> None:
        self.results.tracks += self.tracker.end_all()
        if event := self._retraining.abandon("the stream ended before the swap"):
            self.note(**event)

    def note(self, event: str, reason: str, pulse: int | None = None, **details: Any) -> None:
        pulse = self.pulse if pulse is None else pulse
        when = {"pulse": pulse, "time_s": self.stream.time_s(pulse)}
        self.results.events.append(when | {"event": event, "reason": reason} | details)

    def take_results(self) -> Results:
        results, self.results = self.results, Results()
        return results

    def status(self) -> Record:
        pfa = self.control.pfa
        return {
            "time_s": self.stream.time_s(self.pulse),
            "windows_tested": self.windows_tested,
            "detections": self.detections,
            "tracks_confirmed": self.tracker.confirmed,
            "model": self.model.id,
            "model_origin": self.model.origin,
            "model_age_s": round(self.model_age_s, 3),
            "difficulty": self._retraining.difficulty,
            "pfa": pfa,
            "pfa_interval": list(self._tail.interval(pfa)),
            "threshold": round(self.threshold, 4),
            "threshold_windows": round(self._tail.windows),
            "provisional": self.provisional,
            "masked_cells": int(self.masked.sum()),
            "masks": self._masks,
            "zones": self._zones,
            "alarms": self.guard.alarms,
            "faults": dict(self._signal.faults),
            "window": self.settings.features.window,
            "hop": self.settings.hop_pulses,
            **self.control.status(),
        }

    @property
    def _tail(self) -> Tail:
        return self.model.tail if self.settings.frozen else self.control.tail

    def _set_levels(self) -> None:
        lift = 0.0 if self.settings.frozen else self.control.lift
        self.threshold = float(np.float32(self._tail.threshold(self.control.pfa) + lift))
        self._confirmation_level = self.control.confirmation_level(self._false_track_share)

    def _note_model(self, event: Record) -> None:
        if event["event"] == "model_swapped":
            self.earlier_age_s = 0.0
            self.control.change_model(*self._retraining.current)
            self._set_levels()
            self.results.models.append(self.model)
            event["pulse"] = self._retraining.since
        self.note(**event)

    def _report(self, alarms: NDArray[np.bool_], scores: NDArray, features: Features) -> None:
        cells = np.flatnonzero(alarms).tolist()
        self.detections += len(cells)
        self.results.detections += [
            {
                "pulse": self.pulse,
                "time_s": self.stream.time_s(self.pulse),
                "cell": cell,
                "range_m": self.stream.range_m(cell),
                "doppler_hz": round(float(features.doppler_hz[cell]), 1),
                "score": float(scores[cell]),
                "threshold": self.threshold,
                "model": self.model.id,
                "provisional": self.provisional,
            }
            for cell in cells
        ]


def warm_up() -> None:
    """Load or compile the kernels now, and not in the middle of a stream."""
    settings, cells = Settings(), 64
    detector = Detector(settings, Stream(cells, 1000.0), general_model(settings, 1000.0))
    values = np.zeros((cells, len(settings.features.names)), np.float32)
    features = Features(values, np.ones((cells, 3), np.float32))
    checks = SignalChecks(np.zeros(cells, np.uint8), np.zeros((8, PROBE_COLUMNS), np.float32))
    for step in range(48):
        detector.step(step * settings.hop_pulses, features, None, checks)
