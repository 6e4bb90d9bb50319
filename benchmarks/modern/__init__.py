"""Rebuilds the default model, and measures it on sources that it has not seen."""
