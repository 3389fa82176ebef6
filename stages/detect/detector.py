"""Scoring, calibration, tracking and retraining decisions, one window at a time in pulse order."""

import msgspec
import numpy as np

from ...pipeline.errors import InputError
from ..ais.feed import AisFeed
from ..ais.opening import identifier_for
from ..features.extractor import Features
from ..features.layout import guard_cells
from ..features.patches import patch_cells
from ..features.signal_checks import SignalChecks
from ..model.model import Model, encode_model
from ..model.pretrained import general_model
from ..model.retraining import OutcomeBody, Retrainer
from ..records import commands, events
from ..records.commands import Command
from ..records.events import AnyEvent
from ..records.results import TrackReport
from ..records.status import Status
from ..records.stream import FrontEndNote, Samples, Stream
from ..track.tracker import SavedTracks
from ..track.zones import Guard
from .beam import Beam
from .findings import Findings, detections_of
from .geometry import TURNING, TURNING_MOVES, geometry_event
from .orders import Orders, StandingOrders
from .pulse_accounting import PulseAccount
from .recovery.checkpoint import CarriedOver, Checkpoint, Progress
from .recovery.journal import Entry
from .retraining.policy import RetrainPolicy, RetrainState
from .settings import DetectorSettings
from .signal_faults import SignalFaults
from .threshold.change_detection import Change
from .threshold.clutter_record import Floats, Mask


class Detector:
    """What it finds gathers in `findings` until `take_findings`.

    For the latest window, `cell_thresholds` are those that applied, and `swath_threshold` is the
    one level that would have given the same rate.
    """

    def __init__(
        self,
        settings: DetectorSettings,
        stream: Stream,
        model: Model,
        retrainer: Retrainer | None = None,
        keeps_journal: bool = False,
        ais_feed: AisFeed | None = None,
    ) -> None:
        self.settings = settings = settings.for_stream(stream)
        self.stream = stream
        self.orders = StandingOrders(Orders.configured(settings), stream)
        self._beam = Beam(settings, stream, model, settings.pfa)
        retrainer = retrainer if settings.retraining else None
        self._retraining = RetrainPolicy(settings, stream, model, retrainer)
        window, hop = settings.features.window, settings.hop_pulses
        self._signal = SignalFaults(stream.cells, window, hop, stream.prf_hz)
        self._guard = Guard()
        self._ais = identifier_for(settings.ais, ais_feed)
        self._keeps_journal = keeps_journal
        self.findings = Findings(models=[model])
        self.pulse = 0
        self.steps = 0
        self.moves = 0
        self._moves_since_window = 0
        self._windows_tested = 0
        self._detections = 0
        self._warned: dict[str, str] = {}
        self.swath_threshold = self._beam.threshold
        self.cell_thresholds = np.full(stream.cells, self.swath_threshold, np.float32)
        if keeps_journal:
            self._journal(Entry(0, model=encode_model(model).decode()))

    @property
    def model(self) -> Model:
        return self._retraining.current.model

    @property
    def clutter_cells(self) -> Mask:
        return self._beam.control.clutter_cells & ~self.orders.masked

    def step(
        self,
        pulse: int,
        features: Features,
        patch: Samples | None = None,
        checks: SignalChecks | None = None,
    ) -> Floats:
        """Take the window that starts at `pulse`; return its scores, -inf where a cell is dead.

        `patch` holds the raw samples of the cells that `patch_cells` names, if there are any.
        """
        self.pulse = pulse
        self._moves_since_window = 0
        self.orders.point(self.stream.bearing_deg, self.stream.time_s(pulse))
        beam, retraining = self._beam, self._retraining
        if outcome := retraining.outcome(pulse):
            self._journal(Entry(self.steps, outcome=OutcomeBody.of(outcome)))
            self._note_model(retraining.apply(outcome, pulse))
        scores = np.where(features.live, self.model.score(features.values), np.float32(-np.inf))
        untested = self.orders.masked | self._signal.shadowed(pulse)
        decision = beam.decide(features, scores, features.live & ~untested)
        if checks is not None and self._is_flooded(checks, features.live, decision.alarms):
            decision = decision.only_strong()
        self.swath_threshold, self.cell_thresholds = beam.threshold, decision.thresholds
        self._windows_tested += int(np.count_nonzero(decision.usable))
        found = detections_of(decision, pulse, self.stream, self.model, beam.provisional)
        self.findings.detections += found
        self._detections += len(found)

        step = beam.steps
        reports, admitted, change = beam.step(pulse, decision)
        reports = self._identify(reports)
        self.findings.tracks += reports
        self._check_zones(reports)
        if patch is not None:
            self._keep_patch(step, patch)
        if admitted:
            retraining.sample.admit(admitted)
        if change:
            self._sea_changed(change)
        if step % beam.timing.second == 0:
            self.note(retraining.trigger(pulse, beam.control.pfa))
        self.steps += 1
        return decision.scores

    def follow(self, stream: Stream, pulse: int) -> None:
        """Take the header of the block that starts at `pulse`, before its windows."""
        if stream == self.stream:
            return
        before, self.stream = self.stream, stream
        if not before.moves_to(stream):
            self._beam.tracker.stream = stream
            reason = f"the source now puts this pulse at {stream.utc(pulse)}"
            self.note(events.ClockChanged(reason=reason), pulse)
            return
        self.end_tracks()
        self.pulse = pulse
        self.moves += 1
        self._moves_since_window += 1
        if self._moves_since_window < TURNING_MOVES:
            self.note(geometry_event(before, stream))
        else:
            for event in self._signal.report(stream.time_s(pulse), "antenna_turning", TURNING):
                self.note(event)
        self.note(self._retraining.abandon("the geometry changed while it was being trained"))
        self._retraining.move_to(stream)
        self._follow_carrier()
        earlier = self._beam
        self._beam = Beam(self.settings, stream, self.model, self.orders.here.pfa)
        self._beam.follow_on(earlier)
        self.orders.move_to(stream)

    def _follow_carrier(self) -> None:
        """The features follow the carrier, so a model for another gives way to the bundled one."""
        settings, stream = self.settings, self.stream
        if faults := self.model.mismatches(settings.features, stream):
            model = general_model(settings, stream.prf_hz, rf_ghz=stream.rf_ghz)
            self.note(self._retraining.start_again(model, self.pulse, "; ".join(faults)))
            self.findings.models.append(model)

    def hear(self, notes: list[FrontEndNote]) -> None:
        """Take the front end's notes on a block, before its windows."""
        self._signal.hear(notes)

    def obey(self, command: Command) -> str:
        """Carry out a command from the next window on. Returns what was done, which is logged."""
        match command:
            case commands.Retrain():
                if self._retraining.state is RetrainState.OFF:
                    raise InputError("retraining is off in this run")
                self._retraining.want("operator", "the operator asked")
                done = "retraining starts as soon as there is enough clutter"
            case commands.RollBack():
                if not (event := self._retraining.roll_back(self.pulse + self.settings.hop_pulses)):
                    raise InputError("there is no earlier model to roll back to")
                self._note_model(event)
                done = f"rolled back to model {self.model.id}"
            case commands.Acknowledge(alarms):
                done = self._guard.acknowledge(alarms)
            case _:
                masked = self.orders.masked
                done = self.orders.obey(command)
                self._apply_orders()
                if (self.orders.masked & ~masked).any():
                    guard = guard_cells(self.settings.features, self.stream.cell_spacing_m)
                    done += self.orders.hint(self._beam.tracker.tracks, guard)
        self._journal(Entry(self.steps, self.moves, command=command))
        self.note(events.CommandDone(reason=done, command=command))
        return done

    def end_tracks(self) -> None:
        ended = self._beam.tracker.end_all()
        self.findings.tracks += self._ais.label(ended) if self._ais else ended

    def finish(self) -> None:
        self.end_tracks()
        if self._ais:
            self._ais.finish()
        self.note(self._retraining.abandon("the stream ended before the swap"))

    def note(self, event: AnyEvent | None, pulse: int | None = None) -> None:
        """Log an event, by default at the latest window."""
        if event:
            pulse = self.pulse if pulse is None else pulse
            self.findings.events.append(event.at(pulse, self.stream))

    def take_findings(self) -> Findings:
        findings, self.findings = self.findings, Findings()
        return findings

    def status(self) -> Status:
        status = Status(
            header=self.stream,
            pulse=self.pulse,
            time_s=self.stream.time_s(self.pulse),
            utc=self.stream.utc(self.pulse),
            window=self.settings.features.window,
            hop=self.settings.hop_pulses,
            windows_tested=self._windows_tested,
            detections=self._detections,
            tracks_confirmed=self._beam.tracker.confirmed,
            model=self.model.id,
            model_origin=self.model.origin,
            model_age_s=round(self._retraining.model_age_s(self.pulse), 3),
            difficulty=self._retraining.difficulty,
            masked_cells=int(self.orders.masked.sum()),
            masks=self.orders.masks,
            zones=self.orders.zones,
            masks_outside=self.orders.masks_outside,
            zones_outside=self.orders.zones_outside,
            mask_areas=self.orders.here.mask_areas,
            zone_areas=self.orders.here.zone_areas,
            alarms=self._guard.alarms,
            faults=self._signal.faults | self.orders.warnings,
        )
        if self._ais:
            status.ais = self._ais.status()
            status.faults |= self._ais.faults
        return self._beam.add_to(status)

    def save(self, basis: str, account: PulseAccount) -> Checkpoint:
        tracks = self._beam.tracker.save()
        return Checkpoint(
            heard=account.tally.heard if account.tally else 0.0,
            stream=self.stream,
            basis=basis,
            model=self.model.id,
            model_age_s=self._retraining.model_age_s(self.pulse),
            calibration=self._beam.control.calibration.save(),
            configured=Orders.configured(self.settings),
            orders=self.orders.here,
            elsewhere=self.orders.elsewhere,
            guard=self._guard,
            next_track=tracks.next_id,
            progress=Progress(
                self.pulse, self._windows_tested, self._detections, tracks.confirmed, tracks.tracks
            ),
            account=account,
        )

    def restore(self, saved: CarriedOver) -> None:
        """Call before the first window."""
        self._journal(Entry(0, carried_over=saved))
        progress = saved.progress or Progress(self.pulse, 0, 0, 0, [])
        self.pulse = progress.pulse
        self._windows_tested = progress.windows_tested
        self._detections = progress.detections
        self._guard = saved.guard
        self._retraining.restore(saved.model_age_s)
        self._beam.tracker.restore(
            SavedTracks(saved.next_track, progress.confirmed, progress.pulse, progress.tracks)
        )
        if saved.calibration:
            self._beam.control.calibration.restore(saved.calibration, saved.fresh)
        self.orders = StandingOrders(saved.orders, self.stream, saved.elsewhere)
        self._apply_orders()

    def _journal(self, entry: Entry) -> None:
        if self._keeps_journal:
            self.findings.journal.append(msgspec.json.encode(entry))

    def _apply_orders(self) -> None:
        self._beam.tracker.end_masked(self.orders.masked)
        self._beam.set_pfa(self.orders.here.pfa)

    def _identify(self, reports: list[TrackReport]) -> list[TrackReport]:
        """The window's reports, with what AIS says of each."""
        if not self._ais:
            return reports
        news = self._ais.step(self.pulse, self.stream, reports)
        self.orders.has_ais = self._ais.is_hearing
        self.findings.vessels += news.vessels
        if self._keeps_journal:
            self.findings.ais_lines += [heard.as_line() for heard in news.heard]
        for event in news.events:
            self.note(event)
        return self._ais.label(reports)

    def _check_zones(self, reports: list[TrackReport]) -> None:
        orders, birds_too = self.orders, self.settings.track.alarm_on_birds
        tracks = [track for track in self._beam.tracker.tracks if birds_too or not track.bird]
        if orders.zones or self._guard.inside:
            for event in self._guard.check(tracks, orders.zones, self.stream, self.pulse):
                self.note(event)
        for report in (each for each in reports if birds_too or not each.bird):
            chart = orders.areas.chart
            for event in self._guard.check_areas(report, chart, orders.has_ais, self.stream):
                self.note(event)
        for name, warning in orders.warnings.items():
            if self._warned.get(name) != warning:
                self.note(events.OrdersSuspended(reason=warning))
        self._warned = orders.warnings

    def _is_flooded(self, checks: SignalChecks, live: Mask, alarms: Mask) -> bool:
        """Note the signal's faults. Returns whether they, and not targets, raised these alarms."""
        masked, beam = self.orders.masked, self._beam
        checks = checks._replace(flags=np.where(masked, np.uint8(0), checks.flags))
        time_s = self.stream.time_s(self.pulse)
        for event in self._signal.observe(
            time_s, checks, live | masked, beam.control.screen.steady
        ):
            self.note(event)
        return self._signal.floods(alarms, beam.tracker.occupied, beam.control.pfa)

    def _keep_patch(self, step: int, patch: Samples) -> None:
        if self._retraining.state is not RetrainState.OFF and not self._signal.untypical:
            window, hop = self.settings.features.window, self.settings.hop_pulses
            cells = patch_cells(self.pulse, window, hop, self.stream.cells)
            self._retraining.sample.offer(step, cells, patch)

    def _sea_changed(self, change: Change) -> None:
        self.note(events.SeaChanged(reason=change.reason, trigger=change.trigger))
        self.note(self._retraining.abandon("the sea changed while it was being trained"))
        self._retraining.sample.forget_before(change.since)
        self._retraining.want(change.trigger, change.reason)

    def _note_model(self, event: events.ModelSwapped | events.ModelRejected) -> None:
        if isinstance(event, events.ModelRejected):
            self.note(event)
            return
        self._beam.change_model(*self._retraining.current)
        self.findings.models.append(self.model)
        self.note(event, self._retraining.since)
