"""The published methods on the KDD data sets: `python -m benchmarks.methods` writes docs/methods.md."""
