"""What a journal entry brought about, as records for the output topics."""

from collections.abc import Iterator
from itertools import pairwise

import msgspec
import numpy as np

from stream_app.engine.json_lines import to_json_lines
from stream_app.engine.outputs import PREDICTION, Outputs
from stream_app.kafka.clients import Record
from stream_app.kafka.history import history_records
from stream_app.kafka.merge import Run
from stream_app.kafka.metrics import Increments
from stream_app.kafka.publishing import input_messages
from stream_app.kafka.rejects import RejectWriter
from stream_app.kafka.settings import Connection
from stream_app.kafka.shard import Effects, Shard
from stream_app.records.envelope import checksum
from stream_app.records.floods import Flood
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Origin, Status
from stream_app.records.times import to_datetime


class EffectWriter:
    def __init__(self, connection: Connection, rejects: RejectWriter) -> None:
        self._rejects = rejects
        self._outcomes, self._predictions, self._status = map(connection.name, ("outcomes", "predictions", "status"))
        self._history = connection.name("history")
        roles = {Anomaly: "anomalies", Flood: "floods", Health: "health"}
        self._topics = {kind: connection.name(role) for kind, role in roles.items()}

    def records(
        self, effects: Effects, shard: Shard, partition: int, offset: int, now: int, counts: Increments
    ) -> list[Record]:
        records: list[Record] = []
        for results in effects.results:
            counts.update(results.counts())
            for outputs in results.outputs:
                records += self._output_records(outputs) if len(outputs) else ()
            records += (
                Record(self._topics[type(notice)], msgspec.json.encode(notice), notice.source.encode())
                for notice in results.notices
            )
            records += history_records(self._history, results.symptoms) if results.symptoms else ()
        for run, reason, detail in effects.refused:
            records += self._reject_records(run, shard, reason, detail)
            counts["rejects", reason] += len(run.turn)
        if partition == 0:  # every shard has the same news
            for event, detail in effects.news:
                status = Status(
                    checksum(f"{now} {offset} {event}".encode())[:32], None, event, to_datetime(now), detail
                )
                records.append(Record(self._status, msgspec.json.encode(status)))
        return records

    def _output_records(self, outputs: Outputs) -> Iterator[Record]:
        lines = to_json_lines(outputs)
        content = lines.content.tobytes()
        values = [content[start : end - 1] for start, end in pairwise(lines.starts.tolist())]
        topics = np.array([self._outcomes, self._predictions], object)[
            (outputs.records["kind"] == PREDICTION).view(np.int8)
        ]
        keys = map(str.encode, map(outputs.sources.names.__getitem__, outputs.records["source"].tolist()))
        return zip(topics.tolist(), values, keys, strict=True)  # type: ignore[return-value]

    def _reject_records(self, run: Run, shard: Shard, reason: str, detail: str) -> Iterator[Record]:
        """The journal keeps no original bytes, so the message is written again from its fields."""
        batch = run.batch
        columns = (column.tolist() for column in (batch.source, run.input, run.offset))
        for content, source, input_number, offset in zip(input_messages(batch), *columns, strict=True):
            input_, name = shard.memory.merge.inputs[input_number], batch.source_names[source]
            yield self._rejects.record(Origin(input_.topic, input_.partition, offset), name, reason, detail, content)
