"""A run's state as Prometheus metrics."""

import re
from collections.abc import Iterator

import msgspec
from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from ....pipeline.addresses import host_and_port
from ....pipeline.errors import InputError, describe
from ....pipeline.metrics import Delays
from ..picture import Picture

COUNTERS = {
    "pulses_in": "Pulse indices spanned, gaps included",
    "pulses_processed": "Pulses that the detector has seen",
    "pulses_dropped": "Pulses lost to gaps or overload",
    "pulses_rejected": "Pulses that did not fit the stream",
    "windows_tested": "Windows scored, over all cells",
    "detections": "Windows over the threshold",
    "tracks_confirmed": "Tracks confirmed",
}
GAUGES = {
    "pfa": "False-alarm rate that is set",
    "measured_pfa": "False-alarm rate of the last ten minutes of clutter",
    "threshold": "Score above which a window is reported",
    "model_age_s": "Stream time since the model came into use",
    "delay_s": "From a window's last pulse reaching ingest to its results being published",
}


class _RunCollector(Collector):
    def __init__(self, picture: Picture, delays: Delays) -> None:
        self._picture, self._delays = picture, delays

    def collect(self) -> Iterator[Metric]:
        status = msgspec.structs.asdict(self._picture.status) | {"delay_s": self._delays.latest_s}
        for name, meaning in COUNTERS.items():
            yield CounterMetricFamily(f"seastare_{name}", meaning, status[name])
        for name, meaning in GAUGES.items():
            full = "seastare_" + re.sub("_s$", "_seconds", name)
            yield GaugeMetricFamily(
                full, meaning, float("nan") if status[name] is None else status[name]
            )
        load = GaugeMetricFamily("seastare_stage_load", "Share of a core in use", labels=["stage"])
        restarts = CounterMetricFamily("seastare_stage_restarts", "Restarts", labels=["stage"])
        for name, health in self._picture.health.copy().items():
            load.add_metric([name], health.load)
            restarts.add_metric([name], health.restarts or 0)
        yield from (load, restarts)


def serve_metrics(address: str, picture: Picture, delays: Delays) -> None:
    registry, (host, port) = CollectorRegistry(), host_and_port(address)
    registry.register(_RunCollector(picture, delays))
    try:
        start_http_server(port, host, registry)
    except OSError as error:
        raise InputError(f"--metrics {address}: {describe(error)}") from None
