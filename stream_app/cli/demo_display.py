"""What the demo prints."""

from collections import Counter
from statistics import mean, median

import msgspec

from stream_app.cli.display import describe_life, describe_window, print_episodes, print_table
from stream_app.engine.results import Results, summarise
from stream_app.engine.showcase import Showcase
from stream_app.records.batch import is_symptom
from stream_app.records.durations import describe_lead
from stream_app.records.health import Health
from stream_app.records.messages import Anomaly, Outcome, Output, Prediction

_PREDICTIONS, _OTHERS = 10, 3


def print_demo(showcase: Showcase, results: list[Results]) -> None:
    decoder = msgspec.json.Decoder(Output)
    messages = [message for part in results for message in decoder.decode_lines(part.json_lines())]
    _print_causes(showcase)

    outcomes = {message.id: message for message in messages if isinstance(message, Outcome)}
    last_revisions = {message.id: message for message in messages if isinstance(message, Prediction)}
    settled = [(prediction, outcomes[id_]) for id_, prediction in last_revisions.items() if id_ in outcomes]
    print(f"Replayed the next {len(showcase.future):,} events, which training never saw. The first predictions:")
    predictions = (
        [f"{prediction.issued_at:%H:%M:%S}", prediction.source, prediction.alarm, describe_window(prediction)[6:],
         f"{prediction.probability:.0%}", " + ".join(prediction.because),
         "miss" if outcome.lead_seconds is None else f"hit, {describe_lead(outcome.lead_seconds)} later"]
        for prediction, outcome in settled[:_PREDICTIONS]
    )  # fmt: skip
    print_table(["Issued", "Source", "Will raise", "Between", "Prob.", "Because", "Outcome"], predictions, 7)

    print("The first anomalies in the sensors:")
    print_episodes([message for message in messages if isinstance(message, Anomaly) and message.ending][:_OTHERS])
    print("The first pumps to run short of life:")
    alerts = (
        [f"{alert.time:%m-%d %H:%M}", alert.source, describe_life(alert), ", ".join(alert.sensors), alert.action or ""]
        for alert in [message for message in messages if isinstance(message, Health) and message.alert][:_OTHERS]
    )
    print_table(["Time", "Source", "Life left", "Worn, by", "Advice"], alerts, 5)

    print(summarise(sum((part.counts() for part in results), Counter())))
    lead = median(outcome.lead_seconds for _, outcome in settled if outcome.lead_seconds is not None)
    stated = mean(outcome.probability for _, outcome in settled)
    print(f"The predictions stated {stated:.1%} on average. Median warning: {describe_lead(lead)}.")
    print("\nNext, with a log of your own:  forewarn train LOG.csv -o plant.fw")


def _print_causes(showcase: Showcase) -> None:
    model = showcase.model
    print(
        f"Trained on {model.training.alarms:,} alarms and the sensors of {model.training.sources} simulated machines "
        f"over {(model.training.last - model.training.first).days + 1} days: {len(model.rules)} rules.\n"
        "The causes planted in the simulator, and what the miner made of them:"
    )
    print_table(["When", "Then", "After", "Planted", "Mined"], showcase.causes(), text_columns=2)
    print("The most convincing rules that ask the sensors:")
    rules = (
        [" + ".join(rule.because), rule.alarm, f"{rule.precision:.0%}"]
        for rule in [rule for rule in model.rules if any(is_symptom(item.alarm) for item in rule.items)][:_OTHERS]
    )
    print_table(["When", "Then", "Mined"], rules, text_columns=2)
