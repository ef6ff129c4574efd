"""From episodes to a policy, and an honest account of it."""

import numpy as np

from stream_app.errors import InputError, shorten
from stream_app.features.transforms import Feature
from stream_app.policy.episodes import Episodes, folds
from stream_app.policy.held_out import HeldOut, judge
from stream_app.policy.model import Policy
from stream_app.policy.objectives import expected_cumulative_reward
from stream_app.policy.process import Process, count_process, solve
from stream_app.policy.report import FeatureReport, PolicyReport, RuleReport
from stream_app.policy.search import search
from stream_app.policy.settings import PolicySettings
from stream_app.policy.wording import write_rules
from stream_app.progress import Progress, unwatched

MIN_EPISODES = 5
MIN_EPISODES_TO_SEARCH = 10
MAX_ACTIONS = 50
RARE = 5
_PARTS = 3  # one of them is held out
_MUCH_UNMATCHED = 0.1


def fit(
    episodes: Episodes, given: list[str], settings: PolicySettings, progress: Progress = unwatched
) -> tuple[Policy, PolicyReport]:
    """With no features `given` they are searched for. The rules come from all episodes, the held-out value not."""
    _refuse_unusable(episodes, MIN_EPISODES if given else MIN_EPISODES_TO_SEARCH)
    held_out = folds(len(episodes), _PARTS, settings.seed) == 0
    if given:
        features = tested = [Feature.as_it_is(episodes.columns[name]) for name in given]
    else:
        features = tested = search(episodes.take(~held_out), settings, progress, "Searching for features")
        if settings.objective == "ecr":
            features = search(episodes, settings, progress, "Searching all episodes")
    features, tested = _with_all_levels(features, episodes), _with_all_levels(tested, episodes)
    policy, process = _make_rules(episodes.levelled(), features, settings)
    found = judge(episodes, tested, held_out, settings)
    states = sum(len(rule.states) for rule in policy.rules)
    return policy, PolicyReport(
        features=[feature.name for feature in features],
        ecr=expected_cumulative_reward(episodes, episodes.states(features), settings.discount),
        logged_return=float(episodes.returns(settings.discount).mean()),
        held_out_value=found.value,
        held_out_interval=found.interval,
        held_out_logged_return=found.logged,
        held_out_gain_interval=found.gain_interval,
        held_out_unmatched_share=found.unmatched,
        held_out_features=[feature.name for feature in tested],
        held_out_episodes=int(held_out.sum()),
        episodes=len(episodes),
        states=states,
        states_without_rule=sum(len(rule.states) for rule in policy.rules if not rule.has_evidence),
        rare_pair_share=1 - int((process.seen >= RARE).sum()) / (states * len(episodes.actions)),
        objective=None if given else settings.objective,
        discount=settings.discount,
        actions=episodes.actions,
        usual_action=policy.usual_action,
        verdict=_verdict(found),
        feature_details=[FeatureReport.of(feature) for feature in features],
        rules=RuleReport.all_of(policy),
    )


def _refuse_unusable(episodes: Episodes, least: int) -> None:
    if len(episodes) < least:
        raise InputError(
            f"Too few episodes: {len(episodes)}, where {least} are needed so that some can be held "
            "out. Log more, or check --episode."
        )
    if len(episodes.actions) < 2:
        raise InputError(
            f"There is only one action, {shorten(episodes.actions[0])}, so there is nothing to choose between. "
            "Log other actions too, or check --action."
        )
    if len(episodes.actions) > MAX_ACTIONS:
        raise InputError(f"There are {len(episodes.actions):,} actions; the limit is {MAX_ACTIONS}. Check --action.")
    if not episodes.moves.reward.any():
        raise InputError(
            "There are no rewards: after each episode's first row, all are 0 or blank. A row needs the reward of the "
            "action that led to it. Check --reward."
        )


def _with_all_levels(features: list[Feature], episodes: Episodes) -> list[Feature]:
    return [Feature.as_it_is(episodes.columns[part.name]) if part.edges is None else part for part in features]


def _make_rules(episodes: Episodes, features: list[Feature], settings: PolicySettings) -> tuple[Policy, Process]:
    states = episodes.states(features)
    steps = episodes.steps(states)
    process = count_process(steps, states.size)
    numbers, moves = np.unique(steps.origin, return_index=True)
    codes = np.array([feature.codes(episodes.columns)[episodes.moves.row[moves]] for feature in features])
    named = dict(zip(numbers.tolist(), map(tuple, codes.reshape(-1, len(numbers)).T.tolist()), strict=True))
    solution, usual = solve(process, settings.discount, settings.min_evidence), episodes.actions[episodes.usual_action]
    rules = write_rules(features, named, process, solution, episodes.actions, usual, settings.min_evidence)
    return Policy(features, rules, usual), process


def _verdict(found: HeldOut) -> str:
    low, high = found.gain_interval
    finding = "does better than" if low > 0 else "does worse than" if high < 0 else "cannot be told from"
    verdict = f"On held-out episodes the policy {finding} the logged one."
    if found.unmatched > _MUCH_UNMATCHED:
        verdict += f" For {found.unmatched:.0%} of its moves they hold no example, and the logged action stood in."
    return verdict
