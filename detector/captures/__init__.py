"""Labelled captures: their manifests, their records as training rows, and scores from capture to alert."""
