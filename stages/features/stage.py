"""A feature worker as a stage: one shard's pulses in, its windows' features out."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict

from ...pipeline.links import DEPTH
from ...pipeline.stage import HEALTH_S, Stage, StageLoad, Wiring
from ...pipeline.wire import Arrays, Message
from ..numerics.jit import first_compile
from ..records.messages import End, FeatureBlock, Hello, News, Passed, Pulses
from ..records.status import Health
from ..records.stream import Block, Stream, first_channel
from .devices import Device, choose_device, warm_up
from .layout import Shard
from .windowing import WindowSettings
from .worker import FeatureWorker, InFlight
from .workload import device_worth_trying

# The features of so many blocks take about as long to compute as a retraining does.
BLOCKS_AHEAD = 80
# How soon a GPU is asked again for its results.
GPU_POLL_S = 0.001


@dataclass(frozen=True)
class FeaturesTask:
    """`forms_images` says whether a stream's pulses must go on to a classifier.

    A worker `runs_ahead` while the detector of a replay waits for a retraining.
    """

    windowing: WindowSettings
    device: str
    patches: bool
    range_profiles: bool
    forms_images: Callable[[Stream], bool]
    runs_ahead: bool


class _Unsent(NamedTuple):
    block: FeatureBlock
    pulse: int
    arrays: Arrays


class FeaturesStage(Stage):
    def __init__(self, wiring: Wiring, task: FeaturesTask) -> None:
        super().__init__(wiring)
        first_compile.tell(self.say, self.expect_long_work)
        self._task = task
        self._detect = self.outbox("detect", BLOCKS_AHEAD if task.runs_ahead else DEPTH)
        self._worker: FeatureWorker | None = None
        self._header: Stream | None = None
        self._in_flight: InFlight[_Unsent] = InFlight()
        for kind in (Hello, News, End):
            self.handle(kind, self._pass_on)
        self.handle(Pulses, self._on_pulses)
        warm_up(channels_too=self.live)
        self._device: Device = choose_device(task.device, task.windowing.features, self.say)

    def health(self, load: StageLoad) -> Health:
        health = Health.of(load)
        health.device = self._device
        return health

    def tick(self) -> float:
        self._send_finished()
        return GPU_POLL_S if self._in_flight else HEALTH_S

    def _pass_on(self, body: Passed, message: Message) -> None:
        self._send_finished(wait=True)
        body.worker = self.name
        self._detect.send(Message.of(body, message.pulse))

    def _on_pulses(self, body: Pulses, message: Message) -> None:
        samples, shard = message.arrays["samples"], Shard(*body.shard)
        worker = self._worker_for(body, shard)
        windows = worker.begin(Block(message.pulse, samples), body.windows)
        arrays: Arrays = {}
        if self._task.forms_images(body.header):
            own = slice(shard.first - shard.low, shard.stop - shard.low)
            arrays["samples"] = first_channel(samples)[:, own]
        if windows and self._task.range_profiles:
            arrays["range_profile"] = np.stack(worker.range_profiles)
        body.worker = self.name
        body.windows = [each.window for each in windows]
        block = FeatureBlock(**asdict(body), length=len(samples))
        self._in_flight.add(_Unsent(block, message.pulse, arrays), windows)
        self._send_finished()

    def _send_finished(self, *, wait: bool = False) -> None:
        for (block, pulse, arrays), windows in self._in_flight.finished(wait=wait):
            for each in windows:
                if each.patch is not None:
                    arrays[f"patch{each.pulse}"] = each.patch
            if windows:
                arrays["values"] = np.stack([each.features.values for each in windows])
                arrays["echo"] = np.stack([each.features.echo for each in windows])
                arrays["flags"] = np.stack([each.checks.flags for each in windows])
                arrays["probes"] = np.stack([each.checks.probes for each in windows])
                self.note_delay(block.received_s)
            self._detect.send(Message.of(block, pulse, arrays))
            self.pulses += block.length

    def _worker_for(self, body: Pulses, shard: Shard) -> FeatureWorker:
        """A new one for each place, since the features follow the geometry."""
        task, header = self._task, body.header
        moved = self._header is None or self._header.moves_to(header)
        if self._worker is None or moved:
            if device_worth_trying(task.device, 1, header.cells, None) == "cpu":
                self._device = "cpu"
            self._worker = FeatureWorker(
                task.windowing.for_stream(header),
                header,
                self._device,
                shard,
                patches=task.patches,
                range_profiles=task.range_profiles,
            )
            self._header = header
            if self.live:
                self._worker.prepare()
        return self._worker
