import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stream_app.features.compression import mixed_inputs
from stream_app.features.partition import Partition
from stream_app.features.transforms import encode
from stream_app.policy import value_compression
from stream_app.policy.off_policy import estimate
from stream_app.policy.process import NO_RULE, Steps, count_process, occupancy, solve
from tests import worlds
from tests.naive import policy as naive

STATES, ACTIONS = 4, 3
logs = st.lists(
    st.tuples(
        st.integers(0, STATES - 1),
        st.integers(0, STATES),
        st.integers(0, ACTIONS - 1),
        st.integers(-9, 9).map(float),
        st.sampled_from([0.0, 0.5, 1.0, 1.0]),
    ),
    min_size=1,
    max_size=30,
)


def process_of(log):
    return count_process(Steps(*map(np.array, zip(*sorted(log, key=lambda step: step[2]), strict=True))), STATES)


@settings(max_examples=60)
@given(logs)
def test_values_equal_those_of_the_studys_process(log):
    value = solve(process_of(log), 0.9, idle_below=ACTIONS).value
    assert value == pytest.approx(naive.values_as_studied(log, STATES, ACTIONS, 0.9), abs=1e-4)


@settings(max_examples=60)
@given(logs, st.integers(1, 3))
def test_rules_take_the_best_action_that_has_evidence(log, least):
    solution, value = solve(process_of(log), 0.9, least), naive.values_with_evidence(log, STATES, 0.9, least)
    assert solution.value == pytest.approx(value, abs=1e-4)
    for state, by_action in naive.pairs_of(log).items():
        trusted = {action: outcomes for action, outcomes in by_action.items() if naive.seen(outcomes) >= least}
        if trusted:
            assert naive.worth(trusted[solution.action[state]], value, 0.9) == pytest.approx(value[state], abs=1e-4)
        else:
            assert solution.action[state] == NO_RULE


@settings(max_examples=60)
@given(logs)
def test_visits_equal_those_of_a_plain_walk(log):
    log, starts = [(origin, target, 0, *rest) for origin, target, _, *rest in log], np.array([0.5, 0.2, 0, 0.3, 0])
    assert occupancy(process_of(log), starts, 0.9)[:-1] == pytest.approx(naive.visits(log, starts, 0.9)[:-1], abs=1e-4)


def test_the_logged_policy_is_valued_at_its_own_return():
    episodes = worlds.WEAR.episodes(40, 0)
    found = estimate(episodes, Partition.whole(episodes.rows), np.ones(480, bool), 0.9, by_step=True)
    assert found.value == pytest.approx(episodes.returns(0.9).mean())


def test_the_slopes_of_the_soft_value_are_its_derivatives():
    episodes = worlds.WEAR.episodes(20, 0)
    numbers, nudge = np.random.default_rng(0).normal(size=(2, episodes.rows))
    above, below = (value_compression.soft_value(episodes, numbers + size * nudge, 0.9)[0] for size in (1e-6, -1e-6))
    assert value_compression.soft_value(episodes, numbers, 0.9)[1] @ nudge == pytest.approx(
        (above - below) / 2e-6, 1e-4
    )


def test_training_raises_the_value_that_a_compression_allows_on_other_episodes(monkeypatch):
    known, other = (worlds.DIFFUSE.episodes(300, seed).levelled() for seed in (0, 1))
    inputs = mixed_inputs(list(known.columns.values()))
    table, other_table = encode(inputs, known.columns), encode(inputs, other.columns)
    poor = np.eye(len(inputs))[[0, 2, 4]].sum(axis=0)
    monkeypatch.setattr(value_compression, "_first_guess", lambda moves, table: poor)
    weights = value_compression.train(known, table, 0.9)
    before, after = (value_compression.soft_value(other, other_table @ w, 0.9)[0] for w in (poor / 3**0.5, weights))
    assert after > 1.5 * before > 0
