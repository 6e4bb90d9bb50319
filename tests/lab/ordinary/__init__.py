"""Ordinary scenarios, chosen because each looks a little like an attack."""
