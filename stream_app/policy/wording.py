"""A solved process as rules that people can read."""

from collections.abc import Iterator, Sequence

from stream_app.features.transforms import Feature
from stream_app.policy.model import PolicyRule, State
from stream_app.policy.process import NO_RULE, Process, Solution


def runs(features: Sequence[Feature], states: Sequence[State], actions: Sequence[int]) -> Iterator[tuple[slice, str]]:
    """Sorted states in runs that act alike and differ only by neighbouring bins of the last feature; and in words."""
    edges = features[-1].edges if features else None
    start = 0
    for end, state in enumerate(states, 1):
        goes_on = end < len(states) and actions[end] == actions[start] and edges is not None and state[-1] < len(edges)
        if not (goes_on and states[end] == (*state[:-1], state[-1] + 1)):
            parts = [feature.describe(*codes) for feature, *codes in zip(features, states[start], state, strict=True)]
            yield slice(start, end), " and ".join(filter(None, parts)) or "always"
            start = end


def write_rules(
    features: Sequence[Feature],
    states: dict[int, State],
    process: Process,
    solution: Solution,
    actions: Sequence[str],
    usual: str,
    min_evidence: int,
) -> list[PolicyRule]:
    """`states` are those that were ever left, in order. The rule that is met most often comes first."""
    numbers, codes = list(states), list(states.values())
    first_pair = process.first_pair.tolist()
    pairs = list(zip(process.action.tolist(), process.seen.tolist(), solution.worth.tolist(), strict=True))
    chosen = solution.action[numbers].tolist()
    rules = []
    for run, when in runs(features, codes, chosen):
        by_state = [pairs[first_pair[state] : first_pair[state + 1]] for state in numbers[run]]
        seen = round(sum(count for own in by_state for _, count, _ in own))
        if (action := chosen[run.start]) == NO_RULE:
            why = f"no rule, as no action was seen {min_evidence} times, so the usual action"
            rules.append(PolicyRule(when, usual, why, seen, False, codes[run]))
        else:
            rules.append(
                PolicyRule(when, actions[action], _why(by_state, action, min_evidence), seen, True, codes[run])
            )
    return sorted(rules, key=lambda rule: (not rule.has_evidence, -rule.seen))


def _why(by_state: list[list[tuple[int, float, float]]], chosen: int, min_evidence: int) -> str:
    """Each state has its pairs' action, count and worth."""
    taken = compared = lead = 0.0
    for pairs in by_state:
        count, best = next((count, worth) for action, count, worth in pairs if action == chosen)
        taken += count
        if rivals := [worth for action, seen, worth in pairs if action != chosen and seen >= min_evidence]:
            compared += count
            lead += count * (best - max(rivals))
    if not compared:
        return f"the only action with evidence; taken {taken:,.0f} times"
    return f"worth {float(f'{lead / compared:.3g}'):,.15g} more than the next best; taken {taken:,.0f} times"
