"""Labelled captures, recorded from real programs in isolated network namespaces."""
