"""An evaluation as tables, for terminals."""

from stream_app.cli.display import print_table
from stream_app.evaluation.evaluation import Evaluation
from stream_app.evaluation.measures import HorizonResult, Scores
from stream_app.records.durations import describe_lead

_HEADINGS = ("Horizon", "Method", "Predictions", "Precision", "Recall", "F-beta", "AP", "False a day")
_ALARMS_SHOWN = 15


def print_evaluation(evaluation: Evaluation) -> None:
    tests = {
        f"Forward test, from {evaluation.tested_from}": evaluation.forward,
        "Test on folds": evaluation.cross_validation,
    }
    for title, results in tests.items():
        if results:
            print(f"{title}, windows of {evaluation.window}, predictions of {evaluation.min_probability:.0%} or more:")
            print_table(_HEADINGS, [row for result in results for row in _comparison(result)], text_columns=2)
    for result in evaluation.forward:
        if (band := result.confident).predictions:
            stated = f"{band.predictions:,} confident predictions stated {band.stated:.1%}"
            print(f"Horizon {result.horizon}: {stated}; {band.true:.1%} came true.")
    _print_best_warned(evaluation.forward)


def _comparison(result: HorizonResult) -> list[list[str]]:
    return [
        [result.horizon, "Forewarn", *_cells(result.overall.model)],
        ["", "  new alarms alone", *_cells(result.new_alarms.model)],
        ["", "Repeat the last window", *_cells(result.overall.repeat)],
        ["", "Base rate", *[""] * 4, f"{result.overall.base_rate:.1%}", ""],
    ]


def _cells(scores: Scores) -> list[str]:
    shares = (
        "-" if value is None else f"{value:.1%}"
        for value in (scores.precision, scores.recall, scores.f_beta, scores.average_precision)
    )
    return [f"{scores.predictions:,}", *shares, f"{scores.false_a_day:,.1f}"]


def _print_best_warned(results: list[HorizonResult]) -> None:
    alarms = [(alarm.alarm, result.horizon, alarm.warned) for result in results for alarm in result.by_alarm]
    rows = (
        [alarm, horizon, f"{warned.occurrences:,}", f"{warned.share:.1%}", describe_lead(warned.median_lead_seconds)]
        for alarm, horizon, warned in sorted(alarms, key=lambda entry: -entry[2].share)[:_ALARMS_SHOWN]
    )
    print_table(["Alarm", "Horizon", "Occurrences", "Warned of", "Median lead"], rows, text_columns=1)
