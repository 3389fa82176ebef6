"""Scoring, calibration, tracking and retraining decisions, one window at a time in pulse order."""

import math
from collections.abc import Sequence

import msgspec
import numpy as np

from ...pipeline.errors import InputError
from ..ais.feed import AisFeed
from ..features.extractor import Features
from ..features.layout import guard_cells
from ..features.signal_checks import SignalChecks
from ..model.model import Model, encode_model
from ..model.retraining import OutcomeBody, Retrainer
from ..records import commands, events
from ..records.commands import Command
from ..records.events import AnyEvent
from ..records.status import Status
from ..records.stream import FrontEndNote, Samples, Stream
from ..records.window import Window
from ..track.tracker import SavedTracks
from .channel_faults import ChannelFaults
from .findings import Findings, detections_of
from .geometry import TURNING, TURNING_MOVES, geometry_event
from .lookout import Lookout
from .orders import Orders, StandingOrders
from .place import Place
from .pulse_accounting import PulseAccount
from .recovery.checkpoint import CarriedOver, Checkpoint, Progress
from .recovery.journal import Entry
from .retraining.learner import Learner
from .retraining.policy import RetrainState
from .settings import DetectorSettings
from .signal_faults import MENDED_FAULTS, SignalFaults
from .threshold.clutter_record import Floats, Mask


class Detector:
    """What it finds gathers in `findings` until `take_findings`.

    For the latest window, `features` were scored, `cell_thresholds` applied, and `swath_threshold`
    is the one level that would have given the same rate.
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
        self._place = Place(settings, stream, model, settings.pfa)
        self._place.tracker.give_head_start()
        retrainer = retrainer if settings.retraining else None
        self._learner = Learner(settings, stream, model, retrainer, self._note_learning)
        self._retraining = self._learner.policy
        window, hop = settings.features.window, settings.hop_pulses
        self._signal = SignalFaults(stream.cells, window, hop, stream.prf_hz)
        self._channel_faults = ChannelFaults(stream.channels) if stream.channels else None
        self.features: Features | None = None
        self._lookout = Lookout(settings, ais_feed, keeps_journal)
        self._keeps_journal = keeps_journal
        self.findings = Findings(models=[model])
        self.pulse = 0
        self.steps = 0
        self.moves = 0
        self._moves_since_window = 0
        self._windows_tested = 0
        self._detections = 0
        self.swath_threshold = self._place.sector.threshold
        self.cell_thresholds = np.full(stream.cells, self.swath_threshold, np.float32)
        if keeps_journal:
            self._journal(Entry(0, model=encode_model(model).decode()))

    @property
    def model(self) -> Model:
        return self._learner.model

    @property
    def clutter_cells(self) -> Mask:
        return self._place.sector.control.clutter_cells & ~self.orders.masked

    def step(
        self,
        window: Window,
        features: Features,
        patch: Samples | None = None,
        checks: SignalChecks | None = None,
    ) -> Floats:
        """Take a window; return its scores, -inf where a cell is dead.

        `patch` holds the raw samples of the cells that `patch_cells` names, if there are any.
        """
        self.findings.events += self._signal.too_fast_until(window.pulse, self.stream)
        self.pulse = pulse = window.pulse
        self._moves_since_window = 0
        self._turn_to(window)
        place, sector, retraining = self._place, self._place.sector, self._retraining
        if outcome := retraining.outcome(pulse):
            self._journal(Entry(self.steps, outcome=OutcomeBody.of(outcome)))
            self._note_learning(retraining.apply(outcome, pulse))
        if self._channel_faults:
            self._report_faults(self._channel_faults.observe(features))
        features = self.features = self.model.leading(features, window.pulses / self.stream.prf_hz)
        scores = np.where(features.live, self.model.score(features.values), np.float32(-np.inf))
        untested = self.orders.masked | self._signal.shadowed(window)
        decision = sector.decide(features, scores, features.live & ~untested)
        if checks is not None and self._is_flooded(checks, features.live, decision.alarms):
            decision = decision.only_strong()
        self.swath_threshold, self.cell_thresholds = sector.threshold, decision.thresholds
        self._windows_tested += int(np.count_nonzero(decision.usable))
        found = detections_of(decision, pulse, self.stream, self.model, sector.provisional)
        self.findings.detections += found
        self._detections += len(found)

        step = place.steps
        stepped = place.step(window, decision)
        self._lookout.step(
            pulse, self.stream, stepped.reports, place.tracker.tracks, self.orders, self.findings
        )
        if patch is not None and not self._signal.untypical:
            self._learner.keep(step, window, patch, place)
        self._learner.learn(step, window, stepped, place)
        self.steps += 1
        return decision.scores

    def follow(self, stream: Stream, pulse: int) -> None:
        """Take the header of the block that starts at `pulse`, before its windows.

        The antenna's turns are followed window by window.
        """
        before = self.stream
        if stream.turned(before.bearing_deg) == before and not before.moves_to(stream):
            return
        if not before.moves_to(stream):
            self.stream = self._place.tracker.stream = stream.turned(before.bearing_deg)
            if stream.start_time != before.start_time:
                reason = f"the source now puts this pulse at {stream.utc(pulse)}"
                self.note(events.ClockChanged(reason=reason), pulse)
            return
        self.stream = stream
        self.end_tracks()
        self.pulse = pulse
        self.moves += 1
        self._moves_since_window += 1
        if self._moves_since_window < TURNING_MOVES:
            self.note(geometry_event(before, stream))
        else:
            self._report_faults({"antenna_turning": TURNING})
        self._learner.move_to(stream, pulse)
        earlier = self._place
        self._place = Place(self.settings, stream, self.model, self.orders.here.pfa)
        self._place.follow_on(earlier)
        if earlier.antenna.scanning:
            self.orders.scan_to(stream.bearing_deg)
        self.orders.move_to(stream)

    def hear(self, notes: list[FrontEndNote], too_fast: Sequence[int] = ()) -> None:
        """Take ingest's notes on a block, before its windows. See `Pulses`."""
        self._signal.hear(notes, too_fast)

    def prepare_for(self, model: Model) -> None:
        """Do ahead the slow parts of a swap to `model`. No result depends on it."""
        encode_model(model)  # it keeps its text, which also gives its id
        self._place.sector.control.record.prepare(model.score)

    def end_block(self) -> None:
        self.findings.events += self._signal.too_fast_until(math.inf, self.stream)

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
                self._note_learning(event)
                done = f"rolled back to model {self.model.id}"
            case commands.Acknowledge(alarms):
                done = self._lookout.guard.acknowledge(alarms)
            case _:
                masked = self.orders.masked
                done = self.orders.obey(command)
                self._apply_orders()
                if (self.orders.masked & ~masked).any():
                    guard = guard_cells(self.settings.features, self.stream.cell_spacing_m)
                    done += self.orders.hint(self._place.tracker.tracks, guard)
        self._journal(Entry(self.steps, self.moves, command=command))
        self.note(events.CommandDone(reason=done, command=command))
        return done

    def end_tracks(self) -> None:
        self.findings.tracks += self._lookout.label(self._place.tracker.end_all())

    def finish(self) -> None:
        self.end_block()
        self.end_tracks()
        self._lookout.finish()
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
            tracks_confirmed=self._place.tracker.confirmed,
            model=self.model.id,
            model_origin=self.model.origin,
            model_age_s=round(self._retraining.model_age_s(self.pulse), 3),
            difficulty=self._retraining.difficulty,
            faults=self._signal.faults | self._learner.faults | self.orders.warnings,
        )
        self.orders.add_to(status)
        self._lookout.add_to(status)
        return self._place.add_to(status)

    def save(self, basis: str, account: PulseAccount) -> Checkpoint:
        place = self._place
        tracks, scanning = place.tracker.save(), place.antenna.scanning
        return Checkpoint(
            heard=account.tally.heard if account.tally else 0.0,
            stream=self.stream,
            basis=basis,
            model=self.model.id,
            model_age_s=self._retraining.model_age_s(self.pulse),
            calibration=None if scanning else place.sector.control.calibration.save(),
            window=self._learner.length.pulses,
            scanning=scanning,
            sectors=place.compass.save() if scanning else [],
            configured=Orders.configured(self.settings),
            orders=self.orders.here,
            elsewhere=self.orders.elsewhere,
            guard=self._lookout.guard,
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
        self._lookout.guard = saved.guard
        self._learner.length.pulses = saved.window or self.settings.features.window
        self._retraining.restore(saved.model_age_s)
        tracks = SavedTracks(saved.next_track, progress.confirmed, progress.pulse, progress.tracks)
        self._place.restore(tracks, saved)
        self.orders = StandingOrders(saved.orders, self.stream, saved.elsewhere)
        self._apply_orders()

    def _journal(self, entry: Entry) -> None:
        if self._keeps_journal:
            self.findings.journal.append(msgspec.json.encode(entry))

    def _apply_orders(self) -> None:
        self._place.tracker.end_masked(self.orders.masked_at)
        self._place.compass.set_pfa(self.orders.here.pfa)

    def _turn_to(self, window: Window) -> None:
        place, before = self._place, self.stream
        self.stream = place.tracker.stream = stream = before.turned(window.bearing_deg)
        self._learner.fit_to(window)
        if place.turn_to(window):
            self.note(geometry_event(before, stream))
            self._retraining.want("geometry", "the radar looks at other water")
            self.orders.aim_at(stream)
        elif place.antenna.scanning:
            self.orders.scan_to(window.bearing_deg)
        self.orders.point(window.bearing_deg, stream.time_s(window.pulse))
        self._signal.revisit_s = place.antenna.revisit_s

    def _report_faults(self, faults: dict[str, str]) -> None:
        for fault, reason in faults.items():
            for event in self._signal.report(self.stream.time_s(self.pulse), fault, reason):
                self.note(event)

    def _is_flooded(self, checks: SignalChecks, live: Mask, alarms: Mask) -> bool:
        """Note the signal's faults. Returns whether they, and not targets, raised these alarms."""
        masked, control = self.orders.masked, self._place.sector.control
        checks = checks._replace(flags=np.where(masked, np.uint8(0), checks.flags))
        time_s = self.stream.time_s(self.pulse)
        for event in self._signal.observe(time_s, checks, live | masked, control.screen.steady):
            self.note(event)
            if isinstance(event, events.SignalFault) and event.fault in MENDED_FAULTS:
                self._place.receiver_mended()
        return self._signal.floods(alarms, self._place.tracker.occupied, control.pfa)

    def _note_learning(self, event: AnyEvent | None) -> None:
        if not isinstance(event, events.ModelSwapped):
            self.note(event)
            return
        self._place.compass.change_model(*self._retraining.current)
        self.findings.models.append(self.model)
        self.note(event, self._retraining.since)
