"""How early and how often a live flood is matched rightly, and what the watcher costs.

Patterns are always learnt on other logs than those scored. In the simulator the right pattern is the planted one. The
Tennessee Eastman runs have no labels, so there it is the pattern that the whole flood turns out to have; the expected
alarms, which are checked against what came, need no label. The baseline always names the most common pattern.
"""

from collections import defaultdict
from dataclasses import dataclass
from statistics import mean, median

import numpy as np

from benchmarks.common import PUBLIC_DATA, best_of, preset_log, show
from stream_app.audit.calibration import learn_floods
from stream_app.audit.episodes import floods_by_area
from stream_app.audit.watcher import FloodWatcher
from stream_app.engine.replay import BATCH_SIZE
from stream_app.files.log import read_files
from stream_app.files.options import ReadOptions
from stream_app.records.times import from_datetime
from stream_app.simulator.log import Activity, simulate, simulate_with_floods
from stream_app.simulator.plant import WINDOW, build_plant

PLANTS = {
    "default plant": (build_plant(), Activity()),
    "default plant, cascades": (build_plant(), Activity(floods=0, cascades=0.002)),
    "300 alarm types": (build_plant(100, 300), Activity()),
}
FOLDS = 4


@dataclass
class Case:
    """One flood: its alarms, its messages, and the patterns that count as right."""

    alarms: list[str]
    messages: list
    commonest: object
    right: set

    def said_after(self, share):
        """The pattern named once this share of the alarms had come, or at the start if that was later."""
        said = [message for message in self.messages[:-1] if message.alarms <= share * len(self.alarms)]
        return (said or self.messages[:1])[-1].pattern

    def settled(self):
        """The message from which on every one before the end was right."""
        live = self.messages[:-1]
        return next((m for n, m in enumerate(live) if all(later.pattern in self.right for later in live[n:])), None)


def watch(log, patterns, curve):
    watcher = FloodWatcher(patterns, curve=curve)
    return [message for batch in log.slices(BATCH_SIZE) for message in watcher.process(batch)] + watcher.advance(
        log.time[-1] + WINDOW
    )


def cases_of(log, patterns, curve):
    """The log's sources have no areas."""
    by_flood, floods = defaultdict(list), floods_by_area(log)
    for message in watch(log, patterns, curve):
        by_flood[message.source, from_datetime(message.started_at)].append(message)
    for first, stop, started in zip(floods.first, floods.stop, floods.started, strict=True):
        rows = floods.order[first:stop]
        messages = by_flood[log.source_names[log.source[rows[0]]], started]
        yield Case([log.alarm_names[alarm] for alarm in log.alarm[rows]], messages, patterns[0], set())


def simulated_cases(plant, activity, alarms=200_000):
    """A learnt pattern stands for the planted flood that it resembles most."""
    patterns, curve = learn_floods(simulate(plant, alarms, 0, activity))
    log, planted = simulate_with_floods(plant, alarms, 1, activity)
    names, kinds = defaultdict(set), {}
    for pattern in patterns:
        usual = {member.alarm for member in pattern.usual()}
        likeness = [len(usual & set(flood.alarms)) / len(usual | set(flood.alarms)) for flood in planted]
        if max(likeness) > 0.5:
            names[np.argmax(likeness)].add(pattern.name)
    for kind, flood in enumerate(planted):
        for source, start in zip(flood.source, flood.window_start, strict=True):
            kinds[plant.sources[source], start] = kind
    cases = list(cases_of(log, patterns, curve))
    for case in cases:
        start = case.messages[0]
        kind = kinds.get((start.source, from_datetime(start.started_at) // WINDOW * WINDOW))
        case.right = {None} if kind is None else names[kind]
    return cases


def tep_cases(folder):
    log, _ = read_files(sorted(folder.glob("*.csv")), ReadOptions(source="@file"))
    cases = []
    for fold in range(FOLDS):
        scored = log.source % FOLDS == fold
        cases += cases_of(log.take(scored), *learn_floods(log.take(~scored)))
    for case in cases:
        case.right = {case.messages[-1].pattern}
    return cases


def report(name, cases):
    known = [case for case in cases if case.right != {None}]
    print(f"  {name}: {len(cases):,} floods, {len(known):,} of a pattern")
    shares = [mean(case.said_after(share) in case.right for case in known) for share in (0, 0.5, 1)]
    baseline = mean(case.commonest.name in case.right for case in known)
    show("  right at the start, half way, before the end (baseline)", f"{percents(shares)} ({baseline:.0%})")
    settled = [(message, case) for case in known if (message := case.settled())]
    passed = median(message.alarms / len(case.alarms) for message, case in settled)
    lead = median((case.messages[-1].time - message.time).total_seconds() / 60 for message, case in settled)
    show("  when right for good: alarms passed, time to the end (medians)", f"{passed:.0%}, {lead:.0f} min")
    if unknown := [case for case in cases if case.right == {None}]:
        show(
            "  floods of no pattern that were given one before the end",
            percents([mean(bool(c.said_after(1)) for c in unknown)]),
        )
    report_expected(cases)


def report_expected(cases):
    """Over every start and match. Recall is of the alarms that were yet to come for the first time."""
    stated, guesses, to_come = [], [], 0
    for case in cases:
        for message in case.messages[:-1]:
            seen = set(case.alarms[: message.alarms])
            later = set(case.alarms) - seen
            to_come += len(later)
            stated += [(expected.probability, expected.alarm in later) for expected in message.expected]
            guesses += [member.alarm in later for member in case.commonest.usual() if member.alarm not in seen]
    figures = [
        percents([sum(hits) / max(len(hits), 1), sum(hits) / to_come]) for hits in ([hit for _, hit in stated], guesses)
    ]
    show("  expected alarms: precision, recall (baseline)", "{} ({})".format(*figures))
    show("    their mean probability", percents([mean(probability for probability, _ in stated)]))
    for low, high in ((0, 0.7), (0.7, 0.85), (0.85, 1.01)):
        if band := [pair for pair in stated if low <= pair[0] < high]:
            show(f"    {len(band):,} of them: stated, came true", percents(np.mean(band, axis=0)))


def percents(shares):
    return ", ".join(f"{share:.0%}" for share in shares)


def accuracy():
    for name, (plant, activity) in PLANTS.items():
        report(name, simulated_cases(plant, activity))
    if (folder := PUBLIC_DATA / "alarms" / "tep").is_dir():
        cases = tep_cases(folder)
        report("Tennessee Eastman", cases)
        report("those with five different alarms or more", [case for case in cases if len(set(case.alarms)) >= 5])


def main():
    accuracy()
    small, large = simulate(build_plant(), 60_000), preset_log(10_000_000)
    show("Learning from 60,000 alarms", f"{best_of(3, lambda: learn_floods(small))[0]:.3f} s")
    seconds, learnt = best_of(2, lambda: learn_floods(large))
    show("Learning from 10 million", f"{seconds:.2f} s")
    seconds, messages = best_of(2, lambda: watch(large, *learnt))
    each = len(messages) / len({message.id for message in messages})
    show("Watching 10 million", f"{len(large) / seconds / 1e6:.1f} million a second, {each:.1f} messages a flood")
