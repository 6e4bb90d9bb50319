"""Alerts in, firewall entries out."""
