"""`python -m benchmarks [NAME...]`. Run it when nothing else does."""

import gc
import importlib
import sys

NAMES = (
    "startup",
    "engine",
    "replay",
    "mining",
    "sequences",
    "accuracy",
    "anomaly_accuracy",
    "anomaly_speed",
    "itemsets",
    "audit",
    "floods",
    "life",
    "policy",
    "symptoms",
    "console",
    "sweep",
    "throughput",
    "latency",
    "failover",
    "memory",
    "kills",
)

if unknown := set(sys.argv[1:]) - set(NAMES):
    sys.exit(f"No benchmark {min(unknown)}. There are: {', '.join(NAMES)}")
gc.disable()  # it would slow the peers that make Python objects, and by varying amounts
for name in sys.argv[1:] or NAMES:
    module = importlib.import_module(f"benchmarks.{name}")
    print(f"\n{name}: {module.__doc__.splitlines()[0]}", flush=True)
    module.main()
    gc.collect()
