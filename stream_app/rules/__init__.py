"""Timed rules: `{A, B} -T-> C [p]`, mined from a log and validated on contiguous folds."""
