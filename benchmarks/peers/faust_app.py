"""A plain Faust app: an agent and a table. At least once, as Faust is by default."""

import os
from datetime import datetime

import faust

from benchmarks.peers.matcher import Matcher

prefix = os.environ["FOREWARN_PREFIX"]
app = faust.App(
    f"{prefix}-faust",
    broker=f"kafka://{os.environ['FOREWARN_BROKER']}",
    topic_partitions=4,
    web_enabled=False,
    datadir=os.environ["PEER_FOLDER"],
)
matcher = Matcher(os.environ["PEER_MODEL"])
states = app.Table("states", default=Matcher.new_state)
predictions, outcomes = app.topic(f"{prefix}.predictions"), app.topic(f"{prefix}.outcomes")


@app.agent(app.topic(f"{prefix}.alarms"))
async def predict(alarms):
    async for alarm in alarms:
        source = alarm["source"]
        state = states[source]
        outputs = matcher.take(state, int(datetime.fromisoformat(alarm["time"]).timestamp()), source, alarm["alarm"])
        states[source] = state
        for output in outputs:
            await (outcomes if output[0] in ("hit", "miss") else predictions).send(key=source, value=list(output))
