"""Serving a recording or a scenario as a live feed."""

from ...pipeline.keys import Keys
from ...stages.ingest.live.feed import paced_block_pulses, send_feed
from ...stages.ingest.recording import Recording
from ..notices import progress, say, warn


def serve(
    recording: Recording, endpoint: str, speed: float | None, keys: Keys | None, block: int = 0
) -> None:
    size = block or (paced_block_pulses(recording.stream.prf_hz, speed) if speed else 0)
    say(f"The feed starts when a receiver connects: seastare run {endpoint} --out DIR")
    with progress("sending", recording.pulses) as advance:
        dropped = send_feed(
            recording, size, endpoint, speed, lambda sent: advance(len(sent.samples)), keys
        )
    if dropped:
        warn(f"{dropped:,} pulses were dropped because the receiver did not take them.")
