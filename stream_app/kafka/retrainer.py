"""Deciding when to retrain, running it in a subprocess, and putting a winner in force."""

import logging
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import closing
from datetime import datetime, timedelta
from itertools import pairwise

import msgspec

from stream_app.engine.model import Model
from stream_app.kafka import retraining_job
from stream_app.kafka.clients import TRANSIENT, Clients
from stream_app.kafka.following import Follower
from stream_app.kafka.history import history_end
from stream_app.kafka.metrics import Metrics
from stream_app.kafka.registry import Activation, Registry, Retraining, now, with_model
from stream_app.kafka.retraining_job import Answer, Request
from stream_app.records.durations import SECOND, parse_duration

_FIRST_MODEL_PAUSE = 15 * SECOND
_OUTCOMES_REREAD = 20_000  # a partition, so that a new leader knows the usual hit rate
_MICROSECOND = timedelta(microseconds=1)

logger = logging.getLogger("forewarn")


class _Result(msgspec.Struct, gc=False):
    result: str


class _Failed(Exception):
    pass


class Retrainer:
    """Acts only while `is_leader`. When retraining is due follows from the registry, so restarts do not reset it."""

    def __init__(self, clients: Clients, registry: Registry, metrics: Metrics, is_leader: Callable[[], bool]) -> None:
        self._clients, self._registry, self._metrics, self._is_leader = clients, registry, metrics, is_leader

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(0.5):
            try:
                if self._is_leader() and self._registry.current.settings.retraining.interval:
                    self._watch(stop)
            except TRANSIENT as error:
                logger.warning(f"Retraining must wait: {self._clients.explain(error)}")
                stop.wait(5)

    def _watch(self, stop: threading.Event) -> None:
        """Follow the outcomes under one activation until retraining is due, then retrain."""
        from stream_app.engine.drift import DriftWatch

        activation, drift, decode = self._registry.current, DriftWatch(), msgspec.json.Decoder(_Result).decode
        interval = activation.settings.retraining.interval or 0
        with closing(Follower(self._clients, ["outcomes"])) as outcomes:
            outcomes.move_to(self._last_change(), _OUTCOMES_REREAD)
            while not stop.is_set() and self._is_leader() and self._registry.current is activation:
                results = (decode(value).result for value in outcomes.read(0.5))
                drift.add(result == "hit" for result in results if result in ("hit", "miss"))
                since_last = (now() - self._last_change()) // _MICROSECOND
                trigger = (
                    drift.trigger(since_last, interval)
                    if activation.model
                    else self._first_model_trigger(since_last, interval)
                )
                if trigger and (end := history_end(self._clients)) > self._history_used():
                    self._retrain(activation, trigger, end, stop)
                    return
                if trigger:
                    stop.wait(2)

    def _last_change(self) -> datetime:
        """The last retraining or change of model: a rollback is not undone at once."""
        activations = self._registry.activations
        changes = [later.time for earlier, later in pairwise(activations) if later.model != earlier.model]
        return max([activations[0].time, *changes[-1:], *(entry.time for entry in self._registry.retrainings[-1:])])

    def _first_model_trigger(self, since_last: int, interval: int) -> str | None:
        """Tries often at first, then ever more seldom."""
        age = (now() - self._registry.activations[0].time) // _MICROSECOND
        waits_for_a_person = bool(self._registry.models)
        return (
            "first model"
            if since_last >= (interval if waits_for_a_person else min(interval, max(_FIRST_MODEL_PAUSE, age // 4)))
            else None
        )

    def _history_used(self) -> int:
        return next((entry.history_end for entry in reversed(self._registry.retrainings) if entry.result), 0)

    def _retrain(self, activation: Activation, trigger: str, end: int, stop: threading.Event) -> None:
        registry = self._registry
        registry.append(Retraining(now(), trigger, end))
        logger.info("Retraining started", extra={"trigger": trigger})
        incumbent = registry.load(activation.model).to_bytes() if activation.model else None
        try:
            answer = self._run_job(Request(self._clients.connection, activation.settings, incumbent, end), stop)
        except _Failed as failure:
            self._finish("failed", f"failed: {failure}", trigger, self._history_used())
            return
        if not answer.winner:
            self._finish("kept", f"the model stays: {answer.reason}", trigger, end)
            return
        model = Model.from_bytes(answer.winner)
        registry.register(model, f"retraining ({trigger}): {answer.reason}")

        def take_over(current: Activation) -> Activation:
            """Unless a person has meanwhile chosen another model, or manual activation."""
            unchallenged = current.model == activation.model and current.settings.retraining.activation == "auto"
            return with_model(current, model.id) if unchallenged else current

        active = registry.change(f"retraining ({trigger})", take_over).model == model.id
        state = "takes over" if active else "waits for `forewarn models activate`"
        self._finish("better", f"model {model.id} {state}: {answer.reason}", trigger, end)

    def _finish(self, kind: str, result: str, trigger: str, end: int) -> None:
        self._registry.append(Retraining(now(), trigger, end, result))
        self._metrics.count({("retrainings", kind): 1})
        logger.log(logging.ERROR if kind == "failed" else logging.INFO, "Retraining ended", extra={"result": result})

    def _run_job(self, request: Request, stop: threading.Event) -> Answer:
        timeout = request.settings.retraining.retrain_timeout
        deadline = time.monotonic() + parse_duration(timeout) / SECOND
        command = [sys.executable, "-P", "-m", retraining_job.__name__]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as job:

            def kill_when_due() -> None:
                while job.poll() is None and not stop.wait(0.1) and time.monotonic() < deadline:
                    pass
                job.kill()

            threading.Thread(target=kill_when_due, daemon=True).start()
            answer, errors = job.communicate(msgspec.msgpack.encode(request))
        if job.returncode == 0:
            return msgspec.msgpack.decode(answer, type=Answer)
        if stop.is_set() or time.monotonic() >= deadline:
            raise _Failed("the worker stopped" if stop.is_set() else f"it took more than {timeout}")
        last_words = errors.decode(errors="replace").strip().rpartition("\n")[2]
        raise _Failed(f"it was killed by signal {-job.returncode}" if job.returncode < 0 else last_words[:300])
