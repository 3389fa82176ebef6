"""The model in use, and all that leads to another: a new sea, radar or length of window."""

import math
from collections.abc import Callable

from msgspec.structs import replace

from ...features.patches import patch_cells
from ...model.coverage import same_seconds
from ...model.model import Model
from ...model.pretrained import general_model_for, has_bundled_model
from ...model.retraining import Retrainer
from ...records.events import AnyEvent, SeaChanged
from ...records.stream import Samples, Stream
from ...records.window import Window
from ..place import Place, Stepped
from ..settings import DetectorSettings
from .policy import RetrainPolicy, RetrainState
from .usual_length import UsualLength

# In a scan, the sectors that find a change of sea within this time of the first find the same one.
ONE_CHANGE_S = 120.0


class Learner:
    """It tells `note` of each event. `faults` are what is wrong with the model, by name."""

    def __init__(
        self,
        settings: DetectorSettings,
        stream: Stream,
        model: Model,
        retrainer: Retrainer | None,
        note: Callable[[AnyEvent | None], object],
    ) -> None:
        self._settings, self._stream, self._note = settings, stream, note
        self.policy = RetrainPolicy(settings, stream, model, retrainer)
        self.length = UsualLength(settings.features.window)
        self._changed_s = -math.inf
        self.faults: dict[str, str] = {}

    @property
    def model(self) -> Model:
        return self.policy.current.model

    def move_to(self, stream: Stream, pulse: int) -> None:
        """The features follow the carrier, so a model for another gives way to the bundled one."""
        self._stream = stream
        self._note(self.policy.abandon("the geometry changed while it was being trained"))
        self.policy.move_to(stream)
        settings = self._for_length(self.length.pulses)
        if not has_bundled_model(settings, stream):
            settings = self._settings
        if all(self.model.mismatches(each.features, stream) for each in (settings, self._settings)):
            self._start_again(settings, pulse)

    def fit_to(self, window: Window) -> None:
        """When most windows have come to have another length, so does the model if it can."""
        if not self.length.add(window.pulses):
            return
        self._note(self.policy.abandon("the windows' length changed while it was being trained"))
        self.policy.fit_length(window.pulses)
        settings, self.faults = self._for_length(window.pulses), {}
        if not (mismatches := self.model.mismatches(settings.features, self._stream)):
            return
        if not settings.model and has_bundled_model(settings, self._stream):
            self._start_again(settings, window.pulse)
        elif settings.frozen:
            self.faults["model_mismatch"] = (
                f"the dwells shorten the windows, so that {mismatches[0]},"
                " and its frozen threshold may be wrong. Leave out --frozen"
            )

    def keep(self, step: int, window: Window, patch: Samples, place: Place) -> None:
        """Offer a patch of raw samples, which waits until it proves to be clutter."""
        settings, usual = self._settings, self.length.pulses
        is_fit = window.pulses >= usual and same_seconds(window.pulses, usual)
        if is_fit and self.policy.state is not RetrainState.OFF:
            longest, hop = settings.features.window, settings.hop_pulses
            cells = patch_cells(window.pulse, longest, hop, self._stream.cells)
            self.policy.sample.offer(step, cells, patch[:usual], place.sector.aim)

    def learn(self, step: int, window: Window, stepped: Stepped, place: Place) -> None:
        """Call after each of the place's steps."""
        if stepped.admitted:
            self.policy.sample.admit(stepped.admitted, place.sector.aim)
        time_s = self._stream.time_s(window.pulse)
        is_known = place.antenna.scanning and time_s - self._changed_s < ONE_CHANGE_S
        if (change := stepped.change) and not is_known:
            self._changed_s = time_s
            where = f"on bearing {window.bearing_deg:.0f}, " if place.antenna.scanning else ""
            self._note(SeaChanged(reason=where + change.reason, trigger=change.trigger))
            self._note(self.policy.abandon("the sea changed while it was being trained"))
            self.policy.sample.forget_before(change.since)
            self.policy.want(change.trigger, where + change.reason)
        if step % place.timing.second == 0:
            self._note(self.policy.trigger(window.pulse, place.sector.control.pfa))

    def _for_length(self, pulses: int) -> DetectorSettings:
        return replace(self._settings, features=replace(self._settings.features, window=pulses))

    def _start_again(self, settings: DetectorSettings, pulse: int) -> None:
        stream = self._stream
        reason = "; ".join(self.model.mismatches(settings.features, stream))
        model = general_model_for(settings, stream)
        self._note(self.policy.start_again(model, pulse, reason))
