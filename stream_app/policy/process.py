"""A Markov decision process counted from steps, and value iteration on it. Only pairs that were seen are stored."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array, kernel, subkernel, unsigned

NO_RULE = -1
_TOLERANCE = 1e-6  # of the largest mean reward
_LEAST_CHANCE = 1e-12
_MAX_SWEEPS = 100_000


class Steps(NamedTuple):
    """Moves between states, sorted by action. The state after the last is the absorbing one."""

    origin: Array
    target: Array
    action: Array
    reward: Array
    weight: Array  # 0 leaves a step out


class Process(NamedTuple):
    """State `s` has the pairs from `first_pair[s]` to `first_pair[s + 1]`, and a pair its edges in the same way."""

    first_pair: Array
    action: Array
    seen: Array
    reward: Array  # the mean
    stays: Array  # the chance of staying in the state, which has no edge
    first_edge: Array
    target: Array
    probability: Array


class Solution(NamedTuple):
    value: Array  # by state, and 0 for the absorbing one
    worth: Array  # by pair: the value of taking its action first
    action: Array  # by state; NO_RULE where no pair has enough evidence


def count_process(steps: Steps, states: int) -> Process:
    size = len(steps.origin)
    room = Process(
        np.empty(states + 1, np.int64),
        np.empty(size, np.int64),
        np.empty(size),
        np.empty(size),
        np.empty(size),
        np.empty(size + 1, np.int64),
        np.empty(size, np.int64),
        np.empty(size),
    )
    order, ends = np.empty(size, np.int64), np.zeros(states + 1, np.int64)
    _sort_by_origin(steps, order, ends)
    pairs = _count(steps, order, ends, np.full(states + 1, -1), room)
    return room._replace(action=room.action[:pairs], seen=room.seen[:pairs], reward=room.reward[:pairs])


def solve(process: Process, discount: float, min_evidence: float = 0.0, idle_below: int = 0) -> Solution:
    """Value iteration over the pairs seen `min_evidence` times. A state with none goes on as it was logged.

    A state with fewer than `idle_below` actions may also stay as it is for nothing, as unseen pairs do in the ECR.
    """
    states = len(process.first_pair) - 1
    solution = Solution(np.zeros(states + 1), np.empty(len(process.seen)), np.empty(states, np.int64))
    tolerance = _TOLERANCE * np.abs(process.reward).max(initial=0.0)
    _iterate(process, float(discount), float(min_evidence), idle_below, tolerance, solution)
    return solution


def occupancy(chain: Process, starts: Array, discount: float) -> Array:
    """The discounted number of visits to each state of a process with one action, from these shares of starts."""
    visits = np.zeros(len(starts))
    _spread(chain, float(discount), starts.copy(), visits)
    return visits


@kernel
def _sort_by_origin(steps: Steps, order: Array, ends: Array) -> None:
    """A counting sort, which keeps each state's steps in the order of their actions."""
    for step in range(len(order)):
        ends[steps.origin[step] + 1] += steps.weight[step] > 0
    for state in range(1, len(ends)):
        ends[state] += ends[state - 1]
    for step in range(len(order)):
        if steps.weight[step] > 0:
            order[ends[steps.origin[step]]] = step
            ends[steps.origin[step]] += 1


@kernel
def _count(steps: Steps, order: Array, ends: Array, edge_to: Array, process: Process) -> int:
    pair = position = process.first_edge[0] = process.first_pair[0] = 0
    for state in range(len(ends) - 1):
        while position < ends[state]:
            position = _count_pair(steps, order, position, ends[state], edge_to, process, pair)
            pair += 1
        process.first_pair[state + 1] = pair
    return pair


@subkernel
def _count_pair(
    steps: Steps, order: Array, position: int, end: int, edge_to: Array, process: Process, pair: int
) -> int:
    """Takes steps from `position` while the action is the same, and returns where it stopped."""
    action = steps.action[order[position]]
    first = edges = process.first_edge[pair]
    seen = reward = stays = 0.0
    while position < end and steps.action[order[position]] == action:
        step = np.uint64(order[position])
        target, weight = steps.target[step], steps.weight[step]
        if target == steps.origin[step]:
            stays += weight
        elif edge_to[target] < first:
            edge_to[target], process.target[edges], process.probability[edges] = edges, target, weight
            edges += 1
        else:
            process.probability[edge_to[target]] += weight
        seen += weight
        reward += weight * steps.reward[step]
        position += 1
    for edge in range(first, edges):
        process.probability[edge] /= seen
    process.action[pair], process.seen[pair], process.reward[pair] = action, seen, reward / seen
    process.stays[pair], process.first_edge[pair + 1] = stays / seen, edges
    return position


@kernel
def _iterate(
    process: Process, discount: float, min_evidence: float, idle_below: int, tolerance: float, solution: Solution
) -> None:
    """New values are used at once, and sweeps go to and fro, since episodes may run through the states either way."""
    states = len(solution.action)
    for sweep in range(_MAX_SWEEPS):
        change = 0.0
        for number in range(states):
            state = number if sweep % 2 else states - 1 - number
            value = _back_up(process, state, discount, min_evidence, solution)
            if process.first_pair[state + 1] - process.first_pair[state] < idle_below:
                value = max(value, 0.0)
            change = max(change, abs(value - solution.value[state]))
            solution.value[state] = value
        if change <= tolerance:
            return


@subkernel
def _back_up(process: Process, state: int, discount: float, min_evidence: float, solution: Solution) -> float:
    """The state's new value, solved for its loops. Of actions that are worth the same, the more often seen wins."""
    best, best_seen, action, logged, logged_leaves = -np.inf, 0.0, NO_RULE, 0.0, 0.0
    # Unsigned indexes spare the test for negative ones.
    for pair in range(np.uint64(process.first_pair[state]), np.uint64(process.first_pair[state + 1])):
        ahead, seen = 0.0, process.seen[pair]
        for edge in range(np.uint64(process.first_edge[pair]), np.uint64(process.first_edge[pair + np.uint64(1)])):
            ahead += process.probability[edge] * solution.value[unsigned(process.target[edge])]
        gain, leaves = process.reward[pair] + discount * ahead, max(1 - discount * process.stays[pair], _LEAST_CHANCE)
        solution.worth[pair] = gain + (1 - leaves) * solution.value[state]
        logged, logged_leaves = logged + seen * gain, logged_leaves + seen * leaves
        if seen >= min_evidence and (gain / leaves > best or (gain / leaves == best and seen > best_seen)):
            best, best_seen, action = gain / leaves, seen, process.action[pair]
    solution.action[state] = action
    return best if action != NO_RULE else logged / max(logged_leaves, _LEAST_CHANCE)


@kernel
def _spread(chain: Process, discount: float, arriving: Array, visits: Array) -> None:
    """Passes each state's arrivals on to its successors, until next to nothing is left to pass."""
    for _ in range(_MAX_SWEEPS):
        moved = 0.0
        for state in range(len(chain.first_pair) - 1):
            share, arriving[state] = arriving[state], 0.0
            for pair in range(chain.first_pair[state], chain.first_pair[state + 1]):
                share /= 1 - discount * chain.stays[pair]
                for edge in range(chain.first_edge[pair], chain.first_edge[pair + 1]):
                    arriving[chain.target[edge]] += discount * share * chain.probability[edge]
            visits[state] += share
            moved += share
        if moved <= _TOLERANCE:
            return
