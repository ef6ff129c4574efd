"""The decision process with dictionaries. A step is (origin, target, action, reward, weight); `end` absorbs."""

from collections import defaultdict

SWEEPS = 400


def pairs_of(steps):
    pairs = defaultdict(lambda: defaultdict(list))
    for origin, target, action, reward, weight in steps:
        if weight:
            pairs[origin][action].append((target, reward, weight))
    return pairs


def seen(outcomes):
    return sum(weight for _, _, weight in outcomes)


def worth(outcomes, value, discount):
    return sum(weight * (reward + discount * value[target]) for target, reward, weight in outcomes) / seen(outcomes)


def values_as_studied(steps, end, actions, discount):
    """An unseen pair loops with no reward."""
    pairs, value = pairs_of(steps), [0.0] * (end + 1)
    for _ in range(SWEEPS):
        value = [
            max(worth(pairs[state][action] or [(state, 0, 1)], value, discount) for action in range(actions))
            for state in range(end + 1)
        ]
    return value


def values_with_evidence(steps, end, discount, min_evidence):
    def best(by_action):
        trusted = [outcomes for outcomes in by_action.values() if seen(outcomes) >= min_evidence]
        logged = [outcome for outcomes in by_action.values() for outcome in outcomes]
        return max(worth(outcomes, value, discount) for outcomes in trusted or [logged]) if logged else 0.0

    pairs, value = pairs_of(steps), [0.0] * (end + 1)
    for _ in range(SWEEPS):
        value = [best(pairs[state]) for state in range(end + 1)]
    return value


def visits(steps, starts, discount):
    """For steps that all have action 0."""
    pairs, total, now = pairs_of(steps), [0.0] * len(starts), list(starts)
    for _ in range(SWEEPS):
        following = [0.0] * len(starts)
        for state, share in enumerate(now):
            total[state] += share
            for target, _, weight in pairs[state][0]:
                following[target] += discount * share * weight / seen(pairs[state][0])
        now = following
    return total
