"""Ten million alarms from CSV: whole commands, and the Python API."""

import stream_app
from benchmarks.common import FOLDER, best_of, preset_csv, preset_model_file, run_command, show

ALARMS = 10_000_000


def main():
    model, output = preset_model_file(), FOLDER / "outputs.jsonl"
    run_command("replay", preset_csv(100_000), "--model", model)
    seconds, peak = run_command("replay", preset_csv(ALARMS), "--model", model, "-o", output, runs=2)
    with output.open("rb") as lines:
        show("outputs an alarm", f"{sum(1 for _ in lines) / ALARMS:.2f}")
    output.unlink()
    show("replay, alarms a second (target 1,000,000, under 1,000 MB)", f"{ALARMS / seconds:,.0f}, {peak:,.0f} MB")
    seconds, peak = run_command("train", preset_csv(ALARMS), "--window", "10m", "-o", FOLDER / "big.fw")
    show("train, 2,000 types (target 60 s, 2,000 MB)", f"{seconds:.1f} s, {peak:,.0f} MB")
    frame = stream_app.read_log(preset_csv(ALARMS))
    show(
        "stream_app.replay of a frame, alarms a second",
        f"{ALARMS / best_of(2, lambda: stream_app.replay(frame, model))[0]:,.0f}",
    )
