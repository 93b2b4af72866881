"""Prometheus metrics."""

from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from linelens.workers.pool import Workers

_BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.2, 0.5, 1, 2.5, 10, 60)


class Metrics:
    def __init__(self, workers: Workers) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        registry.register(_OfWorkers(workers))
        self.requests = Counter("linelens_requests", "Requests answered.", ("route", "status"), registry=registry)
        self.verdicts = Counter("linelens_verdicts", "Verdicts given.", ("recipe", "verdict"), registry=registry)
        self.stages = Histogram(
            "linelens_stage_seconds", "Time by stage.", ("task", "stage"), registry=registry, buckets=_BUCKETS
        )
        self._stage = cache(self.stages.labels)
        self.queue = Gauge("linelens_queue_frames", "Frames waiting or being analysed.", registry=registry)
        self.undelivered = Gauge(
            "linelens_undelivered_results", "Results not yet delivered.", ("target",), registry=registry
        )
        self.set_aside = Gauge(
            "linelens_set_aside_results", "Results that a target refused.", ("target",), registry=registry
        )
        self.ready = Gauge("linelens_ready", "1 while /readyz answers 200.", registry=registry)
        self.broken_recipes = Gauge(
            "linelens_broken_recipes", "Recipes whose last edit was refused.", registry=registry
        )

    def observe(self, reply: Mapping[str, Any]) -> None:
        for stage, milliseconds in reply.get("timings_ms", {}).items():
            self._stage(reply.get("task", "recipe"), stage).observe(milliseconds / 1000)
        if "verdict" in reply:
            self.verdicts.labels(reply["recipe"]["name"], reply["verdict"]).inc()


class _OfWorkers(Collector):
    def __init__(self, workers: Workers) -> None:
        self._workers = workers

    def collect(self) -> Iterator[Metric]:
        workers, gpu = self._workers, self._workers.gpu
        yield GaugeMetricFamily("linelens_workers", "Worker processes that are running.", workers.running)
        replaced = CounterMetricFamily("linelens_workers_replaced", "Worker processes replaced.", labels=("cause",))
        for cause in ("crash", "overrun"):
            replaced.add_metric((cause,), workers.replacements[cause])
        yield replaced
        device = GaugeMetricFamily("linelens_device", "1 while the device that runs models works.", labels=("device",))
        device.add_metric((workers.device.name,), not (gpu and gpu.fault))
        yield device
        if gpu:
            yield CounterMetricFamily("linelens_gpu_runs", "Batches run on the GPU.", gpu.activity.runs)
            yield CounterMetricFamily("linelens_gpu_pictures", "Tiles and crops in those.", gpu.activity.pictures)
            yield CounterMetricFamily("linelens_gpu_restarts", "Starts of a new GPU process.", gpu.replacements)
