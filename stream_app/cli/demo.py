from stream_app.cli.options import Seed
from stream_app.cli.terminal import progress_bars

_ALARMS = 100_000
_SHOWN = 12


def demo(seed: Seed = 0) -> None:
    """Train on a simulated plant and replay its later weeks. Needs no broker."""
    from statistics import mean, median

    import msgspec

    from stream_app.cli.display import describe_window, print_table
    from stream_app.engine.json_lines import to_json_lines
    from stream_app.engine.outputs import Tally
    from stream_app.engine.replay import replay_log
    from stream_app.engine.rulebook import Rulebook
    from stream_app.engine.settings import EngineSettings
    from stream_app.engine.training import train_model
    from stream_app.records.durations import DAY, describe_lead
    from stream_app.records.messages import Outcome, Prediction
    from stream_app.rules.settings import MiningSettings
    from stream_app.simulator.log import simulate
    from stream_app.simulator.plant import WINDOW, build_plant

    plant = build_plant()
    log = simulate(plant, _ALARMS, seed)
    past, future = log.take(slice(_ALARMS * 7 // 10)), log.take(slice(_ALARMS * 7 // 10, None))
    tally, messages = Tally(), []
    with progress_bars() as progress:
        model = train_model(past, WINDOW, MiningSettings(), progress)
        for outputs in replay_log(future, Rulebook(model, EngineSettings()), progress):
            tally.add(outputs)
            messages += msgspec.json.Decoder(Prediction | Outcome).decode_lines(to_json_lines(outputs).content.data)

    mined = {(rule.because, rule.alarm, rule.horizon.last): f"{rule.precision:.0%}" for rule in model.rules}
    print(
        f"Trained on {len(past):,} alarms from {len(plant.sources)} simulated machines over "
        f"{(past.time[-1] - past.time[0]) / DAY:.0f} days: {len(model.rules)} rules.\n"
        "The causes planted in the simulator, and what the miner made of them:"
    )
    causes = (
        [" + ".join(cause.because), cause.alarm, f"{cause.horizon * 10} min", f"{cause.probability:.0%}",
         mined.get((cause.because, cause.alarm, cause.horizon), "not found")]
        for cause in plant.causes
    )  # fmt: skip
    print_table(["When", "Then", "After", "Planted", "Mined"], causes, text_columns=2)

    outcomes = {message.id: message for message in messages if isinstance(message, Outcome)}
    last_revisions = {message.id: message for message in messages if isinstance(message, Prediction)}
    settled = [(prediction, outcomes[id_]) for id_, prediction in last_revisions.items() if id_ in outcomes]
    print(f"Replayed the next {len(future):,} alarms, which training never saw. The first predictions:")
    predictions = (
        [f"{prediction.issued_at:%H:%M:%S}", prediction.source, prediction.alarm, describe_window(prediction)[6:],
         f"{prediction.probability:.0%}", " + ".join(prediction.because),
         "miss" if outcome.lead_seconds is None else f"hit, {describe_lead(outcome.lead_seconds)} later"]
        for prediction, outcome in settled[:_SHOWN]
    )  # fmt: skip
    print_table(
        ["Issued", "Source", "Will raise", "Between", "Prob.", "Because", "Outcome"], predictions, text_columns=7
    )

    lead = median(outcome.lead_seconds for _, outcome in settled if outcome.lead_seconds is not None)
    print(tally.summary())
    stated = mean(outcome.probability for _, outcome in settled)
    print(f"They stated {stated:.1%} on average. Median warning: {describe_lead(lead)}.")
    print("\nNext, with a log of your own:  forewarn train LOG.csv -o plant.fw")
