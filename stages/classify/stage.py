"""Classify as a stage: each confirmed track's profiles and chips in, its class so far out."""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import msgspec
import zmq

from ...pipeline.errors import InputError, describe
from ...pipeline.stage import Stage, StageLoad, Wiring
from ...pipeline.wire import MalformedError, Message
from ..records.messages import Inspect, Looks, LooksEnd, PartEnd, Results
from ..records.published import TrackChip, detail_message
from ..records.status import Health
from ..records.stream import Stream
from .camera import Camera, Chip
from .chip_tracks import ChipClassifier, unusable_for_chips
from .filing import Filing
from .fused.evidence import Opinion
from .fused.tracks import FusedClassifier
from .hrrp.model import load_classifier
from .profile_tracks import ProfileClassifier, unusable_for_profiles
from .settings import ClassifySettings
from .ship.model import load_ship_model


class _Classifiers(NamedTuple):
    """Those for one place. `header` is the latest."""

    header: Stream
    profiles: ProfileClassifier
    chips: ChipClassifier
    fused: FusedClassifier


class ClassifyStage(Stage):
    def __init__(self, wiring: Wiring, settings: ClassifySettings) -> None:
        super().__init__(wiring)
        self._settings = settings
        self._publish = self.outbox("publish", 64)
        self._hrrp = load_classifier(settings.hrrp_model) if settings.hrrp_model else None
        self._ship = load_ship_model(settings.ship_model) if settings.ship_model else None
        self._classifiers: _Classifiers | None = None
        self._camera = Camera(self._ship and self._ship.card.origin.kind)
        self._saves_looks = bool(settings.save_looks)
        self._filing = Filing(None)
        self._first_pulse = 0
        self._pulse = 0
        self._formed = 0
        self.handle(Looks, self._on_looks)
        self.handle(Inspect, self._on_inspect)
        self.handle(LooksEnd, self._on_end)
        if settings.chips:
            self._from_camera = self.links.bind(zmq.PULL, settings.chips)
            self.watch(self._from_camera.socket, self._read_chip)

    @property
    def counts(self) -> dict[str, int]:
        if self._settings.chips:
            return {f"chips_{fate}": count for fate, count in self._camera.counts.items()}
        return {"chips_formed": self._formed} if self._settings.wants_images else {}

    def health(self, load: StageLoad) -> Health:
        return msgspec.structs.replace(Health.of(load), **self.counts)

    def _on_looks(self, looks: Looks, message: Message) -> None:
        if self._classifiers is None:
            self._first_pulse = message.pulse
        if self._classifiers is None or self._classifiers.header.moves_to(looks.header):
            self._classifiers = self._start(looks.header, message.stream)
        self._classifiers = self._classifiers._replace(header=looks.header)
        _, profiles, chips, fused = self._classifiers
        self._pulse = message.pulse
        self.pulses = message.pulse - self._first_pulse
        fused.follow(looks.tracks)
        opinions: list[Opinion] = []
        with self._saving():
            opinions += profiles.take(looks.tracks, message.arrays.get("profiles"))
            self._filing.take(looks.tracks)
        formed = list(chips.follow(looks.tracks, message.arrays))
        self._formed += len(formed)
        opinions += self._opinions_of(formed)
        if self._settings.chips:
            cued = self._camera.cue(looks.header.time_s(message.pulse), looks.tracks)
            opinions += self._opinions_of(cued)
        self._send(opinions)

    def _on_inspect(self, inspect: Inspect, message: Message) -> None:
        if chip := self._classifiers and self._classifiers.chips.latest(inspect.track):
            body = TrackChip(inspect.track, chip.kind, chip.time_s)
            self._publish.offer(detail_message(body, 0, {"chip": chip.image}))

    def _on_end(self, end: LooksEnd, message: Message) -> None:
        self._finish_profiles()
        if self._settings.chips:
            self.unwatch(self._from_camera.socket)
        self._camera.finish()
        self._publish.send(Message.of(PartEnd("classify", self.counts)))

    def _start(self, header: Stream, run: str) -> _Classifiers:
        """A model that does not fit is refused at the start. Later, it only rests."""
        self._finish_profiles()
        settings, hrrp, ship = self._settings, self._hrrp, self._ship
        try:
            no_profiles = hrrp and unusable_for_profiles(hrrp.card, header)
            no_chips = ship and unusable_for_chips(ship.card, settings, header)
        except InputError as error:
            if self._classifiers is None:
                raise
            no_profiles = no_chips = f"Tracks are not classified in this geometry: {error}."
        for reason in filter(None, (no_profiles, no_chips)):
            self.say(reason)
        saved = Path(settings.save_looks or "") / f"run-{run[:8]}" if self._saves_looks else None
        self._filing = Filing(saved)
        return _Classifiers(
            header,
            ProfileClassifier(None if no_profiles else hrrp, header, saved),
            ChipClassifier(None if no_chips else ship, settings, header, saved),
            FusedClassifier(header),
        )

    def _finish_profiles(self) -> None:
        if self._classifiers:
            with self._saving():
                self._classifiers.profiles.finish()
                self._filing.histories.close_before(math.inf)

    @contextmanager
    def _saving(self) -> Iterator[None]:
        """On a full disk, a live run stops saving looks and goes on classifying."""
        try:
            yield
        except OSError as error:
            if not (self.live and self._classifiers):
                raise
            self._saves_looks = False
            self._filing.saved = None
            self._classifiers.profiles.saved = None
            self._classifiers.chips.saved = None
            self.warn(f"No more looks are saved: {describe(error)}.")

    def _read_chip(self) -> None:
        try:
            if (message := self._from_camera.receive()) is None:
                return
        except MalformedError:
            message = None
        self._send(self._opinions_of(self._camera.receive(message)))

    def _opinions_of(self, chips: Iterable[Chip]) -> list[Opinion]:
        taken: list[Opinion | None] = []
        with self._saving():
            taken += [self._classifiers.chips.take(chip) for chip in chips if self._classifiers]
        return [each for each in taken if each]

    def _send(self, opinions: list[Opinion]) -> None:
        if opinions and self._classifiers:
            classifications = self._classifiers.fused.take(opinions)
            results = Results(header=self._classifiers.header, classifications=classifications)
            self._publish.send(Message.of(results, self._pulse))
