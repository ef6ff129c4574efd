"""Life estimates and their scores as the cells of a table, for terminals and reports."""

import numpy as np

from stream_app.life.evaluation import LifeScores
from stream_app.life.explaining import driving_sensors
from stream_app.life.prediction import Outlook

OUTLOOK_HEADINGS = ("Source", "Driven by", "Like (life left then)", "Age", "Health", "Life", "80% interval")
OUTLOOK_TEXT_COLUMNS = 3
MOST_ROWS = 300


def urgent_first(outlook: Outlook) -> list[int]:
    """Units without an estimate come last."""
    return list(np.argsort(outlook.last.life, kind="stable")[:MOST_ROWS].tolist())


def outlook_cells(outlook: Outlook) -> list[list[str]]:
    last, sensors, rows = outlook.last, driving_sensors(outlook.model, outlook.last), []
    life = f"{{:,.{outlook.model.digits - 1}f}}".format
    for row in urgent_first(outlook):
        age = "-" if np.isnan(last.cycle[row]) else f"{last.cycle[row]:,.0f}" + "+" * (not last.age_known[row])
        if np.isnan(last.life[row]):
            rows.append([outlook.sources[row], outlook.notes[row] or "", "", age, "-", "-", "-"])
            continue
        alike = ", ".join(f"{other.name} ({life(other.life)})" for other in outlook.alike(row))
        reach = " or more" if last.high[row] == outlook.model.cap else f" to {life(last.high[row])}"
        estimate = ["at least " * bool(last.at_least[row]) + life(last.life[row]), life(last.low[row]) + reach]
        rows.append([outlook.sources[row], ", ".join(sensors[row]), alike, age, f"{last.index[row]:.2f}", *estimate])
    return rows


def score_cells(scores: LifeScores) -> list[list[str]]:
    return [
        ["Units", f"{scores.units:,}"],
        ["Estimates", f"{scores.cases:,}"],
        ["Refused", f"{scores.refused:,}"],
        [f"RMSE, {scores.unit}", f"{scores.rmse:,.2f}"],
        ["RMSE from age alone", f"{scores.age_alone_rmse:,.2f}"],
        ["Mean absolute error", f"{scores.mae:,.2f}"],
        ["Mean error (above 0 is late)", f"{scores.bias:+,.2f}"],
        ["PHM08 score", "-" if scores.score is None else f"{scores.score:,.6g}"],
        ["Truth within the 80% interval", f"{scores.coverage:.1%}"],
        ["Mean width of the interval", f"{scores.interval_width:,.1f}"],
    ]
