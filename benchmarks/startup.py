"""Small jobs, whole commands, once compiled."""

from benchmarks.common import FOLDER, PUBLIC_DATA, run_command, show


def main():
    show("forewarn --help (target 0.3 s)", f"{run_command('--help', runs=5)[0]:.2f} s")
    show("forewarn demo", f"{run_command('demo', runs=3)[0]:.2f} s")
    log, model = PUBLIC_DATA / "alarms" / "telecom_24V" / "Alarm.csv", FOLDER / "telecom.fw"
    if not log.exists():
        show("telecom_24V", "skipped: the public data is absent")
        return
    show(
        "train telecom_24V (target 3 s)",
        f"{run_command('train', log, '--window', '10m', '-o', model, runs=3)[0]:.2f} s",
    )
    show("replay telecom_24V (target 3 s)", f"{run_command('replay', log, '--model', model, runs=3)[0]:.2f} s")
