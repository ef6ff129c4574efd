"""Copies of a run as it might have gone, and as it might have been seen."""

from typing import NamedTuple

import numpy as np

from stream_app.compiled import Array
from stream_app.life.ageing import Ages
from stream_app.life.deviations import Deviations
from stream_app.life.model import Gauge

STRETCH = 0.2  # the spread of the logarithm of a copy's length
REPAIRED = 0.15  # the share of copies in which some wear is undone, as by a repair that nobody logged
RECOVERY = 0.15  # a sudden rise of the health index that only a repair explains
_NEARBY, _BLOCK = 0.06, 4  # in lives, and in readings


class Course(NamedTuple):
    ages: Ages
    seen: Deviations
    stretch: float = 1.0
    since: float = 0.0  # no sample is cut before this age: an estimate must not count on a repair


def stretch(course: Course, gauge: Gauge, factors: Array, random: np.random.Generator) -> Course:
    """The same wear at another pace, under the run's own regimes and noise, shuffled."""
    count, ratio, first = len(factors), float(np.exp(random.normal(0, STRETCH))), course.ages.age[0]
    places, repair = np.linspace(0, count - 1, max(2, round(count * ratio))), 0
    age = first + (np.interp(places, np.arange(count), course.ages.age) - first) * ratio
    if random.random() < REPAIRED:
        back, repair = np.sort(random.integers(len(places) // 2, len(places), 2))
        places = np.append(places[: repair + 1], places[back + 1 :])
        age = np.append(age[: repair + 1], age[back + 1 :] + age[repair] - age[back])
    wear = np.column_stack([np.interp(places, np.arange(count), column) for column in factors.T])
    rows = _nearby(places, count, random)
    regime, sensors, fault = (column[rows] for column in course.seen)
    sensors += np.einsum("rsf,rf->rs", gauge.loadings[regime], wear - factors[rows])
    ages = Ages(age, age, course.ages.known[rows], np.zeros(len(age), bool))
    since = age[max(repair, _last_recovery(wear @ gauge.index[:-1]))]
    return Course(ages, Deviations(regime, sensors, fault), ratio, since)


def withhold(course: Course, random: np.random.Generator) -> Course:
    """As a unit may come in service: joined late, of unknown age, short of sensors, or seldom read."""
    count, width = course.seen.sensors.shape
    late, ageless, lacking, seldom = random.random(4) < (0.4, 0.5, 0.4, 0.15)
    rows = np.arange(random.integers(count) if late else 0, count)
    if seldom:
        rows = rows[(random.random(len(rows)) < random.uniform(0.15, 0.7)) | (rows == count - 1)]
    ages, seen = course.ages.take(rows), Deviations(*(column[rows] for column in course.seen))
    if lacking or not (late or ageless or seldom):
        lost = random.permutation(width)[: 1 + int(0.7 * width * random.random() ** 2)]
        seen.sensors[random.integers(len(rows)) * (random.random() < 0.3) :, lost] = np.nan
    return course._replace(ages=ages._replace(known=ages.known & ~ageless), seen=seen)


def _nearby(places: Array, count: int, random: np.random.Generator) -> Array:
    """Rows near these places, in short blocks. Sensors respond to wear in their own way at each stage of it."""
    block, within = np.divmod(np.arange(len(places)), _BLOCK)
    firsts = places[::_BLOCK] + random.normal(0, _NEARBY * count, block[-1] + 1)
    rows = np.round(firsts).astype(np.int64)[block] + within
    return np.asarray(np.abs((rows + count - 1) % (2 * count - 2) - (count - 1)))  # reflected at both ends


def _last_recovery(index: Array) -> int:
    """Its row, or 0. An index that always wanders must rise further."""
    reach = max(1, len(index) // 30)
    rises = index[reach:] - index[:-reach]
    rows = np.flatnonzero(rises > max(RECOVERY, 7 * np.median(np.abs(rises - np.median(rises)))))
    return int(rows[-1]) + reach // 2 if len(rows) else 0
