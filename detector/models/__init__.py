"""Trained models: what they compute, and the files that hold them. Nothing here imports scikit-learn."""

from detector.models.files import load_model, save_model
from detector.models.model import Model

__all__ = ["Model", "load_model", "save_model"]
