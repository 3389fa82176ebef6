"""Choosing and checking a run's AIS source, before any process starts."""

import math
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...pipeline.errors import InputError
from ...pipeline.ownership import same_file
from ..ais.feed import address_of
from ..ais.log import check_log, check_readable
from ..ais.settings import AisSettings
from ..ingest.formats import recording_run
from ..ingest.recording import Recording
from ..ingest.source import Source
from ..publish.files.recorder import ais_log_path
from .settings import Settings


def recorded_log(location: str) -> Path | None:
    """Where `--record` kept the AIS of the run at `location`, if that run had any."""
    with suppress(InputError):  # opening the recording says what is wrong
        run = recording_run(location) or {}
        if run.get("settings", {}).get("ais", {}).get("source"):
            return ais_log_path(location)
    return None


def with_recorded_ais(settings: Settings, source: Source) -> Settings:
    """A recorded run is replayed with the AIS that it heard, unless another source is given."""
    if settings.ais.source is not None and not source.as_run:
        return settings
    log = recorded_log(source.location)
    if log and (source.as_run or log.exists()):
        return replace(settings, ais=replace(settings.ais, source=str(log)))
    return settings


def check_ais(settings: AisSettings, source: Source, recording: Recording | None) -> None:
    """`recording` is None on a live feed, whose header is checked when it comes."""
    if not settings.source:
        return
    if settings.log:
        check_readable(settings.log)
    else:
        address_of(settings.source)
        if recording and not source.speed:
            raise InputError(
                f"AIS from {settings.source} cannot keep time with a replay that is not paced."
                ' Give --ais LOG, or --speed 1, or --ais "" for none'
            )
    if recording is None:
        return
    settings.check(recording.stream)
    own_log = recorded_log(source.location)
    if settings.log and not (own_log and same_file(own_log, Path(settings.log))):
        last_pulse = recording.origin + recording.pulses
        start = recording.stream.moment(recording.origin)
        stop = recording.header_at(last_pulse).moment(last_pulse)
        assert start is not None
        check_log(settings.log, start.timestamp(), stop.timestamp() if stop else math.inf)
