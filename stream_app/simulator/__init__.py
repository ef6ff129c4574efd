"""A seeded plant with known causes, for the demo, tests and benchmarks."""
