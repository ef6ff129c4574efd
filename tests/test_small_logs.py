"""Whatever a log holds, the answer is a result or a clear refusal."""

from contextlib import suppress

import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st

import stream_app

rows = st.lists(
    st.tuples(st.integers(0, 4000), st.sampled_from("pq"), st.sampled_from("AAB=")), min_size=1, max_size=25
)
choices = st.fixed_dictionaries(
    {"window": st.sampled_from(["auto", "10s", "1m"]), "horizons": st.sampled_from([1, "0", "0-2", "2,1-3"])},
    optional={"target": st.just("A"), "min_lead": st.just("5s"), "groups": st.just("auto"), "min_support": st.just(1)},
)


@settings(max_examples=60)
@given(rows, choices, st.sampled_from(["", "north"]))
def test_tiny_logs_train_replay_and_evaluate(rows, options, area):
    log = pd.DataFrame(rows, columns=["time", "source", "alarm"]).assign(area=area)
    with suppress(stream_app.InputError):
        model = stream_app.train(log, folds=2, **options)
        outputs = stream_app.replay(log, model, min_probability=0)
        assert set(outputs.rule.dropna()) <= set(model.rules().rule)
        result = stream_app.evaluate(log, folds=2, **options)["forward"][0]["overall"]
        assert 0 <= result["model"]["recall"] <= 1
