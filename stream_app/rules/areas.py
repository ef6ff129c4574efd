"""Passing a source's alarms on to the other sources of its area."""

from collections.abc import Sequence

import numpy as np

from stream_app.compiled import Array


class Areas:
    """A source joins its area with its first alarm that names one, and hears the others from then on."""

    def __init__(self, members: dict[str, list[int]] | None = None) -> None:
        self.members = members or {}
        self._area_of = {source: area for area, sources in self.members.items() for source in sources}

    def relay(self, source: Array, given: Array, areas: Sequence[str], wanted: Array) -> tuple[Array, Array]:
        """Each row, followed if `wanted` by a copy for each other member. Gives their rows and their sources.

        `given` indexes `areas` for each row; an empty name is none.
        """
        rows = np.arange(len(source))
        joined_at = self._join(source, given, areas)
        if not self.members or not wanted.any():
            return rows, source
        senders, sender_of = np.unique(source[wanted], return_inverse=True)
        sender_areas, area_of = np.unique(
            [self._area_of.get(sender, "") for sender in senders.tolist()], return_inverse=True
        )
        lists = [self.members.get(area, []) for area in sender_areas.tolist()]
        members = np.array([member for listed in lists for member in listed], np.int32)
        starts = np.cumsum([0, *map(len, lists)])
        # Members are listed as they joined, so those known at a row are a prefix of their area's list.
        since = np.array([joined_at.get(member, -1) for member in members.tolist()], np.int64)
        keys = np.repeat(np.arange(len(lists)), np.diff(starts)) * (len(rows) + 1) + since + 1
        area, sent = area_of[sender_of], rows[wanted]
        known = np.searchsorted(keys, area * (len(rows) + 1) + sent + 1, side="right") - starts[area]
        known[sent < np.array([joined_at.get(sender, -1) for sender in senders.tolist()])[sender_of]] = 0
        copies = np.repeat(sent, known)
        hearers = members[np.arange(len(copies)) + np.repeat(starts[area] - np.cumsum(known) + known, known)]
        is_other = hearers != source[copies]
        rows, source = np.append(rows, copies[is_other]), np.append(source, hearers[is_other])
        order = np.argsort(rows, kind="stable")
        return rows[order], source[order]

    def _join(self, source: Array, given: Array, areas: Sequence[str]) -> dict[int, int]:
        """Gives the row at which each new member joins."""
        joined_at: dict[int, int] = {}
        if any(areas):
            named = np.flatnonzero(np.array(list(map(bool, areas)))[given])
            first_rows = np.sort(named[np.unique(source[named], return_index=True)[1]])
            for row, member in zip(first_rows.tolist(), source[first_rows].tolist(), strict=True):
                if member not in self._area_of:
                    self._area_of[member], joined_at[member] = areas[given[row]], row
                    self.members.setdefault(self._area_of[member], []).append(member)
        return joined_at
