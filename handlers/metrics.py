"""Prometheus metrics: the counters of all this replica's processes, and the backlog as the database has it."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from flask import Blueprint, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, REGISTRY, CollectorRegistry, generate_latest, values
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from bot.basics.errors import UnavailableError
from bot.store.database import Store
from bot.worker.periodic import SWEEP_TIMER

_SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"


def share_metrics(folder: Path) -> None:
    """Count in files in `folder` from now on, so that any forked process can report for all."""
    os.environ[_SHARED_FOLDER] = str(folder)
    # The library makes this choice on import. Every metric here has labels, so none has a value yet.
    values.ValueClass = values.get_value_class()  # type: ignore[no-untyped-call]


def metrics_routes(store: Store) -> Blueprint:
    routes = Blueprint("metrics", __name__)

    @routes.get("/metrics")
    def metrics() -> Response:
        registry = CollectorRegistry()
        registry.register(_StoreGauges(store))
        if _SHARED_FOLDER in os.environ:
            MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        else:
            registry.register(REGISTRY)
        return Response(generate_latest(registry), content_type=CONTENT_TYPE_PLAIN_0_0_4)

    return routes


class _StoreGauges(Collector):
    def __init__(self, store: Store) -> None:
        self._store = store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        gauges, is_up = [], False
        with suppress(UnavailableError):
            gauges = list(self._read())
            self._store.ping_writing()
            is_up = True
        yield GaugeMetricFamily("stopbox_database_up", "Whether the database can be read and written.", is_up)
        yield from gauges

    def _read(self) -> Iterator[GaugeMetricFamily]:
        backlog = self._store.jobs.backlog()
        yield GaugeMetricFamily("stopbox_jobs_due", "Jobs that wait for a worker.", backlog.due)
        yield GaugeMetricFamily("stopbox_jobs_running", "Jobs that a worker holds.", backlog.running)
        yield GaugeMetricFamily("stopbox_jobs_failing", "Jobs that have failed twice or more.", backlog.failing)
        yield GaugeMetricFamily("stopbox_oldest_due_job_seconds", "The longest wait.", backlog.oldest_due_seconds)
        if (age := self._store.timers.age(SWEEP_TIMER)) is not None:
            yield GaugeMetricFamily("stopbox_last_sweep_seconds", "Time since the last sweep.", age)
