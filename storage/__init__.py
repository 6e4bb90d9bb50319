"""Alerts and blocks in SQLite; publishes what it has committed."""
