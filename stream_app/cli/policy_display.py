"""Policies and their reports, for terminals."""

from collections.abc import Sequence

from stream_app.cli.display import print_table
from stream_app.cli.terminal import printable
from stream_app.policy.report import MaintenanceReport, PolicyReport, RuleReport

_TERMINAL_RULES = 30


def print_report(report: PolicyReport | MaintenanceReport) -> None:
    _print_rules(report.rules)
    if isinstance(report, PolicyReport):
        _print_returns(report)
    else:
        _print_costs(report)


def _print_returns(report: PolicyReport) -> None:
    print(printable(f"Features: {', '.join(report.features) or 'none gains anything on other episodes'}."))
    for feature in report.feature_details:
        if feature.made_of:
            print(printable(f"  {feature.name} follows {feature.made_of}"))
    print(
        f"{report.states:,} states, {report.states_without_rule:,} without a rule; "
        f"{report.rare_pair_share:.0%} of state-action pairs were seen under five times."
    )
    held_out = f"{report.held_out_episodes:,} held out"
    rows = [
        ["The policy", held_out, f"{report.held_out_value:.4g}", _between(report.held_out_interval)],
        ["As logged", held_out, f"{report.held_out_logged_return:.4g}", ""],
        ["Gain", held_out, f"{report.held_out_value - report.held_out_logged_return:.4g}",
         _between(report.held_out_gain_interval)],
        ["As logged", f"all {report.episodes:,}", f"{report.logged_return:.4g}", ""],
        ["ECR, which overstates", f"all {report.episodes:,}", f"{report.ecr:.4g}", ""],
    ]  # fmt: skip
    print_table(["Discounted return", "Episodes", "Mean", "95% interval"], rows, text_columns=2)


def _print_costs(report: MaintenanceReport) -> None:
    named = {
        "The policy": report.policy,
        f"Replace at age {report.fixed_age.setting:.4g}": report.fixed_age,
        f"Replace at life {report.life_threshold.setting:.4g}": report.life_threshold,
        "Perfect foresight": report.perfect_foresight,
        "As logged": report.as_logged,
    }
    rows = (
        [name, f"{way.cost:.4g}", _between(way.interval), f"{way.failures:,}", f"{way.mean_life:,.1f}"]
        for name, way in named.items()
    )
    cost = "Cost a cycle" if report.unit == "cycles" else "Cost an hour"
    print_table([f"On {report.lives:,} held-out lives", cost, "95% interval", "Failures", "Mean life"], rows, 1)


def _print_rules(rules: Sequence[RuleReport]) -> None:
    rows = ([rule.when, rule.action, rule.why, f"{rule.seen:,}"] for rule in rules[:_TERMINAL_RULES])
    print_table(["When", "Do", "Why", "Seen"], rows, text_columns=3)
    if len(rules) > _TERMINAL_RULES:
        print(f"And {len(rules) - _TERMINAL_RULES:,} more. Pipe the output to get all.")


def _between(interval: tuple[float, float]) -> str:
    return f"{interval[0]:.4g} to {interval[1]:.4g}"
