"""What the parts of the life method call their columns and cases."""

from enum import IntEnum

AVERAGES = 5
"""Each wear factor is averaged at three rates, over all of the history, and over its start."""


class Column(IntEnum):
    """The features that follow the averages, counted from the end of a row."""

    SPAN = -10  # how long the unit has been followed, in typical lives
    LOG_SPAN = -9
    AGE_BEFORE = -8  # its age when first seen
    AGE_KNOWN = -7
    PRESENT = -6  # the share of the sensors that are heard from
    COVERAGE = -5  # recent readings, as a share of the usual
    INDEX = -4
    INTERCEPT = -3  # of the line through log wear
    SLOPE = -2
    STEPS = -1  # the cycles or times at which it was read


def feature_count(factors: int) -> int:
    return AVERAGES * factors + len(Column)


class Grade(IntEnum):
    """How good the evidence for an estimate is. Each grade has intervals of its own."""

    WHOLE = 0
    GAPS = 1
    JOINED_LATE = 2
    JUST_JOINED = 3
    POOR = 4


GRADES = len(Grade)


class Fault(IntEnum):
    """What is wrong with a reading, or with the history up to it."""

    NONE = 0
    NO_CYCLE = 1
    NO_SETTINGS = 2
    UNSEEN_REGIME = 3
    OUT_OF_RANGE = 4
    FEW_SENSORS = 5
    SHORT_HISTORY = 6
    FEW_READINGS = 7
