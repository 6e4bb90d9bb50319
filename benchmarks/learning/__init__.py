"""Measures what learning a site gains and what it costs."""
