import csv
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import stream_app
from stream_app.evaluation.graph import find_edges
from tests.consoles import offline
from tests.support import batch_of, forewarn


@pytest.mark.parametrize(("horizon", "first", "last"), [("1", 1, 1), ("2-4", 2, 4)])
def test_the_forward_test_equals_a_count_over_every_cell(horizon, first, last):
    log, options = stream_app.simulate(8000, sources=3), {"window": "10m", "horizons": horizon}
    (result,) = stream_app.evaluate(log, forward_only=True, **options)["forward"]

    window = (log.time - log.time[0].floor("10min")) // pd.Timedelta("10min")
    cut, end = int((window.max() + 1) * 0.7), window.max() + 1
    outputs = stream_app.replay(log, stream_app.train(log[window < cut], **options), min_probability=0)
    outputs["observed"] = (outputs.window_start - log.time[0].floor("10min")) // pd.Timedelta("10min") - first
    stated = outputs.groupby(["source", "alarm", "observed"]).probability.max().to_dict()
    came = set(zip(log.source, log.alarm, window, strict=True))
    cells = pd.DataFrame(
        (
            stated.get((source, alarm, k), 0),
            any((source, alarm, k + n) in came for n in range(first, last + 1)),
            (source, alarm, k) in came,
        )
        for source in set(log.source)
        for alarm in set(log.alarm)
        for k in range(cut - first, end - last)
    ).set_axis(["model", "true", "repeat"], axis=1)

    for part, chosen in (("overall", cells), ("new_alarms", cells[~cells.repeat])):
        assert result[part]["base_rate"] == pytest.approx(chosen.true.mean(), rel=1e-3)
        for method in ("model", "repeat"):
            score, issued = chosen[method].astype(float), chosen[chosen[method] >= 0.5]
            precision_at = {level: chosen.true[score >= level].mean() for level in set(score[chosen.true])}
            expected = [len(issued), issued.true.sum() / chosen.true.sum(), score[chosen.true].map(precision_at).mean()]
            figures = result[part][method]
            assert [figures["predictions"], figures["recall"], figures["average_precision"]] == pytest.approx(
                expected, rel=1e-3
            )


def test_folds_targets_and_leads():
    result = stream_app.evaluate(stream_app.simulate(20_000), window="10m", horizons=1, target="TRIP,SEAL*", folds=3)
    for test in (result["forward"], result["cross_validation"]):
        by_alarm = {alarm["alarm"]: alarm["warned"] for alarm in test[0]["by_alarm"]}
        assert set(by_alarm) == {"SEAL_LEAK", "TRIP"}
        assert all(
            0.8 < warned["share"] < 1 and 300 < warned["median_lead_seconds"] < 1200 for warned in by_alarm.values()
        )
    assert result["cross_validation"][0]["warned"]["occurrences"] > 2.5 * result["forward"][0]["warned"]["occurrences"]


def test_the_graph_has_direct_causes_but_not_shared_ones():
    random, events = np.random.default_rng(0), []
    for time in random.uniform(0, 5e6, 1500).tolist():
        second = time + random.exponential(60)
        events += [(time, "s", "A"), (random.uniform(0, 5e6), "s", "NOISE")]
        events += [(time + random.exponential(60), "s", "C")] * (random.random() < 0.5)
        events += [(second, "s", "B"), *[(second + random.exponential(60), "s", "D")] * (random.random() < 0.7)] * (
            random.random() < 0.6
        )
    edges = {(edge.cause, edge.effect): edge for edge in find_edges(batch_of(sorted(events)))}
    assert set(edges) == {("A", "B"), ("A", "C"), ("B", "D")}
    assert (edges["B", "D"].offspring, edges["B", "D"].delay_seconds) == pytest.approx((0.7, 60), rel=0.15)


def test_the_report_draws_its_charts_offline_and_names_stay_text(page):
    hostile = "=</script><img src=x onerror=alert(1)><b>"
    stream_app.simulate(15_000).replace({"MOTOR_OVERLOAD": hostile}).to_csv("log.csv", index=False)
    done = forewarn("evaluate", "log.csv", "--window", "10m", "--folds", 3, "-o", "report.html", "--edges", "edges.csv")
    assert json.loads(done.stdout)["forward"][0]["overall"]["model"]["precision"] > 0.6
    assert ["'" + hostile, "TRIP"] in [row[:2] for row in csv.reader(Path("edges.csv").read_text().splitlines())]

    with offline(page):
        page.goto(Path("report.html").resolve().as_uri())
        for chart in ("precision", "reliability", "rules", "graph"):
            page.wait_for_selector(f"#{chart} .trace", state="attached")
        assert page.locator("td", has_text=hostile).count() > 0
        assert page.locator("#graph text", has_text=hostile).count() == 1
        assert page.locator("img").count() == 0
