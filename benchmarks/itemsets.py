"""Closed and maximal itemsets beside pyfim and mlxtend, and a file four times larger than the memory allowed.

Beside pyfim, both start from lists of integers. pyfim ends with a list of (tuple, count), and Forewarn with a frame
that has a tuple for each set; its time to arrays is shown too. Beside mlxtend, both go from a one-hot frame to a frame
of frozensets. Garbage collection is off for all.
"""

import gc
from collections import Counter
from functools import partial
from statistics import geometric_mean

import fim
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from mlxtend.frequent_patterns import fpmax
from mlxtend.preprocessing import TransactionEncoder

from benchmarks.common import FOLDER, PUBLIC_DATA, best_of, run_command, show
from stream_app import find_itemsets
from tests.naive.itemsets import itemsets as naive
from tests.support import forewarn

CASES = [("chess", 1918), ("chess", 1279), ("mushroom", 82), ("retail", 18)]
MLXTEND_CASES = [("chess", 1918), ("mushroom", 82)]
# Its Apriori, Carpenter and IsTa are left out, as they are far behind on all of these.
PYFIM = {"eclat": fim.eclat, "fpgrowth": fim.fpgrowth, "relim": fim.relim, "sam": fim.sam}
MEMORY_CAP = 300  # MB of resident memory, with the interpreter and its libraries


def read(name):
    return [
        list(map(int, line.split())) for line in (PUBLIC_DATA / "itemsets" / f"{name}.dat").read_text().splitlines()
    ]


def beside_pyfim(name, min_count, kind):
    """How many times faster Forewarn is, to tuples and to arrays."""
    rows = read(name)
    ours, found = best_of(5, partial(find_itemsets, rows, kind=kind, min_count=min_count))
    arrays, _ = best_of(5, partial(find_itemsets, rows, kind=kind, min_count=min_count, output="arrays"))
    counts = {items: n for items, n in zip(found["items"], found["count"], strict=True) if n < len(rows)}
    times = {}
    for algorithm, mine in PYFIM.items():
        times[algorithm], expected = best_of(3, partial(mine, rows, target=kind[0], supp=-min_count, report="a"))
        # Some of pyfim's algorithms leave out the set that is in every transaction.
        assert {tuple(sorted(items)): n for items, n in expected if n < len(rows)} == counts, algorithm
    best = min(times, key=times.get)
    show(
        f"{kind}, {name} {min_count}: {len(found):,} equal",
        f"{ours:.3f} s (arrays {arrays:.3f} s); pyfim's {best} {times[best]:.3f} s; {times[best] / ours:.1f} times",
    )
    return times[best] / ours, times[best] / arrays


def beside_mlxtend(name, min_count):
    rows = read(name)
    frame = pd.DataFrame(TransactionEncoder().fit_transform(rows))
    ours, found = best_of(5, partial(find_itemsets, frame, kind="maximal", min_count=min_count, output="mlxtend"))
    theirs, expected = best_of(1, partial(fpmax, frame, (min_count - 0.5) / len(rows)))
    assert set(map(tuple, found.to_numpy())) == set(map(tuple, expected.to_numpy()))
    show(
        f"maximal, {name} {min_count}: {len(found):,} equal",
        f"{ours:.3f} s; mlxtend's fpmax {theirs:.1f} s; {theirs / ours:.0f} times (target 50)",
    )


def write_large_file(path):
    """A line has 20 of 100 million rare items, and some of 10 common ones. Returns how often each such part came."""
    random, lines, counts = np.random.default_rng(0), 100_000, Counter()
    subsets = [" ".join(str(item) for item in range(10) if mask >> item & 1) for mask in range(1 << 10)]
    with path.open("wb") as stream:
        while stream.tell() < 4 * MEMORY_CAP * 10**6:
            masks = (random.random((lines, 10)) < np.linspace(0.2, 0.7, 10)) @ (1 << np.arange(10))
            rare = pa.array(random.integers(10**8, 2 * 10**8, 20 * lines)).cast(pa.string())
            rare = pc.binary_join(pa.ListArray.from_arrays(np.arange(lines + 1) * 20, rare), " ")
            text = pc.binary_join_element_wise(pa.array(subsets).take(masks), rare, " ")
            stream.write("\n".join([*text.to_pylist(), ""]).encode())
            counts.update(masks.tolist())
    return {subsets[mask]: count for mask, count in counts.items()}


def under_memory_cap():
    common, min_count = write_large_file(path := FOLDER / "large.dat"), 10_000
    arguments = "itemsets", path, "--kind", "frequent", "--min-count", min_count
    found = forewarn(*arguments).stdout
    expected = Counter()
    for line, count in common.items():
        expected.update(dict.fromkeys(naive([line.split()], "frequent", 1), count))
    lines = {f"{' '.join(sorted(items))} ({count})" for items, count in expected.items() if count >= min_count}
    assert sorted(found.splitlines()) == sorted(lines)
    (small := FOLDER / "small.dat").write_text("1 2\n")
    _, least = run_command("itemsets", small)
    seconds, peak = run_command(*arguments)
    show(
        f"a file of {path.stat().st_size / 1e6:,.0f} MB: {len(lines):,} equal",
        f"{seconds:.0f} s; peak {peak:.0f} MB (target {MEMORY_CAP}); for a file of one line {least:.0f} MB",
    )
    path.unlink()


def main():
    gc.disable()
    try:
        ratios = [beside_pyfim(*case, kind) for kind in ("closed", "maximal") for case in CASES]
        tuples, arrays = zip(*ratios, strict=True)
        show(
            "beside pyfim's best: geometric mean, and the least",
            f"{geometric_mean(tuples):.1f} and {min(tuples):.1f} times (target 2 and 1); "
            f"to arrays {geometric_mean(arrays):.1f} and {min(arrays):.1f}",
        )
        for case in MLXTEND_CASES:
            beside_mlxtend(*case)
    finally:
        gc.enable()
    under_memory_cap()
