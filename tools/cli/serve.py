"""Serving a recording or a scenario as a live feed."""

from collections.abc import Callable

from ...pipeline.keys import Keys
from ...stages.ingest.live.feed import paced_block_pulses, send_feed
from ...stages.ingest.recording import Recording
from ...stages.records.stream import Block
from ..notices import progress, say, warn


def serve(
    recording: Recording,
    endpoint: str,
    speed: float | None,
    keys: Keys | None,
    block: int = 0,
    beside: Callable[[Block], object] = lambda block: None,
) -> None:
    """`beside` is called just before each block goes."""
    size = block or (paced_block_pulses(recording.stream.prf_hz, speed) if speed else 0)
    say(f"The feed starts when a receiver connects: seastare run {endpoint} --out DIR")
    with progress("sending", recording.pulses) as advance:

        def sending(sent: Block) -> None:
            beside(sent)
            advance(len(sent.samples))

        dropped = send_feed(recording, size, endpoint, speed, sending, keys)
    if dropped:
        warn(f"{dropped:,} pulses were dropped because the receiver did not take them.")
