"""The account of every row of a log: used, skipped for a reason, or bad."""

from collections import Counter
from dataclasses import dataclass, field

MAX_BAD_ROWS_LISTED = 10


@dataclass
class ReadReport:
    rows: int = 0
    used: int = 0
    noun: str = "alarms"  # what a used row is
    skipped: Counter[str] = field(default_factory=Counter)
    bad: Counter[str] = field(default_factory=Counter)
    bad_rows: list[str] = field(default_factory=list)  # the first few of each file, with their places
    notes: list[str] = field(default_factory=list)  # what had to be assumed
    layouts: list[str] = field(default_factory=list)
    labels: dict[str, str] = field(default_factory=dict)  # by alarm, its first value in the label column

    def add(self, other: "ReadReport") -> None:
        self.rows += other.rows
        self.used += other.used
        self.skipped += other.skipped
        self.bad += other.bad
        self.bad_rows += other.bad_rows
        self.notes += other.notes
        self.labels = other.labels | self.labels
        self.layouts += [layout for layout in other.layouts if layout not in self.layouts]

    def skip_used(self, count: int, reason: str) -> None:
        self.used -= count
        self.skipped += Counter({reason: count})

    def summary(self) -> str:
        parts = [f"Read {self.rows:,} rows: {self.used:,} {self.noun}"]
        for label, counts in (("skipped", self.skipped), ("bad", self.bad)):
            if counts:
                parts.append(
                    f"{counts.total():,} {label} ({', '.join(f'{n:,} {why}' for why, n in counts.most_common())})"
                )
        return ", ".join(parts) + "."

    def bad_row_lines(self) -> list[str]:
        more = self.bad.total() - len(self.bad_rows)
        return self.bad_rows + [f"... and {more:,} more bad rows."] * (more > 0) + self.notes
