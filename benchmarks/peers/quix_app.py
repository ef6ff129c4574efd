"""A Quix Streams app: a stateful function, exactly once."""

import os
from datetime import datetime

from matcher import Matcher
from quixstreams import Application

prefix = os.environ["FOREWARN_PREFIX"]
app = Application(
    os.environ["FOREWARN_BROKER"],
    consumer_group=f"{prefix}-quix",
    auto_offset_reset="earliest",
    processing_guarantee="exactly-once",
    state_dir=os.environ["PEER_FOLDER"],
)
matcher = Matcher(os.environ["PEER_MODEL"])


def predict(alarm, store):
    state = store.get("state") or Matcher.new_state()
    outputs = matcher.take(
        state, int(datetime.fromisoformat(alarm["time"]).timestamp()), alarm["source"], alarm["alarm"]
    )
    store.set("state", state)
    return outputs


outputs = app.dataframe(app.topic(f"{prefix}.alarms")).apply(predict, stateful=True, expand=True)
outputs.filter(lambda output: output[0] in ("hit", "miss")).to_topic(app.topic(f"{prefix}.outcomes"))
outputs.filter(lambda output: output[0] not in ("hit", "miss")).to_topic(app.topic(f"{prefix}.predictions"))
app.run()
