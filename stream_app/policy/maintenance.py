"""From units' lives and a cost table to a maintenance policy, with its cost beside the simpler ways."""

import numpy as np

from stream_app.compiled import Array
from stream_app.errors import InputError
from stream_app.features.discretisers import bins_of
from stream_app.features.transforms import Feature
from stream_app.policy import strategies
from stream_app.policy.episodes import folds
from stream_app.policy.lives import Ending, Lives
from stream_app.policy.model import Policy, PolicyRule, State
from stream_app.policy.off_policy import interval
from stream_app.policy.renewal import ACTIONS, INSPECT, REPLACE, RUN_ON, Plan, plan
from stream_app.policy.report import MaintenanceReport, RuleReport, Strategy
from stream_app.policy.settings import Costs, MaintenanceSettings
from stream_app.policy.wording import runs
from stream_app.progress import Progress, unwatched

MIN_LIVES = 10
MIN_FAILURES = 3
_FOLDS = 5


def fit_maintenance(
    lives: Lives, unit: str, costs: Costs, settings: MaintenanceSettings, progress: Progress = unwatched
) -> tuple[Policy, MaintenanceReport]:
    """Every cost reported is that of lives which had no part in choosing the rules, the age or the threshold."""
    _refuse_unusable(lives, costs)
    fold, stops = folds(len(lives), _FOLDS, settings.seed), np.empty((3, len(lives)))
    for number in range(_FOLDS):
        progress("Testing on held-out units", number / _FOLDS)
        stops[:, fold == number] = held_out_stops(
            lives.take(fold != number), lives.take(fold == number), costs, settings
        )
    ours, by_age, by_threshold, foreseen, logged = (
        strategies.bill(lives, stop, costs) for stop in (*stops, strategies.just_in_time(lives), np.inf)
    )
    policy = _as_policy(plan(lives, costs, settings.min_evidence), unit, settings.min_evidence)
    saving = 1 - ours.rate / by_age.rate
    return policy, MaintenanceReport(
        unit=unit,
        lives=len(lives),
        failures=int(logged.failed.sum()),
        costs=costs,
        policy=_strategy(ours),
        fixed_age=_strategy(by_age, strategies.best_age(lives, costs)),
        life_threshold=_strategy(by_threshold, strategies.best_threshold(lives, costs)),
        perfect_foresight=_strategy(foreseen),
        as_logged=_strategy(logged),
        saving_over_fixed_age=saving,
        verdict=f"On held-out units the policy costs {abs(saving):.0%} {'less' if saving >= 0 else 'more'} than "
        "replacing at the best fixed age.",
        rules=RuleReport.all_of(policy),
    )


def held_out_stops(known: Lives, tested: Lives, costs: Costs, settings: MaintenanceSettings) -> list[Array]:
    """The ages at which the policy, the best age and the best threshold of `known` would replace those `tested`."""
    found = plan(known, costs, settings.min_evidence)
    return [
        strategies.first_age_where(tested, found.action[bins_of(tested.life, found.edges)] == REPLACE),
        np.full(len(tested), strategies.best_age(known, costs)),
        strategies.under_threshold(tested, strategies.best_threshold(known, costs)),
    ]


def _refuse_unusable(lives: Lives, costs: Costs) -> None:
    ended = sum(life.ending != Ending.RUNNING and len(life.age) > 1 for life in lives.parts)
    if ended < MIN_LIVES:
        raise InputError(
            f"Too few lives: {ended} end in a failure or a replacement, where {MIN_LIVES} are needed. Give longer "
            "histories, and check that the maintenance log names the same sources."
        )
    if (failures := int((lives.ending == Ending.FAILED).sum())) < MIN_FAILURES:
        raise InputError(
            f"Too few failures: {failures}, where {MIN_FAILURES} are needed to show how late is too late. The "
            "maintenance log has the action `failed` for each; see also --failed and --running."
        )
    if not np.ptp(lives.life):
        raise InputError("Every estimate of life is the same, so none can say when to act. Check the column life.")
    if costs.inspect is None and lives.inspections.any():
        raise InputError("The maintenance log has inspections, and the costs have none for them. Add `inspect`.")


def _strategy(bill: strategies.Bill, setting: float | None = None) -> Strategy:
    low, high = interval(bill.rate, bill.influence)
    return Strategy(bill.rate, (max(low, 0.0), high), int(bill.failed.sum()), float(bill.length.mean()), setting)


def _as_policy(found: Plan, unit: str, min_evidence: int) -> Policy:
    life = Feature("life", edges=found.edges, method="frequency")
    states: list[State] = [(state,) for state in range(len(found.action))]
    rules, total = [], int(found.failures.sum())
    for run, when in runs([life], states, found.action.tolist()):
        action, seen = int(found.action[run.start]), int(found.rows[run].sum())
        failed = f"{found.failures[run].sum()} of {total} failures came at such a life"
        why = {
            RUN_ON: f"the life to be gained is worth the risk; {failed}",
            INSPECT: "units that were inspected at such a life cost less from then on",
            REPLACE: f"the life to be gained is not worth the risk; {failed}",
        }[action]
        has_evidence = seen >= min_evidence or action == REPLACE
        why = why if has_evidence else f"no rule, as it was seen under {min_evidence} times, so the usual action"
        rules.append(
            PolicyRule(
                f"{when} {unit}" if when != "always" else when, ACTIONS[action], why, seen, has_evidence, states[run]
            )
        )
    unknown = PolicyRule("life is unknown", ACTIONS[RUN_ON], "no rule, so the usual action", 0, False, [(len(states),)])
    return Policy([life], [*rules, unknown], ACTIONS[RUN_ON], unit)
