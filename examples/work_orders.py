"""Your own Faust agent on typed predictions: a work order for each likely alarm.

    cd examples
    FOREWARN_BROKER=localhost:9092 faust -A work_orders worker

That runs a whole Forewarn worker, set up by variables and forewarn.toml, with this agent beside it.
"""

import asyncio
import sqlite3
from contextlib import closing

from faust import StreamT

from stream_app.app import app
from stream_app.delivery.typed import output_topic
from stream_app.records.messages import Prediction

LIKELY = 0.7


@app.agent(output_topic(app, Prediction))
async def plan_work(predictions: StreamT[Prediction]) -> None:
    async for prediction in predictions:
        if prediction.probability >= LIKELY and not prediction.repeat:
            await asyncio.to_thread(save_order, prediction)


def save_order(prediction: Prediction) -> None:
    """Keyed by the id, so that a revision, or a message read again after a restart, makes no second order."""
    task = f"Prevent {prediction.alarm}; seen: {', '.join(prediction.because)}"
    order = prediction.id, prediction.source, task, prediction.window_start.isoformat(), prediction.probability
    with closing(sqlite3.connect("work_orders.db")) as orders, orders:
        orders.execute("CREATE TABLE IF NOT EXISTS orders (id PRIMARY KEY, source, task, due, probability)")
        orders.execute("INSERT OR REPLACE INTO orders VALUES (?, ?, ?, ?, ?)", order)
