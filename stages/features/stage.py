"""A feature worker: one shard's pulses in, its windows' features out."""

from typing import Any

import msgspec
import numpy as np

from ...pipeline.wire import Message
from ..assembly.task import RadarStage, Task
from ..records.stream import Block, Stream
from .devices import choose_device, device_for, warm_up
from .extractor import Device
from .layout import Shard
from .worker import FeatureWorker


class FeaturesStage(RadarStage):
    def __init__(self, name: str, task: Task, *connections: Any) -> None:
        super().__init__(name, task, *connections)
        self.announce_compiling()
        self._detect = self.outbox("detect")
        self._worker: FeatureWorker | None = None
        self._imaged: slice | None = None
        self._origin: int | None = None
        warm_up(task.settings.features)
        self._device: Device = choose_device(
            task.settings.run.device, task.settings.features, self.say
        )

    def health(self) -> dict[str, Any]:
        return {"device": self._device}

    def on_hello(self, message: Message) -> None:
        message.body["worker"] = self.name
        self._detect.send(message)

    on_end = on_news = on_hello

    def on_pulses(self, message: Message) -> None:
        body, samples = message.body, message.arrays["samples"]
        # A worker that was restarted must cut the same windows as the others.
        origin = body["tally"]["first"] if self.task.source.live else None
        if self._worker is None or origin != self._origin:
            stream, shard = msgspec.convert(body["header"], Stream), Shard(*body["shard"])
            self._device = device_for(self.task.settings.run.device, self._device, samples.shape[1])
            settings = self.task.settings
            self._worker = FeatureWorker(
                settings,
                stream,
                self._device,
                shard,
                origin,
                patches=settings.retraining,
                range_profiles=settings.classify.enabled,
            )
            self._origin = origin
            if self.task.settings.classify.forms_images(stream):
                self._imaged = slice(shard.first - shard.low, shard.stop - shard.low)
        windows = list(self._worker.push(Block(message.pulse, samples)))
        arrays: dict[str, Any] = {
            f"patch{each.pulse}": each.patch for each in windows if each.patch is not None
        }
        if self._imaged:
            arrays["samples"] = samples[:, self._imaged]
        if windows:
            arrays["values"] = np.stack([each.features.values for each in windows])
            arrays["echo"] = np.stack([each.features.echo for each in windows])
            arrays["flags"] = np.stack([each.checks.flags for each in windows])
            arrays["probes"] = np.stack([each.checks.probes for each in windows])
            if self.task.settings.classify.enabled:
                arrays["range_profile"] = np.stack(self._worker.range_profiles)
        body |= {"length": len(samples), "windows": [each.pulse for each in windows]}
        body["worker"] = self.name
        self._detect.send(Message("features", message.pulse, body, arrays))
        self.pulses += len(samples)
        if windows:
            self.note_delay(body["received_s"])
