"""Packets in, connection records out."""
