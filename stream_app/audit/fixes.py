"""What to do, and the load that it would remove."""

import numpy as np

from stream_app.audit.findings import LISTED, Fix, FixKind
from stream_app.audit.nuisances import Tags
from stream_app.audit.recurrence import Recurring, followers
from stream_app.audit.together import Together, period_of
from stream_app.compiled import Array

TOP_TEN_SHARE = 0.05
_TOO_FEW_TO_REVIEW = 10
_ACTIONS: dict[FixKind, str] = {
    "chattering": "Add a deadband or an off-delay, so that a bout is one alarm.",
    "fleeting": "Add an on-delay of {}.",
    "together": "Keep one of them, or join them in a group alarm.",
    "pattern": "Show the flood's first alarm and suppress those that follow from it.",
    "frequent": "Repair the cause, or make it an event if it calls for no action.",
    "stale": "Repair them, or suppress them while their equipment is stopped. This shortens the standing list.",
    "priorities": "Review them, so that the urgent alarms stand out.",
}


class Plan:
    """An alarm counts for the first fix that removes it, so the fixes' loads add up."""

    def __init__(self, tags: Tags) -> None:
        self._tags = tags
        self._fixes: list[Fix] = []
        self.left = np.ones(len(tags.log), bool)  # by row of the log

    def ranked(self) -> list[Fix]:
        return sorted(self._fixes, key=lambda fix: -fix.removes)

    def calm(self, kind: FixKind, chosen: Array, detail: str = "") -> None:
        """A fix for each of the worst, and one for all the others. `chosen` is a mask in the order of the tags."""
        tags, rest = self._tags, chosen.copy()
        for subject, _ in tags.worst(chosen):
            own = tags.of(subject)
            self._remove(kind, tags.named(subject).label, tags.order[own][chosen[own]], detail)
            rest[own] = False
        others = np.count_nonzero(np.bincount(tags.subject[rest]))
        self._remove(kind, f"{others:,} lesser {kind} alarm{'s' * int(others > 1)}", tags.order[rest], detail)

    def join(self, sets: list[Together]) -> None:
        """In the periods that have a whole set, its most frequent alarm stays."""
        tags = self._tags
        for together in sets[:LISTED]:
            owns = [tags.of(subject) for subject in together.subjects]
            rows = [tags.order[own][np.isin(period_of(tags, own), together.periods)] for own in owns]
            rows.sort(key=lambda own: np.count_nonzero(self.left[own]))
            self._remove("together", together.figures(tags).label, np.concatenate(rows[:-1]))

    def suppress(self, recurring: Recurring) -> None:
        for pattern, numbers in recurring.cascades()[:LISTED]:
            subject = f"Flood {pattern.name}" + f", led by {pattern.led_by()}" * bool(pattern.led_by())
            rows = followers(self._tags.log, pattern, recurring.floods.take(numbers), self.left)
            self._remove("pattern", subject, rows)

    def review(self) -> None:
        """The alarms that would still be among the ten most frequent, and more than their part of the target."""
        tags = self._tags
        worst, allowed = tags.worst(self.left[tags.order]), len(tags.log) * TOP_TEN_SHARE
        if sum(count for _, count in worst) <= allowed:
            return
        for subject, count in worst:
            if count > max(_TOO_FEW_TO_REVIEW, allowed / LISTED):
                self._remove("frequent", tags.named(subject).label, tags.order[tags.of(subject)])

    def advise(self, kind: FixKind, subject: str) -> None:
        """A fix that removes no load."""
        self._fixes.append(Fix(kind, subject, _ACTIONS[kind], 0, 0.0))

    def _remove(self, kind: FixKind, subject: str, rows: Array, detail: str = "") -> None:
        if count := int(np.count_nonzero(self.left[rows])):
            self.left[rows] = False
            self._fixes.append(Fix(kind, subject, _ACTIONS[kind].format(detail), count, count / len(self.left)))
