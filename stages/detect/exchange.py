"""Retraining jobs and verdicts as messages."""

import msgspec

from ...pipeline.wire import Message
from ..model.examples import Patch
from ..model.model import decode_model, encode_model
from ..records.stream import Stream
from .clutter_sample import Job, Verdict


def job_message(job: Job) -> Message:
    body = {"header": job.stream.as_dict(), "pfa": job.pfa, "model": encode_model(job.model)}
    arrays = {f"samples{index}": patch.samples for index, patch in enumerate(job.patches)}
    masks = {f"clutter{index}": patch.clutter for index, patch in enumerate(job.patches)}
    return Message("job", job.pulse, body, arrays | masks)


def job_of(message: Message) -> Job:
    body, arrays = message.body, message.arrays
    patches = [Patch(arrays[f"samples{i}"], arrays[f"clutter{i}"]) for i in range(len(arrays) // 2)]
    stream = msgspec.convert(body["header"], Stream)
    return Job(message.pulse, stream, body["pfa"], decode_model(body["model"]), patches)


def verdict_message(verdict: Verdict) -> Message:
    body = verdict._asdict() | {"model": verdict.model and encode_model(verdict.model)}
    return Message("verdict", verdict.pulse, body)


def verdict_of(message: Message) -> Verdict:
    verdict = Verdict(**message.body)
    return verdict._replace(model=message.body["model"] and decode_model(message.body["model"]))
