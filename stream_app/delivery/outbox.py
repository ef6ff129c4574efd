"""The notices that a receiver has not yet taken, and when to try each again."""

import asyncio
import logging
import random
import time
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, field

from stream_app.delivery.metrics import Gauges
from stream_app.delivery.notices import Failed, Notice, Refused, Sender

LANES = 8
"""Requests under way at once. A source keeps to one lane, so its notices keep their order."""

MOST_WAITING = 1000
FIRST_PAUSE = 0.5
_RETRIES_OF_REFUSED = 3
_ROUND_SECONDS = 2  # the feed must be polled in between

logger = logging.getLogger("forewarn")


@dataclass
class BackOff:
    longest: float = 30.0
    failures: int = 0
    due: float = 0.0

    def fail(self, at_least: float = 0) -> float:
        """The pause until the next try: doubled each time, and spread so that workers do not try in step."""
        pause = min(self.longest, FIRST_PAUSE * 2 ** min(self.failures, 20)) * random.uniform(0.75, 1)
        pause = max(pause, at_least)
        self.failures, self.due = self.failures + 1, time.monotonic() + pause
        return pause

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self.due


@dataclass
class _Refusals:
    back_off: BackOff = field(default_factory=BackOff)
    taken_by_first: int = 0  # how many others the receiver had taken when it first refused this one


class Outbox:
    """Nothing leaves it but by being taken, or by being refused again after the receiver has taken another.

    That tells a notice which a receiver will never take from a receiver which takes none, as with a wrong secret.
    """

    def __init__(
        self, name: str, sender: Sender, set_aside: Callable[[Notice, str], Awaitable[None]], gauges: Gauges
    ) -> None:
        self._name, self._sender, self._set_aside, self._gauges = name, sender, set_aside, gauges
        self._waiting: dict[Notice, _Refusals] = {}
        self._back_off = BackOff()
        self._taken = 0
        gauges.waiting.set_function(lambda: len(self._waiting))
        gauges.failing.set_function(self._is_failing)

    @property
    def waiting(self) -> list[Notice]:
        return list(self._waiting)

    @property
    def has_room(self) -> bool:
        """Only refused notices may wait while more are read, since it takes others to judge them."""
        refused = sum(bool(refusals.back_off.failures) for refusals in self._waiting.values())
        return refused == len(self._waiting) < MOST_WAITING

    def add(self, notices: Iterable[Notice]) -> None:
        self._waiting |= {notice: _Refusals() for notice in notices}

    def clear(self) -> None:
        self._waiting.clear()

    async def send_due(self) -> None:
        due = [notice for notice, refusals in self._waiting.items() if refusals.back_off.is_due]
        if not due or not self._back_off.is_due:
            return
        lanes: dict[int, list[Notice]] = {}
        for notice in due:
            lanes.setdefault(hash(notice.message.source) % LANES, []).append(notice)
        deadline, taken = time.monotonic() + _ROUND_SECONDS, self._taken
        ends = await asyncio.gather(*(self._send(lane, deadline) for lane in lanes.values()), return_exceptions=True)
        if unforeseen := next((end for end in ends if end and not isinstance(end, Failed)), None):
            raise unforeseen
        failures = [end for end in ends if isinstance(end, Failed)]
        if self._taken > taken and self._back_off.failures:
            if not failures:
                logger.info(f"Delivering to {self._name} again")
            self._back_off = BackOff()
        if failures:
            self._gauges.failed.inc(len(failures))
            pause = self._back_off.fail(max(failure.asked_pause for failure in failures))
            logger.warning(f"Cannot deliver to {self._name}: {failures[0]}. Trying again in {pause:.1f} s")

    def _is_failing(self) -> bool:
        waiting = list(self._waiting.values())
        return any(self._back_off.failures or refusals.back_off.failures for refusals in waiting)

    async def _send(self, lane: list[Notice], deadline: float) -> None:
        for notice in lane:
            taken = self._taken
            try:
                await self._sender.send(notice)
            except Refused as refusal:
                await self._judge(notice, str(refusal), taken)
            else:
                del self._waiting[notice]
                self._taken += 1
                self._gauges.delivered.inc()
            if time.monotonic() > deadline:
                return

    async def _judge(self, notice: Notice, reason: str, taken_before: int) -> None:
        refusals = self._waiting[notice]
        self._gauges.failed.inc()
        if not refusals.back_off.failures:
            refusals.taken_by_first = self._taken
            logger.warning(f"{self._name} refused {notice.type} {notice.key}: {reason}. It will be tried again")
        elif taken_before > refusals.taken_by_first and refusals.back_off.failures >= _RETRIES_OF_REFUSED:
            await self._set_aside(notice, reason)
            del self._waiting[notice]
            self._gauges.set_aside.inc()
            logger.error(f"{self._name} takes others, but not {notice.type} {notice.key}. It is in the rejects topic")
        refusals.back_off.fail()
