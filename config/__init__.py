"""Typed settings, the cost matrix and the error that users see."""
