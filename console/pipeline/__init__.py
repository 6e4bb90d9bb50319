"""Wires the stages together, for a replay and for the service."""

from pathlib import Path

DEMO_CAPTURE = Path(__file__).parent / "demo.pcap.gz"
