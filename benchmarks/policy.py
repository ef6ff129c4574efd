"""The study's ECR values and search, one feature set beside pandas and pymdptoolbox, and turbofan maintenance."""

import numpy as np
import pandas as pd
from mdptoolbox.mdp import ValueIteration

from benchmarks.common import PUBLIC_DATA, best_of, show
from stream_app import fit_policy
from stream_app.features.transforms import Feature
from stream_app.files.episodes import EpisodeColumns, read_episodes
from stream_app.files.options import ReadOptions
from stream_app.files.runs import read_nasa
from stream_app.files.table import FrameTable
from stream_app.life.runs import Histories
from stream_app.life.settings import LifeSettings
from stream_app.life.training import train_on_runs
from stream_app.policy import strategies
from stream_app.policy.estimates import out_of_fold, reported_life
from stream_app.policy.lives import lives_of
from stream_app.policy.maintenance import held_out_stops
from stream_app.policy.objectives import expected_cumulative_reward
from stream_app.policy.settings import Costs, MaintenanceSettings
from stream_app.progress import unwatched

TUTOR = {"episode": "student", "action": "priorTutorAction", "reward": "reward"}
FEATURE_SETS = (
    ("three", ["Level", "cumul_Interaction"], 75.80),
    ("three", ["Level", "cumul_Interaction", "Dim.6"], 86.30),
    ("eight", slice(7, None), 477.84),
    ("eight", ["Level", "probDiff", "TotalTime"], None),
)
DISCOUNT = 0.9


def peer_ecr(log, features):
    """Counted by pandas without a loop over rows, and solved by pymdptoolbox."""
    episodes = log.groupby("student", sort=False)
    moving = episodes.cumcount(ascending=False) > 0
    state = log[moving].groupby(features).ngroup().reindex(log.index)
    end = int(state.max()) + 1
    state = state.fillna(end).astype(int)
    action = log.priorTutorAction.astype("category").cat.codes
    moves = pd.DataFrame({"action": action, "origin": state.shift(fill_value=0), "target": state, "reward": log.reward})
    counted = moves[episodes.cumcount() > 0].groupby(["action", "origin", "target"]).reward.agg(["size", "sum"])
    counts, rewards = np.zeros((2, action.max() + 1, end + 1, end + 1))
    cells = tuple(counted.index.to_frame().to_numpy().T)
    counts[cells], rewards[cells] = counted["size"], counted["sum"]
    unseen = np.nonzero(counts.sum(axis=2) == 0)
    counts[(*unseen, unseen[1])] = 1
    seen = counts.sum(axis=2)
    solver = ValueIteration(counts / seen[:, :, None], (rewards.sum(axis=2) / seen).T, DISCOUNT, epsilon=1e-3)
    solver.run()
    return np.array(solver.V)[state[episodes.cumcount() == 0]].mean()


def feature_set(name, names, published):
    log = pd.read_csv(PUBLIC_DATA / "episodes" / f"tutor_{name}_features.csv")
    names = list(log.columns[names]) if isinstance(names, slice) else names
    episodes = read_episodes([FrameTable(log)], EpisodeColumns(**TUTOR), ReadOptions()).episodes
    features = [Feature.as_it_is(episodes.columns[name]) for name in names]
    ours, ecr = best_of(30, lambda: expected_cumulative_reward(episodes, episodes.states(features), DISCOUNT))
    theirs, their_ecr = best_of(3, lambda: peer_ecr(log, names))
    assert abs(ecr - their_ecr) < 0.01, (ecr, their_ecr)
    what = f"{len(names)} features, {episodes.states(features).size:,} states"
    show(f"{what}: ECR" + (f" (published {published:.2f})" if published else ""), f"{ecr:.2f}")
    show("  ms: Forewarn, pandas with pymdptoolbox", f"{ours * 1e3:.2f}, {theirs * 1e3:.1f}: {theirs / ours:.0f} times")


def search(**options):
    path = PUBLIC_DATA / "episodes" / "tutor_wide.csv"
    seconds, report = best_of(1, lambda: fit_policy(path, **TUTOR, **options).report)
    low, high = report["held_out_interval"]
    show(f"search by {report['objective']}: {len(report['features'])} features", f"{seconds:.1f} s")
    show("  ECR; pairs seen under five times", f"{report['ecr']:.2f}; {report['rare_pair_share']:.0%}")
    show(
        "  held-out value (95% interval); as logged",
        f"{report['held_out_value']:.1f} ({low:.1f} to {high:.1f}); {report['held_out_logged_return']:.1f}",
    )


def turbofans(name):
    """Every other engine is held out from all: the life models, the policy, the age and the threshold."""
    readings = read_nasa(PUBLIC_DATA / "turbofans" / f"train_{name}.txt")
    runs = Histories(readings, np.zeros(len(readings), bool), np.ones(len(readings), bool)).runs(in_cycles=True)
    known, tested, settings, costs = runs[::2], runs[1::2], LifeSettings(), Costs(replace=1, failure=10)
    model = train_on_runs(known, True, settings, unwatched)
    lessons = lives_of(known, out_of_fold(known, True, LifeSettings(cap=model.cap), lambda done: None), (), None)
    lives = lives_of(tested, [reported_life(model, run) for run in tested], (), None)
    policy, age, threshold = held_out_stops(lessons, lives, costs, MaintenanceSettings())
    ways = {
        "best fixed age": age,
        "best fixed age in hindsight": strategies.best_age(lives, costs),
        "the policy": policy,
        "best fixed life threshold": threshold,
        "perfect foresight": strategies.just_in_time(lives),
    }
    by_age = strategies.bill(lives, age, costs).rate
    for way, stop in ways.items():
        bill = strategies.bill(lives, stop, costs)
        figure = f"{1000 * bill.rate:.2f} ({bill.rate / by_age - 1:+.1%}), {bill.failed.sum()} failures"
        show(f"{name}, {len(lives)} engines, cost per 1,000 cycles: {way}", figure)


def main():
    for arguments in FEATURE_SETS:
        feature_set(*arguments)
    search(objective="ecr", max_features=3)
    search()
    turbofans("FD001")
